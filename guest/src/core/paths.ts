// The little that the module loader needs to know of paths and `file:` URLs.

/** Joins a path to a folder. As in Node's loader, `..` is taken by name, whatever links lie before it. */
export function absolute(path: string, folder: string): string {
  const parts: string[] = [];
  for (const part of (path.startsWith("/") ? path : `${folder}/${path}`).split("/")) {
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return `/${parts.join("/")}`;
}

export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/")) || "/";
}

export function toFileUrl(path: string): string {
  return `file://${encodeURI(path).replace(/[?#]/g, encodeURIComponent)}`;
}

/** Anything but a `file:` URL is returned as it is. */
export function fromFileUrl(text: string): string {
  return text.startsWith("file://") ? decodeURIComponent(text.slice("file://".length)) : text;
}
