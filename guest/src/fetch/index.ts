/** `fetch` and its classes, as in Node. The host makes the request and answers with the whole response. */

import { callAsync, Fault } from "../host.ts";
import { coded } from "../node/errors.ts";
import { bytesToSend } from "./body.ts";
import { FormData } from "./form-data.ts";
import { Headers } from "./headers.ts";
import { Request, type RequestInit } from "./request.ts";
import { Response, received } from "./response.ts";

let started = 0;

async function fetch(input: unknown, init?: RequestInit): Promise<Response> {
  // Made now, while the caller's line is still on the stack.
  const failure = new TypeError("fetch failed");
  const request = new Request(input, init);
  const { method, url, redirect, signal } = request;
  const body = await bytesToSend(request);
  signal.throwIfAborted();

  const id = started++;
  const aborted = Promise.withResolvers<never>();
  const abort = () => {
    aborted.reject(signal.reason);
    callAsync("abortFetch", { id }).catch(() => {});
  };
  signal.addEventListener("abort", abort);
  try {
    const call = callAsync("fetch", { id, method, url, headers: [...request.headers], redirect }, body);
    const answer = await Promise.race([call, aborted.promise]);
    return received(answer.value, method === "HEAD" ? null : answer.body);
  } catch (cause) {
    if (!(cause instanceof Fault)) throw cause;
    failure.message += `: ${cause.message}`;
    // Programs written for Node look for the code here.
    failure.cause = coded(new Error(cause.code), cause.code);
    throw coded(failure, cause.code);
  } finally {
    signal.removeEventListener("abort", abort);
  }
}

export const fetchGlobals = { fetch, Request, Response, Headers, FormData };
