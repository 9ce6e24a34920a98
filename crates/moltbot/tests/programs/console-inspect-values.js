const util = require('util');

class Account {
  static count = 0;
  constructor(owner) {
    this.owner = owner;
    this.history = [{ at: new Date(0), change: -0 }];
  }
}
const account = new Account("O'Neil");
account.self = account;
console.log(account);
console.log({ pattern: /a+/gi, save() {}, parse: (x) => x, Account, id: Symbol('id'), nothing: undefined, holes: [1, , 3], get lazy() { return 1; } });
console.log(new Map([['a', { tags: new Set(['x']) }]]), [[1, [2, [3, [4]]]]], Promise.resolve(4), [], {}, '');
console.log('%s has %i items costing %f: %j %o', 'cart', 3.9, '4.50', { a: 1 }, 'x', 'extra');
console.log(util.format('%O', { note: 'line one\nline two' }), util.inspect({ b: 1, a: { c: 2 } }, { sorted: true, compact: false }));
console.log({ summary: 'A rather long description that will not fit on one line with the rest', words: 'the quick brown fox jumps over the lazy dog again'.split(' ') });
