import { readFile, writeFile } from 'node:fs/promises';

class ConfigError extends Error {
  override name = 'ConfigError';
  constructor(readonly file: string, options?: ErrorOptions) {
    super(`cannot read ${file}`, options);
  }
}
async function load<T extends object>(file: string, defaults: T): Promise<T> {
  try {
    return { ...defaults, ...JSON.parse(await readFile(file, 'utf8')) };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return defaults;
    throw new ConfigError(file, { cause: error });
  }
}
await writeFile('good.json', '{"port": 8080}');
await writeFile('bad.json', '{port: 8080}');
for (const result of await Promise.allSettled(['good.json', 'absent.json', 'bad.json'].map((file) => load(file, { port: 80, debug: false })))) {
  if (result.status === 'fulfilled') console.log(result);
  else console.log(String(result.reason), result.reason instanceof ConfigError, result.reason.cause.name);
}
