const fs = require('fs');

fs.mkdirSync('src');
fs.writeFileSync('src/a.py', '# TODO(ann): rename\nold_name = 1\nprint(old_name, old_name_2)\n');
fs.writeFileSync('src/b.py', 'x = 2  # FIXME later\n');

fs.readdir('src', (error, names) => {
  if (error) throw error;
  const next = () => {
    const name = names.shift();
    if (!name) return console.log('done');
    fs.readFile(`src/${name}`, 'utf8', (error, text) => {
      if (error) throw error;
      text.split('\n').forEach((line, i) => /(?<=#\s)(TODO|FIXME)/.test(line) && console.log(`${name}:${i + 1}: ${line.trim()}`));
      fs.writeFile(`src/${name}`, text.replace(/\bold_name\b/g, 'new_name'), next);
    });
  };
  next();
});
