/** From the host's answer to what a program is given. */

import type { Ended, Pipeline } from "../core/calls.ts";
import { type Answer, decodeUtf8 } from "../host.ts";
import { Buffer } from "../node/buffer/buffer.ts";
import { coded } from "../node/errors.ts";

export interface Output<Data> {
  /** The last command's, or null while a job runs. */
  code: number | null;
  stdout: Data;
  stderr: Data;
}

export function split({ value, body }: Answer<Ended>): Output<Buffer> {
  const part = (start: number, length: number) => Buffer.from(body.buffer, body.byteOffset + start, length);
  const { code, stdoutBytes } = value;
  return { code, stdout: part(0, stdoutBytes), stderr: part(stdoutBytes, body.length - stdoutBytes) };
}

/** Throws `failure` if the output is not whole, as a part would be taken for all of it. */
export function complete(answer: Answer<Ended>, { commands }: Pipeline, failure: Error): Output<Buffer> {
  const output = split(answer);
  const { timedOut, truncated } = answer.value;
  if (!timedOut && !truncated) return output;
  const name = commands.map(({ program }) => program).join(" | ");
  failure.message = timedOut
    ? `${name} was killed at its timeout.`
    : `${name} wrote more output than is kept. Filter it through a pipe.`;
  throw coded(Object.assign(failure, asText(output)), timedOut ? "ETIMEDOUT" : "ENOBUFS");
}

export function asText({ code, stdout, stderr }: Output<Uint8Array>): Output<string> {
  return { code, stdout: decodeUtf8(stdout), stderr: decodeUtf8(stderr) };
}
