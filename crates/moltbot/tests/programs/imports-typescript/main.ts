import { writeFileSync } from 'fs';
import { groupBy, Sport, type Workout } from './model';

const workouts: Workout[] = [{ sport: Sport.Run, km: 5.2 }, { sport: Sport.Ride, km: 41 }, { sport: Sport.Run, km: 10 }];
const groups = groupBy(workouts, (workout) => workout.sport);
console.log(groups);
writeFileSync('summary.txt', [...groups].map(([sport, list]) => `${sport}: ${list.reduce((km, w) => km + w.km, 0)} km`).join('\n'));
