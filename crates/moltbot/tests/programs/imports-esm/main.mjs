import fs from 'node:fs';
import toMetric, { FACTORS as factors } from './lib/units.mjs';
import * as recipe from './lib/recipe.mjs';

fs.writeFileSync('recipe.txt', '2 cup flour\n3 tbsp sugar\n8 oz butter');
console.log(Object.keys(factors), Object.keys(recipe));
console.log(recipe.parse(fs.readFileSync('recipe.txt', 'utf8')).map(toMetric));
const { FACTORS } = await import('./lib/units.mjs');
console.log(FACTORS === factors, fs.readFileSync(new URL('./lib/units.mjs', import.meta.url), 'utf8').length > 0);
