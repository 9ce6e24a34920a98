import { gateway } from "../gateway/operator.ts";
import type { AgentEvent, ChatEvent, ModelDefaults, SessionRow } from "../gateway/protocol.d.ts";
import { count, messageOf } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { Kept } from "../ui/storage.ts";
import { type Letter, onOutbox } from "./outbox.ts";
import { beyond, idOf, type Message, textOf, thinkingOf } from "./transcript.ts";

const PAGE = 100;
/** The most that `chat.history` gives. */
const MOST_MESSAGES = 1000;
const MOST_NOTES = 20;

const say = words({
  en: {
    compacted: (from: string, to: string) => `Earlier messages were summarised: ${from} to ${to} tokens.`,
  },
  zh: { compacted: (from: string, to: string) => `较早的消息已压缩：从 ${from} token 减至 ${to} token。` },
});

/** A run that has not ended. */
export interface Run {
  id: string;
  /** Its message, until the transcript has it. */
  message?: string;
  isRunning?: boolean;
  isCompacting?: boolean;
  reply?: string;
  thinking?: string;
}

/** What the user is told that no transcript holds. */
export interface Note {
  kind: "command" | "error" | "status";
  text: string;
  command?: string;
  timestamp: number;
}

/** One session as the gateway has it: loaded on each connection, and kept current by events in between. */
export class Conversation {
  messages: Message[] = [];
  runs = new Map<string, Run>();
  notes: Note[];
  session?: SessionRow | null;
  /** Absent until it has loaded. */
  defaults?: ModelDefaults;
  hasEarlier = false;
  error?: string;
  /** Called with each finished reply. */
  onReply?: (text: string) => void;
  readonly #keptNotes: Kept<Note[]>;
  #limit = PAGE;

  constructor(
    readonly key: string,
    private readonly changed: () => void,
  ) {
    this.#keptNotes = new Kept(`notes.${key}`, "sessionStorage");
    this.notes = this.#keptNotes.value ?? [];
  }

  /** Returns the function that stops it. */
  follow(): () => void {
    const ours =
      <T extends { sessionKey?: string }>(apply: (event: T) => void) =>
      (event: T) => {
        if (event.sessionKey !== this.key) return;
        apply(event);
        this.changed();
      };
    const stops = [
      gateway.whenOnline(() => this.load()),
      gateway.on(
        "agent",
        ours((event) => this.#step(event)),
      ),
      gateway.on(
        "chat",
        ours((event) => this.#progress(event)),
      ),
      gateway.on(
        "session.message",
        ours(({ message }) => this.#store(message as unknown as Message)),
      ),
      gateway.on(
        "sessions.changed",
        ours(({ session }) => this.#describe(session)),
      ),
      onOutbox((accepted) => this.#accept(accepted)),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }

  get running(): Run | undefined {
    return [...this.runs.values()].findLast((run) => run.isRunning);
  }

  /** What the model is writing now. */
  get live(): { reply: string; thinking: string } {
    const { reply = "", thinking = "" } = this.running ?? {};
    const turn = this.messages.slice(this.messages.findLastIndex(({ role }) => role === "user") + 1);
    const replies = turn.filter(({ role }) => role === "assistant");
    return { reply: beyond(reply, replies.map(textOf)), thinking: beyond(thinking, replies.map(thinkingOf)) };
  }

  loadEarlier() {
    this.#limit = Math.min(this.messages.length + 3 * PAGE, MOST_MESSAGES);
    return this.load();
  }

  async load() {
    try {
      await Promise.all([this.#loadMessages(), this.#loadRuns()]);
      this.error = undefined;
    } catch (error) {
      if (gateway.isOnline) this.error = messageOf(error);
    }
    this.changed();
  }

  async #loadMessages() {
    const before = new Set(this.messages);
    const limit = Math.max(this.#limit, this.messages.length);
    const history = await gateway.call("chat.history", { sessionKey: this.key, limit });
    // A message that was announced meanwhile may or may not be in the answer.
    const meanwhile = this.messages.filter((message) => !before.has(message));
    this.messages = history.messages as unknown as Message[];
    for (const message of meanwhile) this.#store(message);
    this.session = history.sessionInfo;
    this.defaults = history.defaults ?? {};
    this.hasEarlier = Boolean(history.hasMore) && history.messages.length >= limit && limit < MOST_MESSAGES;
  }

  async #loadRuns() {
    const pending = await gateway.call("chat.pending", { sessionKey: this.key });
    const heard = this.messages.findLast(({ role }) => role === "user");
    const isCommand = (text: string) => text.startsWith("/") && !(heard && textOf(heard).startsWith(text));
    const runs = pending.map(({ runId: id, isRunning, message, reply }): [string, Run] => [
      id,
      {
        ...this.runs.get(id),
        id,
        isRunning,
        reply,
        message: isRunning && !isCommand(message) ? undefined : message,
      },
    ]);
    this.runs = new Map(runs);
  }

  #run(id: string): Run {
    const run = this.runs.get(id) ?? { id };
    this.runs.set(id, run);
    return run;
  }

  #accept(letter?: Letter) {
    if (letter?.sessionKey === this.key) {
      const run = this.#run(letter.idempotencyKey);
      if (!run.isRunning) run.message = letter.message || letter.attachments?.[0]?.fileName || "";
    }
    this.changed();
  }

  #store(message: Message) {
    if (!this.messages.some((known) => idOf(known) === idOf(message))) this.messages.push(message);
    if (message.role !== "user") return;
    const run = this.runs.get(message.__openclaw.runId ?? "") ?? this.running;
    if (run) run.message = undefined;
  }

  #describe(session?: SessionRow | null) {
    const isAnother = session?.sessionId !== this.session?.sessionId;
    if (isAnother && this.session) this.#keepNotes([]);
    this.session = session;
    if (isAnother) this.load();
  }

  #step(event: AgentEvent) {
    const { stream, data } = event as { stream: string; data: Record<string, unknown> };
    if (stream === "lifecycle" && data.phase === "start") this.#run(event.runId).isRunning = true;
    if (stream === "thinking") this.#run(event.runId).thinking = String(data.text);
    if (stream !== "compaction") return;
    this.#run(event.runId).isCompacting = data.phase === "start";
    if (data.completed && data.tokensBefore) {
      const text = say.compacted(count(Number(data.tokensBefore)), count(Number(data.tokensAfter)));
      this.#note({ kind: "status", text });
    }
  }

  #progress(event: ChatEvent) {
    const run = this.#run(event.runId);
    const text = "message" in event && event.message ? textOf(event.message as unknown as Message) : "";
    if (event.state === "delta") {
      run.reply = text;
      return;
    }
    this.runs.delete(run.id);
    if (event.state === "error" && !this.messages.at(-1)?.errorMessage) {
      this.#note({ kind: "error", text: event.errorMessage ?? "", command: run.message });
    } else if (event.state === "final") {
      // The gateway answers a slash command itself, and stores neither it nor the answer.
      if (run.message !== undefined) this.#note({ kind: "command", text, command: run.message });
      this.onReply?.(text);
    }
  }

  /** The clocks of browser and gateway may differ, so a note takes its place from the latest message. */
  #note(note: Omit<Note, "timestamp">) {
    const timestamp =
      Math.max(this.messages.at(-1)?.timestamp ?? 0, this.notes.at(-1)?.timestamp ?? 0) + 0.01;
    this.#keepNotes([...this.notes, { ...note, timestamp }].slice(-MOST_NOTES));
  }

  #keepNotes(notes: Note[]) {
    this.notes = notes;
    this.#keptNotes.value = notes;
  }
}
