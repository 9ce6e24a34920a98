/** What a descriptor refers to when no path does: a file that was removed while open, or `/dev/null`. */

import { callSync, Fault } from "../../host.ts";
import { notAvailable } from "../errors.ts";

export interface Unlinked {
  read(offset: number, length?: number): Uint8Array;
  /** Returns the offset just after the bytes. */
  write(bytes: Uint8Array, offset?: number): number;
}

const MAX_KEPT_BYTES = 64 << 20;

export const sink: Unlinked = { read: () => new Uint8Array(), write: () => 0 };

const lost: Unlinked = { read: refuse, write: refuse };

function refuse(): never {
  const what = `A descriptor of a removed file that is unreadable or over ${MAX_KEPT_BYTES >> 20} MB`;
  throw notAvailable(what, "Finish with the file before you remove or replace it.");
}

/** Copies a file into memory before it goes. */
export function keep(path: string): Unlinked {
  try {
    if (callSync("stat", { path, follow: true }).value.size > MAX_KEPT_BYTES) return lost;
    return inMemory(callSync("readFile", { path }).body);
  } catch (error) {
    if (error instanceof Fault) return lost;
    throw error;
  }
}

function inMemory(content: Uint8Array): Unlinked {
  let room = content;
  let size = content.length;
  return {
    read: (offset, length = size) => room.slice(offset, Math.min(offset + length, size)),
    write(bytes, offset = size) {
      const end = offset + bytes.length;
      if (end > room.length) {
        const larger = new Uint8Array(Math.max(end, 2 * room.length));
        larger.set(room);
        room = larger;
      }
      room.set(bytes, offset);
      size = Math.max(size, end);
      return end;
    },
  };
}
