const fs = require('fs');
const util = require('util');

fs.writeFileSync('defaults.json', JSON.stringify({ editor: { font: { family: 'Menlo', size: 12, features: { ligatures: false } }, rulers: [80] }, theme: 'light' }));
fs.writeFileSync('user.json', JSON.stringify({ editor: { font: { size: 14 }, rulers: [100, 120] }, 'auto-save': true }));

const isObject = (value) => value && typeof value === 'object' && !Array.isArray(value);
function merge(base, extra) {
  const out = structuredClone(base);
  for (const [key, value] of Object.entries(extra)) out[key] = isObject(value) && isObject(out[key]) ? merge(out[key], value) : value;
  return out;
}
const defaults = JSON.parse(fs.readFileSync('defaults.json'));
const merged = merge(defaults, JSON.parse(fs.readFileSync('user.json', 'utf8')));
console.log(merged);
console.log(util.inspect(merged, { depth: null }));
console.dir(merged, { depth: 0 });
console.log('changed:', !util.isDeepStrictEqual(defaults, merged));
fs.writeFileSync('settings.json', JSON.stringify(merged, null, '\t') + '\n');
