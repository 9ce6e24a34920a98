const INTERVAL_MS = 1000;

/** Calls `look` for as long as it returns true, but not while nobody sees the page. It is tried again if it throws. */
export async function poll(look: () => Promise<boolean>) {
  do {
    if (!document.hidden && !(await look().catch(() => true))) return;
  } while (await new Promise((wake) => setTimeout(wake, INTERVAL_MS, true)));
}
