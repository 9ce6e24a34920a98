// This build of the compiler has no option to export a module's memory, which host calls need.

const HEADER_BYTES = 8;
const EXPORT_SECTION = 7;
/** The name `memory`, the kind for memories, and the index 0. */
const ENTRY = Uint8Array.of(6, ...Buffer.from("memory"), 2, 0);

export function exportMemory(module: Uint8Array): Uint8Array {
  for (let at = HEADER_BYTES; at < module.length; ) {
    const [size, start] = readNumber(module, at + 1);
    const end = start + size;
    if (module[at] === EXPORT_SECTION) {
      const [count, entries] = readNumber(module, start);
      const section = Buffer.concat([writeNumber(count + 1), module.subarray(entries, end), ENTRY]);
      return Buffer.concat([
        module.subarray(0, at + 1),
        writeNumber(section.length),
        section,
        module.subarray(end),
      ]);
    }
    at = end;
  }
  throw new Error("the compiled module exports nothing");
}

/** Reads LEB128, and also returns where it ends. */
function readNumber(bytes: Uint8Array, at: number): [value: number, end: number] {
  if (bytes[at] < 128) return [bytes[at], at + 1];
  const [rest, end] = readNumber(bytes, at + 1);
  return [bytes[at] - 128 + rest * 128, end];
}

function writeNumber(value: number): Uint8Array {
  return value < 128 ? Uint8Array.of(value) : Uint8Array.of((value % 128) + 128, ...writeNumber(value >>> 7));
}
