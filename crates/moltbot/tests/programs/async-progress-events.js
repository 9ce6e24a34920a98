const EventEmitter = require('events');

class Importer extends EventEmitter {
  #done = 0;
  start(total) {
    const timer = setInterval(() => {
      this.emit('progress', ++this.#done, total);
      if (this.#done === total) {
        clearInterval(timer);
        setImmediate(() => this.emit('end', { imported: total }));
      }
    }, 2);
    return this;
  }
}
const started = performance.now();
const watchdog = setTimeout(() => console.log('too slow'), 30_000);
const importer = new Importer().start(4);
importer.once('progress', () => console.log('first row in'));
importer.on('progress', (done, total) => process.stdout.write(`[${'#'.repeat(done).padEnd(total)}] ${(done / total) * 100}%\n`));
EventEmitter.once(importer, 'end').then(([summary]) => {
  clearTimeout(watchdog);
  console.log(summary, performance.now() > started);
});
Promise.resolve().then(() => console.log('promise'));
console.log('started');
process.on('exit', (code) => console.log('exit', code));
