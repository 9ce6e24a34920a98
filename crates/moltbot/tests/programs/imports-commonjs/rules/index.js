const keywords = require('../keywords.json');

exports.categorise = (text) => Object.keys(keywords).find((name) => keywords[name].some((word) => text.toLowerCase().includes(word))) ?? 'other';
