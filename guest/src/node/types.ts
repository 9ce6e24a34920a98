/** Tests of what kind of object a value is. */

export type TypedArray = Uint8Array | Int32Array | Float64Array | BigInt64Array;

export function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

export function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && !(value instanceof DataView);
}

export function isAnyArrayBuffer(value: unknown): value is ArrayBufferLike {
  return value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;
}

export function isBoxedPrimitive(value: unknown): boolean {
  return [Number, String, Boolean, BigInt, Symbol].some((kind) => value instanceof kind);
}

/** The same memory, seen as plain bytes. */
export function bytesOf(source: ArrayBufferLike | ArrayBufferView): Uint8Array {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  return new Uint8Array(source);
}
