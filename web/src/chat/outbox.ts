// Messages that the gateway has not acknowledged. They outlast a reload, and are sent again on each connection;
// the idempotency key keeps that from starting a second run.

import { Offline, type Params } from "../gateway/client.ts";
import { gateway } from "../gateway/operator.ts";
import { messageOf } from "../ui/format.ts";
import { Kept } from "../ui/storage.ts";

export type Letter = Params<"chat.send">;

/** `refusal` is present if the gateway will not take the message as it is. */
export type Unsent = { letter: Letter; refusal?: string };

/** `accepted` is present for a message whose run is now queued or running. */
type Listener = (accepted?: Letter) => void;

const kept = new Kept<Unsent[]>("outbox", "sessionStorage");
const listeners = new Set<Listener>();
let entries = kept.value ?? [];

export const unsent = (sessionKey: string) =>
  entries.filter(({ letter }) => letter.sessionKey === sessionKey);

export function onOutbox(listener: Listener): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function post(letter: Letter) {
  change([...entries, { letter }]);
  deliver(letter);
}

export function withdraw(letter: Letter) {
  change(without(letter));
}

const without = (letter: Letter) => entries.filter((entry) => entry.letter !== letter);

function change(next: Unsent[], accepted?: Letter) {
  entries = next;
  kept.value = next;
  for (const listener of listeners) listener(accepted);
}

async function deliver(letter: Letter) {
  try {
    const { status } = await gateway.call("chat.send", letter);
    change(without(letter), status === "ok" ? undefined : letter);
  } catch (error) {
    if (error instanceof Offline) return;
    change(entries.map((entry) => (entry.letter === letter ? { letter, refusal: messageOf(error) } : entry)));
  }
}

gateway.whenOnline(() => {
  for (const { letter, refusal } of entries) if (!refusal) deliver(letter);
});
