/** Buffer's `readUInt32LE`, `writeDoubleBE` and all their kin. */

import { coded, outOfRange } from "../errors.ts";

type Reader = (this: Uint8Array, offset?: number, size?: number) => number | bigint;
type Writer = (this: Uint8Array, value: number | bigint, offset?: number, size?: number) => number;

export function addNumberMethods(prototype: object): void {
  const define = (name: string, read: Reader, write: Writer) => {
    for (const spelling of [name, name.replace("UInt", "Uint")]) {
      Object.assign(prototype, { [`read${spelling}`]: read, [`write${spelling}`]: write });
    }
  };
  for (const [sign, signed] of [["Int", true] as const, ["UInt", false] as const]) {
    define(`${sign}8`, ...integer(signed, true, 1));
    for (const order of ["LE", "BE"]) {
      define(`${sign}${order}`, ...integer(signed, order === "LE"));
      define(`${sign}16${order}`, ...integer(signed, order === "LE", 2));
      define(`${sign}32${order}`, ...integer(signed, order === "LE", 4));
      define(`Big${sign}64${order}`, ...viewed(signed ? "BigInt64" : "BigUint64", order === "LE", 8));
    }
  }
  for (const order of ["LE", "BE"]) {
    define(`Float${order}`, ...viewed("Float32", order === "LE", 4));
    define(`Double${order}`, ...viewed("Float64", order === "LE", 8));
  }
}

function integer(signed: boolean, little: boolean, fixedSize?: number): [Reader, Writer] {
  return [
    function read(offset = 0, givenSize = 0) {
      const size = fixedSize ?? givenSize;
      checkRoom(this, offset, size);
      let value = 0;
      for (let i = 0; i < size; i++) value = value * 256 + (this[offset + (little ? size - 1 - i : i)] ?? 0);
      return signed && value >= 256 ** size / 2 ? value - 256 ** size : value;
    },
    function write(value, offset = 0, givenSize = 0) {
      const size = fixedSize ?? givenSize;
      const least = signed ? -(256 ** size / 2) : 0;
      const most = least + 256 ** size - 1;
      if (value < least || value > most) throw outOfRange("value", `>= ${least} and <= ${most}`, value);
      checkRoom(this, offset, size);
      let rest = Math.trunc(Number(value));
      for (let i = 0; i < size; i++, rest = Math.floor(rest / 256))
        this[offset + (little ? i : size - 1 - i)] = rest;
      return offset + size;
    },
  ];
}

function viewed(
  kind: "BigInt64" | "BigUint64" | "Float32" | "Float64",
  little: boolean,
  size: number,
): [Reader, Writer] {
  const view = (bytes: Uint8Array, offset: number) => {
    checkRoom(bytes, offset, size);
    return new DataView(bytes.buffer, bytes.byteOffset + offset, size);
  };
  return [
    function read(offset = 0) {
      return view(this, offset)[`get${kind}`](0, little);
    },
    function write(value, offset = 0) {
      if (
        typeof value === "bigint" &&
        value !== (kind === "BigInt64" ? BigInt.asIntN : BigInt.asUintN)(64, value)
      ) {
        throw outOfRange("value", "within 64 bits", value);
      }
      view(this, offset)[`set${kind}`](0, value as never, little);
      return offset + size;
    },
  ];
}

function checkRoom(bytes: Uint8Array, offset: number, size: number): void {
  if (size < 1) throw outOfRange("byteLength", ">= 1 and <= 6", size);
  if (bytes.length < size) {
    throw coded(new RangeError("Attempt to access memory outside buffer bounds"), "ERR_BUFFER_OUT_OF_BOUNDS");
  }
  if (!Number.isInteger(offset) || offset < 0 || offset + size > bytes.length) {
    throw outOfRange("offset", `>= 0 and <= ${bytes.length - size}`, offset);
  }
}
