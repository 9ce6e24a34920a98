// Times the `run` tool on MoonBit, from source to output. Use it as `moltbot run times.ts -- hello|json`.

declare const tools: { run(args: { language: string; code: string }): Promise<unknown> };

const ROUNDS = 5;
const PROGRAMS: Record<string, string> = {
  hello: 'fn main { println("MARK") }',
  json: `fn main raise {
    @moltbot.write_text("bench.json", "[1]")
    if @json.parse(@moltbot.read_text("bench.json")) is [Number(n, ..)] { println("MARK \\{n}") }
    @moltbot.remove("bench.json")
  }`,
};

/** Each new mark gives a source, and a module, that no cache holds. */
async function time(mark: number): Promise<number> {
  const code = PROGRAMS[process.argv[2]].replace("MARK", String(mark));
  const start = performance.now();
  await tools.run({ language: "moonbit", code });
  return Math.round(performance.now() - start);
}

async function median(measure: () => Promise<number>): Promise<number> {
  const times: number[] = [];
  while (times.length < ROUNDS) times.push(await measure());
  return times.sort((a, b) => a - b)[ROUNDS >> 1];
}

const first = Math.random();
const cold = await time(first);
const warm = await median(() => time(Math.random()));
const cached = await median(() => time(first));
console.log(`cold ${cold} ms, warm ${warm} ms, cached ${cached} ms`);
