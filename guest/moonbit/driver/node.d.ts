// The part of Node's API that the driver uses.

declare const process: {
  argv: string[];
  stdin: unknown;
  stdout: { write(text: string, sent: () => void): void };
  stderr: { write(text: string): void };
  title: string;
  removeAllListeners(event: string): void;
  exit(code: number): never;
};
declare function require(name: string): unknown;

interface Buffer extends Uint8Array {
  toString(encoding?: "base64"): string;
}
declare const Buffer: {
  from(data: string | Uint8Array, encoding?: "base64"): Buffer;
  concat(parts: Uint8Array[]): Buffer;
};

declare module "node:fs" {
  export function readFileSync(path: string): Buffer;
  export function readFileSync(path: string, encoding: "utf8"): string;
  export function writeFileSync(path: string, data: string | Uint8Array, options: { flush: true }): void;
  export function writeSync(descriptor: number, text: string): void;
}

declare module "node:readline" {
  export function createInterface(options: { input: unknown }): AsyncIterable<string>;
}

declare module "*.mbt" {
  const text: string;
  export default text;
}
