/** `zip`. */

import type * as Api from "moltbot";
import { Fault } from "../host.ts";
import { asBuffer, Buffer } from "../node/buffer/buffer.ts";
import { unlink, writeFile } from "../node/fs/files.ts";
import { mkdir, readdir } from "../node/fs/folders.ts";
import { lstat, stat } from "../node/fs/metadata.ts";
import { path as paths } from "../node/path.ts";
import { absolute } from "../node/process/directory.ts";
import { bytesOf, call, callForJson, checkOptions, fileOrBytes, read, save } from "./natives.ts";
import { selection, WALK_OPTIONS } from "./search.ts";

interface Entry {
  name: string;
  size: number;
  link: boolean;
}

const isFile = ({ name }: Entry) => !name.endsWith("/");

export const zip: typeof Api.zip = {
  pack: (files) => pack("zip.pack", Object.entries(files)),
  unpack(archive, options = {}) {
    checkOptions("zip.unpack", options, ["encoding"]);
    const files = unpack("zip.unpack", archive, options.encoding).filter(isFile);
    return Object.fromEntries(files.map(({ name, content }) => [name, content]));
  },
  list(archive, options = {}) {
    checkOptions("zip.list", options, ["encoding"]);
    const { value } = call<Entry[]>(
      "zip.list",
      "unpack",
      { ...options, contents: false },
      fileOrBytes(archive),
    );
    return value.filter(isFile).map(({ name, size }) => ({ name, size }));
  },
  create,
  extract,
};

function create(path: string, sources: string | string[], options: Api.WalkOptions = {}): string[] {
  checkOptions("zip.create", options, WALK_OPTIONS);
  const where = selection(sources, options);
  const found = callForJson<string[]>("zip.create", "expand", where);
  const files = new Set(found.map((file) => paths.resolve(where.cwd, file)));
  // An earlier archive of the same folder.
  files.delete(paths.resolve(absolute(path)));
  if (files.size === 0) throw new Fault("ENOENT", `zip.create: there are no files in ${sources}`);
  const entries = [...files].map((file): [string, Uint8Array] => [
    paths.relative(where.cwd, file),
    read(file),
  ]);
  save(path, pack("zip.create", entries));
  return entries.map(([name]) => name);
}

/** Checks every entry before it writes any. */
function extract(
  archive: Api.Content,
  folder: string,
  options: { encoding?: string; overwrite?: boolean } = {},
) {
  checkOptions("zip.extract", options, ["encoding", "overwrite"]);
  if (!folder) throw new TypeError("zip.extract needs a folder: zip.extract(archive, folder).");
  const entries = unpack("zip.extract", archive, options.encoding);
  const root = folder.endsWith("/") ? folder : `${folder}/`;
  const folders = new Set<string>();
  const files = new Map<string, Uint8Array>();
  for (const entry of entries) {
    if (entry.link) throw refusal("EINVAL", `${entry.name} is a link. zip.unpack gives the other files.`);
    if (leadsOutside(entry.name)) throw refusal("EINVAL", `${entry.name} would lie outside the folder.`);
    const parts = entry.name.split("/").filter((part) => part !== "" && part !== ".");
    if (isFile(entry)) files.set(root + parts.join("/"), entry.content);
    const depth = parts.length - Number(isFile(entry));
    for (let end = 1; end <= depth; end++) folders.add(root + parts.slice(0, end).join("/"));
  }

  const look = (path: string) => lstat(path, { throwIfNoEntry: false });
  const target = look(folder.replace(/(?<=.)\/+$/, ""));
  if (target && !target.isDirectory() && !stat(folder, { throwIfNoEntry: false })?.isDirectory())
    throw refusal("ENOTDIR", `${folder} is not a folder.`);
  // Most archives go to a new folder, which spares a host call for each entry.
  const isEmpty = !target || readdir(root).length === 0;
  const existing = (path: string) => (isEmpty ? undefined : look(path));
  // A link that is there already could lead anywhere.
  for (const path of folders)
    if (files.has(path) || existing(path)?.isDirectory() === false)
      throw refusal("ENOTDIR", `${path} is a file or a link, where the archive has a folder.`);
  const replaced = [...files.keys()].filter(existing);
  if (replaced.length > 0 && !options.overwrite)
    throw refusal("EEXIST", `${replaced[0]} exists. Pass { overwrite: true } to replace files.`);

  for (const path of [folder, ...folders]) mkdir(path, { recursive: true });
  for (const path of replaced) unlink(path);
  for (const [path, content] of files) writeFile(path, content, { flag: "wx" });
  return [...files.keys()];
}

function pack(who: string, files: [string, Api.Content][]): Uint8Array {
  const stray = files.find(([name]) => leadsOutside(name));
  if (stray)
    throw new Fault("EINVAL", `${who}: ${stray[0]} would lie outside the archive. Name files from { cwd }.`);
  const contents = files.map(([, content]) => bytesOf(content));
  const entries = files.map(([name], index) => ({ name, size: contents[index].length }));
  return asBuffer(call(who, "pack", entries, Buffer.concat(contents)).body);
}

function unpack(who: string, archive: Api.Content, encoding?: string): (Entry & { content: Uint8Array })[] {
  const { value, body } = call<Entry[]>(who, "unpack", { encoding, contents: true }, fileOrBytes(archive));
  let end = 0;
  return value.map((entry) => {
    end += entry.size;
    return { ...entry, content: asBuffer(body.subarray(end - entry.size, end)) };
  });
}

function leadsOutside(name: string): boolean {
  return /^([\\/]|[a-z]:)|(^|[\\/])\.\.([\\/]|$)/i.test(name);
}

function refusal(code: string, why: string): Fault {
  return new Fault(code, `zip.extract: nothing was extracted, because ${why}`);
}
