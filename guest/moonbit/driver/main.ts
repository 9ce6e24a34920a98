// Drives the MoonBit compiler on Node, in a jail. The other end is crates/moonbit.

import { install } from "./install.ts";
import { serve } from "./serve.ts";

// `node -e` leaves the script's name out of the arguments.
const [, command, folder] = process.argv;
process.title = "moltbot-moonc";

// Node's own report of an error would quote the line it came from, and the compiler's lines are very long.
(command === "install" ? install(folder) : serve()).catch((error: unknown) => {
  process.stderr.write(`${error}\n`);
  process.exit(1);
});
