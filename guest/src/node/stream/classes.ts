/** The streams package, loaded only once its dependencies have been replaced. */

import "./dependencies.ts";

export {
  type Done,
  Duplex,
  default as Stream,
  promises,
  Readable,
  Transform,
  Writable,
} from "readable-stream/lib/stream.js";
