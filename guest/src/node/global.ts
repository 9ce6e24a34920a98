/** The globals that some packages read while they load. Import this before those. */

import process from "./process/index.ts";

Object.assign(globalThis, { global: globalThis, process });
