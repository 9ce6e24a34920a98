// A misspelt or invented option is an error, since ignoring it would give another file than was meant.

export function refuseUnknownKeys(given: object, known: string[], what: string): void {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`${what} has no "${unknown}"; it may have ${known.join(", ")}`);
}
