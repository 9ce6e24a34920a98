// What the things that a browser can lend have in common. Errors here are read by the model, and so are in English.

/** Whether the browser would let an ability work. */
export type Standing =
  | PermissionState
  /** It needs HTTPS or localhost. */
  | "insecure"
  /** The device lacks the hardware. */
  | "absent"
  /** Notifications can show only inside the page. */
  | "pageOnly";

export type Params = Record<string, unknown>;

export interface Ability {
  commands: Record<string, (params: Params, signal: AbortSignal) => Promise<object>>;
  standing(): Promise<Standing>;
  /** Has the browser ask its user for the permission, and sends nothing. */
  ask?(): Promise<unknown>;
}

export class NodeError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const invalid = (message: string) => new NodeError("INVALID_REQUEST", message);

export const notGranted = (what: string) =>
  new NodeError(
    "PERMISSION_MISSING",
    `the browser does not let this page use ${what}; the owner can allow it in the browser's site settings`,
  );

export const inBackground = () =>
  new NodeError(
    "NODE_BACKGROUND_UNAVAILABLE",
    "the web app is in a background tab, or the screen is off; ask the owner to bring it to the front",
  );

export function requireSecure(what: string) {
  if (isSecureContext) return;
  throw new NodeError(
    "PERMISSION_MISSING",
    `browsers keep ${what} from a page on plain HTTP; the owner must open the web app over HTTPS ` +
      "(gateway.tailscale.mode or gateway.tls.enabled), or on localhost",
  );
}

export function requireVisible() {
  if (document.hidden) throw inBackground();
}

/** A number beyond the range counts as its nearer end. */
export function numberIn(params: Params, name: string, [least, most]: [number, number], usual: number) {
  const value = params[name] ?? usual;
  if (typeof value !== "number") throw invalid(`${name} must be a number`);
  return Math.min(Math.max(value, least), most);
}

export function textIn(params: Params, name: string): string {
  const value = params[name] ?? "";
  if (typeof value !== "string") throw invalid(`${name} must be a string`);
  return value.trim();
}

/** The first choice is the default. */
export function choiceIn<T extends string>(params: Params, name: string, choices: T[]): T {
  const wanted = textIn(params, name) || choices[0];
  const choice = choices.find((one) => one === wanted);
  if (!choice) throw invalid(`${name} must be one of ${choices.join(", ")}`);
  return choice;
}

/** Stops waiting for `work` once `signal` aborts, since a browser's prompt cannot be withdrawn. */
export function until<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject);
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
  });
}

/** Fires `change` when a permission does. */
export const permissions = new EventTarget();
/** Also keeps each status alive, and with it its listener. */
const watched = new Map<PermissionName, PermissionStatus>();

export async function permission(name: PermissionName): Promise<PermissionState> {
  // Firefox before 132 does not know the camera's.
  const status = await navigator.permissions.query({ name }).catch(() => undefined);
  if (status && !watched.has(name)) {
    status.onchange = () => permissions.dispatchEvent(new Event("change"));
    watched.set(name, status);
  }
  return status?.state ?? "prompt";
}
