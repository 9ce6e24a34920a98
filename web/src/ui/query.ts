import { html, nothing, type ReactiveController } from "lit";
import type { EventName } from "../gateway/client.ts";
import { gateway } from "../gateway/operator.ts";
import type { AppElement } from "./element.ts";
import { messageOf } from "./format.ts";
import { words } from "./language.ts";

const say = words({
  en: { loading: "Loading…", retry: "Try again" },
  zh: { loading: "加载中…", retry: "重试" },
});

/** Data from the gateway. It is loaded when its host appears, after each reconnection, and on `events`. */
export class Query<T> implements ReactiveController {
  value?: T;
  error?: string;
  #latest = 0;

  constructor(
    private readonly host: AppElement,
    private readonly load: () => Promise<T>,
    private readonly events: EventName[] = [],
  ) {
    host.addController(this);
  }

  hostConnected() {
    this.host.whileShown(gateway.whenOnline(this.refresh));
    for (const event of this.events) this.host.listen(event, this.refresh);
  }

  readonly refresh = async () => {
    const turn = ++this.#latest;
    const outcome = await this.load().then(
      (value) => ({ value, error: undefined }),
      (error) => ({ error: gateway.isOnline ? messageOf(error) : undefined }),
    );
    if (turn !== this.#latest) return;
    Object.assign(this, outcome);
    this.host.requestUpdate();
  };

  render(show: (value: T) => unknown) {
    if (this.error !== undefined) {
      return html`<p class="notice danger" role="alert">
        <span>${this.error}</span><button class="small" @click=${this.refresh}>${say.retry}</button>
      </p>`;
    }
    if (this.value === undefined) return html`<p class="loading" role="status">${say.loading}</p>`;
    return show(this.value) ?? nothing;
  }
}
