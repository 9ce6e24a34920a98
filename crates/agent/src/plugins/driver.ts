// The program that each call of a plugin runs. The last line that it prints is the result.

const { main, path, input, context } = JSON.parse(process.argv[2] ?? "");
const [kind, name]: [string, string] = path;

const plugin = (await import(main)).default;
if (typeof plugin?.[kind]?.[name] !== "function") {
  throw new Error(
    `The default export of ${main} has no function ${kind}.${name}, which the manifest promises.`,
  );
}
const value = await plugin[kind][name](input, context);
process.stdout.write(`\n${JSON.stringify({ value })}\n`);
// A timer that the plugin has left must not hold up its caller.
process.exit(0);

export {};
