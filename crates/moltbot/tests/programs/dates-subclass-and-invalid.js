class Day extends Date {}
const day = new Day(2024, 1, 29);
console.log(day, day instanceof Day, day instanceof Date, new Date(day), new Date(0).constructor === Date);
console.log(Date.name, Date.length, typeof Date(), Object.keys(Date), Object.keys(Date.prototype));
const invalid = new Date("never");
console.log(invalid.setHours(1), invalid.setFullYear(2020), new Date(0).setDate(), new Date(99, 0), new Date(null));
