// What the agent has put on this device's screen, or taken from its sensors. `display.ts` draws it.

import { inBackground, NodeError, requireVisible } from "./ability.ts";

export interface Use {
  kind: "camera" | "location";
  /** Present while it goes on. */
  refuse?: () => void;
  /** What the camera sees, and then the address of the photo. */
  picture?: HTMLVideoElement | string;
  atMs: number;
}

export interface Message {
  kind: "message";
  title: string;
  body: string;
}

export type Notice = Use | Message;

export interface CanvasPage {
  url: string;
  isHosted: boolean;
}

const MOST_MESSAGES = 3;

/** Fires `change`. */
class Screen extends EventTarget {
  notices: Notice[] = [];
  canvas?: CanvasPage;

  present(page: CanvasPage | undefined) {
    this.canvas = page;
    this.#changed();
  }

  tell(title: string, body: string) {
    const older = this.notices.filter(({ kind }) => kind === "message").slice(0, 1 - MOST_MESSAGES);
    this.notices.push({ kind: "message", title, body });
    this.dismiss(...older);
  }

  dismiss(...gone: Notice[]) {
    this.notices = this.notices.filter((notice) => !gone.includes(notice));
    this.#changed();
  }

  /**
   * The one way to a sensor. `work` runs only while the page is in front, under a notice from which the user can
   * stop it. If it gives a result, the notice stays until it is dismissed or the next one takes its place.
   */
  async inSight<T>(
    kind: Use["kind"],
    cancelled: AbortSignal,
    work: (signal: AbortSignal, show: (picture: Use["picture"]) => void) => Promise<T>,
  ): Promise<T> {
    requireVisible();
    const stop = new AbortController();
    const signal = AbortSignal.any([cancelled, stop.signal]);
    document.addEventListener("visibilitychange", () => stop.abort(inBackground()), { signal });
    const refuse = () => stop.abort(new NodeError("DECLINED", "the owner stopped it on the device"));
    const use: Use = { kind, refuse, atMs: Date.now() };
    this.notices.push(use);
    this.#changed();
    try {
      const result = await work(signal, (picture) => {
        use.picture = picture;
        this.#changed();
      });
      signal.throwIfAborted();
      const earlier = this.notices.filter((other) => other.kind === kind && !other.refuse);
      use.refuse = undefined;
      this.dismiss(...earlier);
      return result;
    } catch (error) {
      this.dismiss(use);
      throw error;
    } finally {
      stop.abort();
    }
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

export const screen = new Screen();
