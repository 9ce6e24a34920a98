// The part of Node's API that the skills' programs use.

declare module "node:fs" {
  export function readFileSync(path: string): Uint8Array;
}

declare const process: { argv: string[]; env: Record<string, string | undefined> };
