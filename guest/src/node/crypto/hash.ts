/** Hashes and HMAC. The worker keeps nothing between calls, so a hash's state travels with each. */

import { type Buffer, bufferOrText } from "../buffer/buffer.ts";
import { toBytes } from "../buffer/encodings.ts";
import { coded } from "../errors.ts";
import { hash } from "../natives.ts";
import { type Done, Transform } from "../stream/classes.ts";

/** Each algorithm's block size in bytes. */
const BLOCKS: Record<string, number> = {
  md5: 64,
  sha1: 64,
  sha224: 64,
  sha256: 64,
  sha384: 128,
  sha512: 128,
};
const NOTHING = new Uint8Array();

export const getHashes = () => Object.keys(BLOCKS);

export function algorithmNamed(name: unknown): string {
  const algorithm = String(name).toLowerCase().replace("-", "");
  if (Object.hasOwn(BLOCKS, algorithm)) return algorithm;
  throw new Error(`Digest method not supported: ${name}. Use one of ${getHashes().join(", ")}.`);
}

export function digestOf(algorithm: string, bytes: Uint8Array): Uint8Array {
  return hash(algorithmNamed(algorithm), null, bytes, true);
}

export class Hash extends Transform {
  #algorithm: string;
  #state: Uint8Array | null = null;
  #finished = false;

  constructor(algorithm: string) {
    super();
    this.#algorithm = algorithmNamed(algorithm);
  }

  update(data: unknown, encoding?: string): this {
    this.#state = this.#feed(toBytes("data", data, encoding), false);
    return this;
  }

  digest(encoding?: string): Buffer | string {
    return bufferOrText(this.#feed(NOTHING, true), encoding);
  }

  copy(): Hash {
    const copy = new Hash(this.#algorithm);
    copy.#state = this.#feed(NOTHING, false);
    return copy;
  }

  _transform(chunk: Uint8Array, _encoding: string, done: Done): void {
    this.update(chunk);
    done();
  }

  /** After a pipeline, Node still lets the program call `digest`. */
  _flush(done: Done): void {
    this.push(this.digest());
    this.#finished = false;
    done();
  }

  #feed(bytes: Uint8Array, finish: boolean): Uint8Array {
    if (this.#finished) throw coded(new Error("Digest already called"), "ERR_CRYPTO_HASH_FINALIZED");
    this.#finished = finish;
    return hash(this.#algorithm, this.#state, bytes, finish);
  }
}

/** RFC 2104. */
export class Hmac extends Hash {
  #outer: Hash;

  constructor(algorithm: string, secret: unknown) {
    super(algorithm);
    const given = toBytes("key", secret);
    const key = new Uint8Array(BLOCKS[algorithmNamed(algorithm)]);
    key.set(given.length > key.length ? digestOf(algorithm, given) : given);
    this.update(key.map((byte) => byte ^ 0x36));
    this.#outer = new Hash(algorithm).update(key.map((byte) => byte ^ 0x5c));
  }

  override digest(encoding?: string): Buffer | string {
    return this.#outer.copy().update(super.digest()).digest(encoding);
  }
}
