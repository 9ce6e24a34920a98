import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";

const BINARY = resolve(process.env.MOLTBOT ?? "../target/debug/moltbot");

/** The built binary in a scratch home. A relative path starts at the workspace. */
export class Moltbot {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "moltbot-web-")));
  /** The link that bare `moltbot` printed. */
  link = "";
  #port = "0";
  #process?: ChildProcess;

  get #options() {
    const env = { HOME: this.home, PATH: process.env.PATH, TZ: "UTC", MOLTBOT_GATEWAY_PORT: this.#port };
    return { cwd: this.home, env };
  }

  /** Runs bare `moltbot`: on a free port at first, and on the same one after `stop`. */
  async start() {
    const child = spawn(BINARY, [], { ...this.#options, stdio: ["ignore", "pipe", "pipe"] });
    this.#process = child;
    this.link = await new Promise((found, failed) => {
      let printed = "";
      const read = (chunk: Buffer) => {
        printed += chunk;
        const link = /(http\S+#ticket=\S+)\s/.exec(printed);
        if (link) found(link[1]);
      };
      child.stdout.on("data", read);
      child.stderr.on("data", read);
      child.on("error", failed).on("exit", () => failed(new Error(`moltbot ended:\n${printed}`)));
    });
    this.#port = new URL(this.link).port;
  }

  /** As `kill -9`. */
  async stop() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.home, { recursive: true, maxRetries: 5 });
  }

  /** Runs a command to its end, and returns what it printed. */
  async run(...args: string[]): Promise<string> {
    return (await promisify(execFile)(BINARY, args, this.#options)).stdout;
  }

  async call(method: string, params: object = {}) {
    return JSON.parse(await this.run("gateway", "call", method, "--params", JSON.stringify(params)));
  }

  path(path: string) {
    return resolve(this.home, "clawd", path);
  }

  write(path: string, content: string) {
    mkdirSync(dirname(this.path(path)), { recursive: true });
    writeFileSync(this.path(path), content);
  }

  read(path: string) {
    return readFileSync(this.path(path), "utf8");
  }
}
