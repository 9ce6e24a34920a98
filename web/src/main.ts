import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./shell/app.ts";
import { signInFromLink } from "./gateway/operator.ts";

signInFromLink();
addEventListener("hashchange", signInFromLink);
