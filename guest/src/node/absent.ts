/** Node's modules that are left out, with what to do instead. */

const ALTERNATIVES: Record<string, string> = {
  "http https http2 net tls dgram dns dns/promises": "A program has no sockets. Use fetch.",
  "worker_threads cluster": "A program has one thread. Use async functions and Promise.all.",
  vm: "Use new Function(code), or import() a file.",
  v8: "Use structuredClone or JSON.",
  "tty repl": "There is no terminal. Print with console.log, and take arguments from process.argv.",
  "stream/web": "Use node:stream, or async generators.",
  punycode: "Use domainToASCII and domainToUnicode from node:url.",
  test: "Call your test functions directly, and check with node:assert.",
  sqlite: "Keep the data in JSON or CSV files.",
  "async_hooks domain diagnostics_channel": "Pass the context as an argument, or use node:events.",
  "inspector trace_events": "Use console.log and performance.now().",
};

export const absentModules = Object.fromEntries(
  Object.entries(ALTERNATIVES).flatMap(([names, instead]) => names.split(" ").map((name) => [name, instead])),
);
