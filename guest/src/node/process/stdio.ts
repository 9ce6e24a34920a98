/** The standard streams. */

import { write } from "../../host.ts";
import { encode } from "../buffer/encodings.ts";
import { notAvailable } from "../errors.ts";
import { type Done, Readable, Writable } from "../stream/classes.ts";

export function noStandardInput(): Error {
  return notAvailable("Standard input", "Read a file, or take arguments from process.argv.");
}

function output(name: "stdout" | "stderr", fd: number): Writable {
  const stream = new Writable({
    decodeStrings: false,
    write(chunk: string | Uint8Array, encoding: string, done: Done) {
      write(name, typeof chunk === "string" && encoding !== "utf8" ? encode(chunk, encoding) : chunk);
      done();
    },
  });
  return Object.assign(stream, { fd });
}

const stdin: Readable = new Readable({ read: () => stdin.destroy(noStandardInput()) });

export const stdio = {
  stdin: Object.assign(stdin, { fd: 0 }),
  stdout: output("stdout", 1),
  stderr: output("stderr", 2),
};
