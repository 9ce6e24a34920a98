'use strict';
const path = require('path');
const { categorise } = require('./rules');
const keywords = require('./keywords.json');

console.log(keywords, require('./rules/index.js').categorise === categorise);
console.log(['TESCO 4411', 'Uber *trip', 'ATM'].map(categorise));
console.log(path.basename(__filename), path.join(__dirname, 'main.js') === __filename);
try {
  require('./optional-overrides');
} catch (error) {
  console.log(error.code);
}
