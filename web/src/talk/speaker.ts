interface Sentence {
  text: string;
  sound: Promise<AudioBuffer | undefined>;
}

/** Plays sentences in the order in which they came. */
export class Speaker {
  /** The first is being played. */
  #queue: Sentence[] = [];
  #source?: AudioBufferSourceNode;

  constructor(
    private readonly context: AudioContext,
    private readonly changed: () => void,
    private readonly failed: (error: unknown) => void,
  ) {}

  /** What is being said. */
  get sentence(): string | undefined {
    return this.#queue[0]?.text;
  }

  /** `wav` is in base64. */
  add(text: string, wav: string) {
    const bytes = Uint8Array.from(atob(wav), (letter) => letter.charCodeAt(0));
    const sound = this.context.decodeAudioData(bytes.buffer).catch((error) => void this.failed(error));
    if (this.#queue.push({ text, sound }) === 1) this.#play(this.#queue);
  }

  stop() {
    this.#queue = [];
    this.#source?.stop();
    this.#source = undefined;
  }

  async #play(queue: Sentence[]) {
    while (queue.length > 0) {
      const buffer = await queue[0].sound;
      if (queue !== this.#queue) return;
      if (buffer) await this.#sound(buffer);
      queue.shift();
      this.changed();
    }
  }

  #sound(buffer: AudioBuffer) {
    const source = new AudioBufferSourceNode(this.context, { buffer });
    this.#source = source;
    source.connect(this.context.destination);
    source.start();
    return new Promise((ended) => source.addEventListener("ended", ended));
  }
}
