/**
 * A global. Starts an installed WASI tool or a native program by argument list: no shell reads the arguments.
 * A refusal throws an error whose `code` is "EACCES". An exit code other than 0 does not throw.
 * Before a native program starts, the run's file changes so far are saved, so that it sees them.
 */
declare function Cmd(
  program: string,
  args?: (string | number)[],
  options?: {
    cwd?: string;
    /** Added to a clean environment. */
    env?: Record<string, string>;
    stdin?: string | Uint8Array;
    /** In milliseconds. Beyond it, "ETIMEDOUT" is thrown. */
    timeout?: number;
  },
): Command;

interface Command {
  output(): Promise<Output<string>>;
  /** Gives Buffers. */
  bytes(): Promise<Output<Uint8Array>>;
  /** As in `Cmd("git", ["log"]).pipe(Cmd("head")).output()`. */
  pipe(next: Command): Command;
  /** Starts it in the background. It outlives the program, and the `process` tool knows it by its `id`. */
  spawn(): Promise<Job>;
}

interface Output<Data> {
  /** The last command's, or null while a job runs. */
  code: number | null;
  stdout: Data;
  stderr: Data;
}

interface Job {
  id: number;
  /** What it has written since the last look. */
  poll(): Promise<Output<string>>;
  write(input: string | Uint8Array): Promise<void>;
  /** Ends its input, and waits for it. */
  wait(): Promise<Output<string>>;
  kill(): Promise<Output<string>>;
}
