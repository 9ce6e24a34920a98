/** `node:os`. */

import { program } from "../host.ts";
import { absent } from "./errors.ts";
import { NULL_DEVICE } from "./fs/descriptors.ts";
import { ERRNO } from "./fs/errors.ts";
import { mkdir } from "./fs/folders.ts";

const SYSTEMS: Record<string, string> = { linux: "Linux", darwin: "Darwin", win32: "Windows_NT" };
const ABOUT_THE_MACHINE =
  "cpus freemem totalmem loadavg uptime hostname release version machine networkInterfaces userInfo";

/** The system's own is outside the default policy, so this is a folder in the workspace. */
function tmpdir(): string {
  const folder = `${program().cwd}/.tmp`;
  mkdir(folder, { recursive: true });
  return folder;
}

export const os = {
  EOL: "\n",
  devNull: NULL_DEVICE,
  constants: { errno: ERRNO },
  arch: () => program().arch,
  platform: () => program().platform,
  type: () => SYSTEMS[program().platform] ?? program().platform,
  endianness: () => "LE",
  availableParallelism: () => 1,
  homedir: () => program().home,
  tmpdir,
  ...absent(
    "os",
    ABOUT_THE_MACHINE.split(" "),
    "Of the machine, a program is told os.platform(), os.arch() and os.homedir().",
  ),
};
