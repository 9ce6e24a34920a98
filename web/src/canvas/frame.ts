// The canvas host's page around an agent's page: /PASS/PRODUCT/canvas/PATH frames /PASS/files/PATH, and reloads it.

import "./frame.css";
import { poll } from "./poll.ts";

const [, pass, , , ...path] = location.pathname.split("/");
const frame = document.createElement("iframe");
frame.title = document.title = decodeURIComponent(path.join("/")) || "index.html";
frame.src = `/${pass}/files/${path.join("/")}`;

let shown: string | undefined;
poll(async () => {
  const response = await fetch(`/${pass}/stamp`);
  const stamp = await response.text();
  // A frame that is put in again loads afresh, and adds nothing to the history.
  if (shown === undefined || (response.ok && stamp !== shown)) document.body.replaceChildren(frame);
  shown = stamp;
  return response.ok;
});
