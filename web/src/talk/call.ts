// One spoken conversation. The gateway finds the speech and takes the turns; the page only carries sound both ways.

import { Offline, type Payload } from "../gateway/client.ts";
import { gateway } from "../gateway/operator.ts";
import { messageOf } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { loudness, openMicrophone } from "./microphone.ts";
import { Speaker } from "./speaker.ts";

export type Phase = "starting" | "away" | "muted" | "listening" | "hearing" | "thinking" | "speaking";

/** Ten seconds, the most that `talk.audio` takes. On a link that is further behind, the oldest sound is dropped. */
const MOST_PIECES = 100;

const say = words({
  en: { lost: "The microphone was disconnected." },
  zh: { lost: "麦克风已断开。" },
});

interface Listener {
  changed(): void;
  heard(text: string): void;
  /** The call has ended by itself. */
  failed(message: string): void;
}

export class Call {
  level = 0;
  isMuted = false;
  /** What went wrong with the last turn. The call goes on. */
  error?: string;
  readonly #context = new AudioContext();
  readonly #speaker = new Speaker(
    this.#context,
    () => this.listener.changed(),
    (error) => this.#follow({ type: "error", message: messageOf(error) }),
  );
  readonly #cleanUps: (() => void)[] = [];
  #turn: "listening" | "hearing" | "thinking" = "listening";
  #microphone?: MediaStreamTrack;
  #runId?: string;
  #unsent: ArrayBuffer[] = [];
  #isSending = false;
  /** Whether the present connection has a conversation. */
  #isJoined = false;
  #hasEnded = false;

  /** Make it in answer to a click, or the browser keeps it silent. */
  constructor(
    private readonly sessionKey: string,
    private readonly listener: Listener,
  ) {
    this.#begin().catch((error) => this.#fail(error));
  }

  get phase(): Phase {
    if (!this.#microphone) return "starting";
    if (!this.#isJoined) return "away";
    if (this.sentence !== undefined) return "speaking";
    return this.#turn === "listening" && this.isMuted ? "muted" : this.#turn;
  }

  get sentence() {
    return this.#speaker.sentence;
  }

  /** A muted track gives silence, which lets the gateway end an utterance that has begun. */
  toggleMute() {
    this.isMuted = !this.isMuted;
    if (this.#microphone) this.#microphone.enabled = !this.isMuted;
    this.listener.changed();
  }

  /** Stops the reply, as speaking over it does. */
  interrupt() {
    this.#speaker.stop();
    gateway.call("talk.say", { text: "" }).catch((error) => this.#failUnlessOffline(error));
  }

  end() {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    this.#speaker.stop();
    this.#context.close();
    // If this fails the connection has dropped, and the conversation with it.
    gateway.call("talk.stop", {}).catch(() => {});
  }

  async #begin() {
    this.#untilEnd(gateway.on("talk.update", (update) => this.#follow(update)));
    this.#untilEnd(
      gateway.on("chat", ({ runId, state }) => {
        // The chat's own Stop button, here or on another device.
        if (state === "aborted" && runId === this.#runId) this.#speaker.stop();
      }),
    );
    this.#untilEnd(
      gateway.onStatus(({ is }) => {
        this.#isJoined = false;
        this.#turn = "listening";
        if (is === "online") this.#join().catch((error) => this.#failUnlessOffline(error));
        this.listener.changed();
      }),
    );
    // First, so that nobody is asked for a microphone by a gateway that cannot hear.
    await this.#join();
    if (this.#hasEnded) return;
    const microphone = await openMicrophone(this.#context, (piece) => this.#hear(piece));
    this.#untilEnd(() => microphone.stop());
    microphone.onended = () => this.#fail(say.lost);
    microphone.enabled = !this.isMuted;
    this.#microphone = microphone;
    this.listener.changed();
    // A phone that locks its screen closes the microphone. The browser may refuse, as on a low battery.
    const awake = await navigator.wakeLock?.request().catch(() => undefined);
    this.#untilEnd(() => awake?.release());
  }

  #untilEnd(cleanUp: () => void) {
    if (this.#hasEnded) cleanUp();
    else this.#cleanUps.push(cleanUp);
  }

  async #join() {
    await gateway.call("talk.start", { sessionKey: this.sessionKey });
    this.#unsent = [];
    this.#isJoined = true;
    this.listener.changed();
  }

  #hear(piece: ArrayBuffer) {
    this.level = loudness(piece);
    this.listener.changed();
    this.#unsent = [...this.#unsent, piece].slice(-MOST_PIECES);
    if (this.#isJoined && !this.#isSending && !this.#hasEnded) this.#send();
  }

  /** One request at a time keeps the sound in order, and a slow link from piling up requests. */
  async #send() {
    const pieces = this.#unsent.splice(0).map((piece) => String.fromCharCode(...new Uint8Array(piece)));
    this.#isSending = true;
    await gateway
      .call("talk.audio", { audio: btoa(pieces.join("")) })
      .catch((error) => this.#failUnlessOffline(error));
    this.#isSending = false;
  }

  #follow(update: Payload<"talk.update">) {
    switch (update.type) {
      case "speech":
        this.#speaker.stop();
        this.#turn = "hearing";
        this.error = undefined;
        break;
      case "pause":
        this.#turn = "thinking";
        break;
      case "heard":
        this.#runId = update.runId;
        this.listener.heard(update.text);
        break;
      case "audio":
        this.#speaker.add(update.text, update.audio);
        break;
      case "error":
        this.error = update.message;
        this.#turn = "listening";
        break;
      case "done":
        this.#turn = "listening";
    }
    this.listener.changed();
  }

  #failUnlessOffline(error: unknown) {
    if (!(error instanceof Offline)) this.#fail(error);
  }

  #fail(error: unknown) {
    if (this.#hasEnded) return;
    this.end();
    this.listener.failed(messageOf(error));
  }
}
