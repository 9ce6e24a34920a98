/** Node's name for `globalThis`. A package that reads it while it loads must be imported after this. */

Object.assign(globalThis, { global: globalThis });
