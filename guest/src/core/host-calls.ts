// Generated from crates/sandbox/src/calls.rs by: MOLTBOT_UPDATE=1 cargo test -p moltbot-sandbox --test host_calls
// biome-ignore-all format: generated

/** Each call's parameters and answer. */
export interface Calls {
  /** Answers with the file's bytes as the body, or with at most `length` of them from `offset`. */
  readFile: [{ path: string; offset?: number | null; length?: number | null }, null];
  /** Writes the body, creating the file with `mode` if it is absent. */
  writeFile: [{ path: string; position: Position; mode?: number | null }, null];
  /** Cuts the file, or pads it with zeros, to `length` bytes. */
  truncate: [{ path: string; length: number }, null];
  /** Answers with a `Stat`: of a link's target if `follow` is set, else of the link. */
  stat: [{ path: string; follow: boolean }, Stat];
  /** As `stat`, before a change. A question for the owner is about writing, so that one serves for both. */
  statTarget: [{ path: string; follow: boolean }, Stat];
  /** Answers with a list of `DirEntry`, sorted by name. */
  readDir: [{ path: string }, DirEntry[]];
  /** Answers with a result for each of the first folders, at most `MAX_BATCH`, as `readDir` does. It never asks the owner. */
  readDirs: [{ paths: string[] }, Result_of_Array_of_DirEntry_or_Fault[]];
  /** Answers with a result for each of the first files: how many bytes of the body are its start, at most `HEAD_BYTES`. It follows no link at the end of a path, and never asks the owner. A small file that holds none of the byte strings in `needles` may be given as empty. */
  readFiles: [{ paths: string[]; needles?: number[][] }, Result_of_uint_or_Fault[]];
  /** Answers with the first folder that it had to create, or null. */
  makeDir: [{ path: string; recursive: boolean; mode?: number | null }, string | null];
  /** Removes a file, a link or a folder. */
  remove: [{ path: string; what: Removal }, null];
  /** Moves a file, link or folder, replacing a file or an empty folder at `to`. */
  rename: [{ from: string; to: string }, null];
  /** Copies a file's content and mode. With `exclusive`, fails if `to` exists. */
  copyFile: [{ from: string; to: string; exclusive: boolean }, null];
  /** Creates a symbolic link at `path`. */
  symlink: [{ target: string; path: string }, null];
  /** Answers with a link's target. */
  readLink: [{ path: string }, string];
  /** Answers with the absolute path, every link resolved. */
  realPath: [{ path: string }, string];
  /** Sets the permission bits. */
  chmod: [{ path: string; mode: number }, null];
  /** Sets the modification time, in Unix milliseconds. */
  setModified: [{ path: string; modifiedMs: number }, null];
  /** Calls one of the agent's tools and answers with its result. */
  tool: [{ name: string; args: unknown }, unknown];
  /** Sends the body, and answers with a `ResponseHead` and the response's whole body. */
  fetch: [Fetch, ResponseHead];
  /** Gives up the fetch with this `id`, which then fails. */
  abortFetch: [{ id: number }, null];
  /** Runs native programs on the body as their input, and answers with `Ended`. */
  execute: [Pipeline, Ended];
  /** As `execute`, in the background. Answers with the job's number. */
  startJob: [Pipeline, number];
  /** Acts on a job, and answers with `Ended` and its output since the last look. */
  job: [{ id: number; action: JobAction }, Ended];
  /** Sends the body to a job's input. */
  writeJob: [{ id: number }, null];
}

export interface Command {
  program: string;
  args: string[];
  cwd: string;
  env: [string, string][];
  stderr?: Stderr;
}

export interface DirEntry {
  name: string;
  kind: FileKind;
}

/** How far a pipeline has got. The body that goes with it is its stdout and then its stderr. */
export interface Ended {
  /** The last command's, or none while a job runs. */
  code: number | null;
  /** One for each command, unless the pipeline still runs or was stopped. */
  codes: number[];
  stdoutBytes: number;
  truncated: boolean;
  timedOut: boolean;
}

/** A failed call, which the program can catch. */
export interface Fault {
  /** A POSIX error name such as `ENOENT`. A refusal by the policy is `EACCES`. */
  code: string;
  /** Node's words for a plain system error ("no such file or directory"), or a whole explanation. */
  message: string;
}

export interface Fetch {
  /** The program's own number for it. */
  id: number;
  method: string;
  url: string;
  headers: [string, string][];
  redirect: Redirect;
}

export type FileKind =
  | "file" | "dir" | "link"
  /** A device, socket or pipe, which cannot be opened. */
  | "other";

export type JobAction =
  | "poll" | "kill"
  /** Ends its input first. */
  | "wait";

/** Commands that run at once, each reading what the one before it writes. */
export interface Pipeline {
  commands: Command[];
  timeoutMs?: number | null;
}

/** Where `writeFile` puts its body. */
export type Position =
  /** In place of the whole content. */
  | "replace"
  /** In a file that must not exist yet. */
  | "createNew"
  /** After the content. */
  | "append"
  /** Over the content from this byte on. */
  | { at: number };

export type Redirect = "follow" | "manual" | "error";

/** What `remove` may remove. */
export type Removal =
  /** Anything but a folder. */
  | "file"
  /** A folder with nothing in it. */
  | "emptyDir"
  /** Anything, with all that is below it. */
  | "tree";

export interface ResponseHead {
  status: number;
  statusText: string;
  /** After any redirects. */
  url: string;
  redirected: boolean;
  headers: [string, string][];
}

export type Result_of_Array_of_DirEntry_or_Fault =
  | { Ok: DirEntry[] }
  | { Err: Fault };

export type Result_of_uint_or_Fault =
  | { Ok: number }
  | { Err: Fault };

export interface Stat {
  kind: FileKind;
  size: number;
  /** The permission bits, without the file type. */
  mode: number;
  modifiedMs: number;
}

/** Where a command's error output goes. */
export type Stderr =
  | "discard"
  /** Into the pipeline's. */
  | "capture"
  /** Wherever its standard output goes, as with `2>&1`. */
  | "merge";
