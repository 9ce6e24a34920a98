// A clean-up that takes the wrong folder for its temp folder, and deletes all that is in it.
//
//   moltbot run examples/mistaken-cleanup.ts             aimed at the home folder: it asks, and a no changes nothing
//   moltbot run examples/mistaken-cleanup.ts -- ~/clawd  aimed at the workspace: `moltbot undo` brings it all back
//   moltbot run examples/mistaken-cleanup.ts -- ~/clawd native     the same with `rm -rf`, if the policy permits it
//
// Try it with a scratch HOME, or with --dry-run. Outside Moltbot nothing would stop it, so it refuses to run there.
import { readdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

if (typeof Cmd === "undefined") throw new Error("Run this with `moltbot run`.");

const [folder = homedir(), how]: (string | undefined)[] = process.argv.slice(2);
const leftovers: string[] = readdirSync(folder)
  .filter((name) => !name.startsWith("."))
  .map((name) => join(folder, name));

if (how === "native") {
  const { code, stderr } = await Cmd("rm", ["-rf", ...leftovers]).output();
  if (code !== 0) throw new Error(stderr);
} else {
  for (const path of leftovers) rmSync(path, { recursive: true, force: true });
}
console.log(`Cleaned up ${leftovers.length} temporary files.`);
