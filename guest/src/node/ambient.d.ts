// What the engine has beyond the language, and the parts of untyped packages that this library uses.

declare class DOMException extends Error {
  constructor(message: string, name: string);
}
declare function atob(base64: string): string;
declare function btoa(binary: string): string;

declare module "events" {
  export class EventEmitter {
    on(name: string | symbol, listener: (...args: never[]) => void): this;
    once(name: string | symbol, listener: (...args: never[]) => void): this;
    off(name: string | symbol, listener: (...args: never[]) => void): this;
    emit(name: string | symbol, ...args: unknown[]): boolean;
    listeners(name: string | symbol): unknown[];
    listenerCount(name: string | symbol): number;
    setMaxListeners(count: number): this;
  }
}

declare module "readable-stream/lib/stream.js" {
  import { EventEmitter } from "events";

  export type Done = (error?: unknown) => void;

  class Stream extends EventEmitter {
    constructor(options?: object);
    destroy(error?: unknown): this;
    readonly closed: boolean;
  }
  export class Readable extends Stream {
    static from(source: unknown): Readable;
    push(chunk: unknown): boolean;
    pause(): this;
    resume(): this;
    [Symbol.asyncIterator](): AsyncIterator<unknown>;
  }
  export class Writable extends Stream {
    write(chunk: unknown): boolean;
    end(done?: Done): this;
  }
  export class Transform extends Readable {}
  export class Duplex extends Readable {}
  export const promises: object;
  export default Stream;
}

declare module "@pkgjs/parseargs" {
  export function parseArgs(config?: object): object;
}

declare module "buffer";
declare module "process/";
declare module "string_decoder/";
