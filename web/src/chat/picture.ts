import { html } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { AppElement } from "../ui/element.ts";
import { icon } from "../ui/icons.ts";
import { words } from "../ui/language.ts";

const say = words({
  en: { load: (host: string) => `Load image from ${host}`, failed: "The image could not be loaded." },
  zh: { load: (host: string) => `加载来自 ${host} 的图片`, failed: "图片加载失败。" },
});

/**
 * An image whose address a model chose. Fetching one tells its server whatever the address holds, so that takes
 * a click. The app's own policy forbids remote images, and this one is shown in an empty frame that allows them.
 */
@customElement("molt-picture")
export class Picture extends AppElement {
  @property({ attribute: false }) accessor src = "";
  @property({ attribute: false }) accessor alt = "";
  /** Consent is to one address, and this element may be given another. */
  @state() accessor allowed: string | undefined;
  @state() accessor failed: string | undefined;

  #allow(event: Event) {
    // It may be inside a link.
    event.preventDefault();
    this.allowed = this.src;
  }

  #fill({ target }: Event) {
    const frame = target as HTMLIFrameElement;
    const page = frame.contentDocument;
    if (!page) return;
    const image = Object.assign(page.createElement("img"), { alt: this.alt, referrerPolicy: "no-referrer" });
    Object.assign(image.style, {
      position: "fixed",
      inset: "0",
      width: "100%",
      height: "100%",
      objectFit: "contain",
    });
    image.onload = () => {
      const { naturalWidth: width, naturalHeight: height } = image;
      Object.assign(frame.style, {
        width: `${width}px`,
        height: "auto",
        aspectRatio: `${width} / ${height}`,
      });
    };
    image.onerror = () => {
      this.failed = this.src;
    };
    image.src = this.src;
    page.body.append(image);
  }

  render() {
    const { src, alt } = this;
    if (src.startsWith("data:image/")) return html`<img src=${src} alt=${alt} />`;
    if (!/^https?:\/\//i.test(src) || !URL.canParse(src)) return alt || src;
    if (this.failed === src) return html`<span class="muted">${say.failed}</span>`;
    if (this.allowed === src) {
      return html`<iframe src="assets/picture.html" title=${alt || src} @load=${this.#fill}></iframe>`;
    }
    return html`<button class="small" title=${src} @click=${this.#allow}>
      ${icon("image")}<span class="clip">${say.load(new URL(src).host)}${alt && ` · ${alt}`}</span>
    </button>`;
  }
}
