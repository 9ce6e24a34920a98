/** The host's faults as the system errors that Node throws. */

import { Fault } from "../../host.ts";

/** Linux's numbers, on every system. */
export const ERRNO: Record<string, number> = {
  EPERM: 1,
  ENOENT: 2,
  EIO: 5,
  EBADF: 9,
  EACCES: 13,
  EBUSY: 16,
  EEXIST: 17,
  EXDEV: 18,
  ENOTDIR: 20,
  EISDIR: 21,
  EINVAL: 22,
  EMFILE: 24,
  EFBIG: 27,
  ENOSPC: 28,
  EROFS: 30,
  ENAMETOOLONG: 36,
  ENOSYS: 38,
  ENOTEMPTY: 39,
  ELOOP: 40,
  ENOTSUP: 95,
};

const DENIED = "permission denied";

/** Whether the policy said no, rather than the file system. */
export function isRefusal(error: unknown): boolean {
  return error instanceof Fault && error.code === "EACCES" && error.message !== DENIED;
}

/** Anything but a fault is returned as it is. */
export function asSystemError(fault: unknown, syscall: string, path?: string, dest?: string): unknown {
  if (!(fault instanceof Fault)) return fault;
  const { code } = fault;
  const paths = [path, dest].filter((given) => given !== undefined).map((given) => ` '${given}'`);
  const call = syscall + paths.join(" ->");
  const message = isRefusal(fault) ? `${DENIED}, ${call}: ${fault.message}` : `${fault.message}, ${call}`;
  const error = Object.assign(new Error(`${code}: ${message}`), {
    errno: -(ERRNO[code] ?? ERRNO.EIO),
    code,
    syscall,
  });
  return Object.assign(error, path !== undefined && { path }, dest !== undefined && { dest });
}
