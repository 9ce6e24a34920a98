// An audio worklet. It posts the microphone's sound in the gateway's format: 16 kHz, mono, 16-bit little-endian.
// Asking the browser for a context at that rate would be shorter, but Firefox connects no microphone to one.

declare const sampleRate: number;
declare class AudioWorkletProcessor {
  port: MessagePort;
}
declare function registerProcessor(name: string, processor: typeof AudioWorkletProcessor): void;

const RATE = 16_000;
/** A tenth of a second. */
const PIECE_BYTES = (2 * RATE) / 10;

class Capture extends AudioWorkletProcessor {
  readonly #piece = new DataView(new ArrayBuffer(PIECE_BYTES));
  #filled = 0;
  #previous = 0;
  /** How far past `#previous` the next sample lies, in the input's samples. */
  #ahead = 0;

  process([channels]: Float32Array[][]) {
    for (const sample of channels[0] ?? []) {
      for (; this.#ahead < 1; this.#ahead += sampleRate / RATE) {
        this.#add(this.#previous + (sample - this.#previous) * this.#ahead);
      }
      this.#ahead -= 1;
      this.#previous = sample;
    }
    return true;
  }

  #add(sample: number) {
    this.#piece.setInt16(this.#filled, Math.max(-1, Math.min(sample, 1)) * 0x7fff, true);
    this.#filled = (this.#filled + 2) % PIECE_BYTES;
    if (this.#filled === 0) this.port.postMessage(this.#piece.buffer);
  }
}

registerProcessor("capture", Capture);

export {};
