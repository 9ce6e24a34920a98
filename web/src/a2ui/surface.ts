// One A2UI surface, drawn by the official Lit renderer.

import { A2uiSurface } from "@a2ui/lit/v0_9";
import { MessageProcessor } from "@a2ui/web_core/v0_9";
import { html, LitElement, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import type { CanvasAction, CanvasSurface } from "../gateway/protocol.d.ts";
import { messageOf } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { catalog } from "./catalog.ts";
import "./surface.css";
import { type OldMessage, oldId, Upgrade } from "./upgrade.ts";

export type Action = Pick<
  CanvasAction,
  "surfaceId" | "sourceComponentId" | "context" | "data" | "idempotencyKey"
>;
type Message = Parameters<MessageProcessor["processMessages"]>[0];

const say = words({
  en: { sent: "Sent", unsent: "Not sent: ", undrawn: "Part of this cannot be shown: " },
  zh: { sent: "已发送", unsent: "未发送：", undrawn: "部分内容无法显示：" },
});

/** Without a shadow root, the app's styles reach the controls. */
@customElement("molt-a2ui-tree")
export class Tree extends A2uiSurface {
  protected createRenderRoot() {
    return this;
  }
}

/** It follows one surface for life, so key it by the surface's `serial`. */
@customElement("molt-surface")
export class Surface extends LitElement {
  @property({ attribute: false }) accessor surface!: CanvasSurface;
  @property({ attribute: false }) accessor send!: (action: Action) => Promise<unknown>;
  @state() private accessor delivery: "sending" | "sent" | { error: string } | undefined;

  readonly #processor = new MessageProcessor([catalog], (action) =>
    this.#act(action.sourceComponentId, action.context),
  );
  #upgrade?: Upgrade;
  #applied = 0;
  #fault?: string;

  constructor() {
    super();
    this.addEventListener("input", () => {
      if (this.delivery === "sent") this.delivery = undefined;
    });
  }

  protected createRenderRoot() {
    return this;
  }

  get #model() {
    return this.#processor.getSurface(this.surface.id);
  }

  protected willUpdate(changed: PropertyValues) {
    if (!changed.has("surface")) return;
    Object.assign(this, { role: "group", ariaLabel: this.surface.id });
    // A surface's own theme is left out, so that it looks like the chat around it.
    if (!this.#model) this.#process({ createSurface: { surfaceId: this.surface.id, catalogId: catalog.id } });
    for (const { seq, message } of this.surface.steps.filter((step) => step.seq > this.#applied)) {
      this.#applied = seq;
      try {
        // The renderer keeps what it is given, and writes to it.
        this.#apply(structuredClone(message) as object);
      } catch (error) {
        this.#fault = messageOf(error);
      }
    }
  }

  #apply(message: object) {
    if ("version" in message) {
      if (!("createSurface" in message)) this.#process(message);
    } else if (this.#model) {
      this.#upgrade ??= new Upgrade(this.#model.dataModel);
      const components = this.#upgrade.apply(message as OldMessage);
      if (components.length > 0)
        this.#process({ updateComponents: { surfaceId: this.surface.id, components } });
    }
  }

  #process(body: object) {
    this.#processor.processMessages([{ version: "v0.9", ...body }] as Message);
  }

  async #act(componentId: string, context: Action["context"]) {
    if (this.delivery === "sending") return;
    this.delivery = "sending";
    this.delivery = await this.send({
      surfaceId: this.surface.id,
      sourceComponentId: oldId(componentId),
      context,
      data: { ...this.#model?.dataModel.get("/") },
      idempotencyKey: `canvas-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`,
    }).then(
      () => "sent" as const,
      (error) => ({ error: messageOf(error) }),
    );
  }

  render() {
    const { delivery } = this;
    const alert = (text: string) => html`<p class="notice danger" role="alert">${text}</p>`;
    const hasRoot = this.#model?.componentsModel.get("root");
    return html`
      ${hasRoot ? html`<molt-a2ui-tree .surface=${this.#model}></molt-a2ui-tree>` : nothing}
      ${this.#fault ? alert(say.undrawn + this.#fault) : nothing}
      ${typeof delivery === "object" ? alert(say.unsent + delivery.error) : nothing}
      <p class="muted small" role="status">${delivery === "sent" ? say.sent : nothing}</p>
    `;
  }
}
