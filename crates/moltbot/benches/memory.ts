// Times `memory_search` over ten years of daily notes. It fills the workspace, so give it a scratch HOME:
//
//   HOME=$(mktemp -d) sh -c 'moltbot run crates/moltbot/benches/memory.ts -- write && moltbot run crates/moltbot/benches/memory.ts'
import { mkdirSync, writeFileSync } from "node:fs";

const DAYS = 3653;
const ROUNDS = 21;
const HANZI = "浏览器设置会议北京项目预算旅行医生合同发票朋友晚饭周末计划电脑";

let seed = 1;
function random(): number {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

/** One of 20,000, with Zipf's frequencies, so that `w1` is in nearly every note. */
const word = (): string => `w${Math.floor(20000 ** random())}`;
const hanzi = (): string => HANZI.charAt(Math.floor(random() * HANZI.length));
const many = (count: number, make: () => string, glue: string): string =>
  Array.from({ length: count }, make).join(glue);

if (process.argv[2] === "write") {
  mkdirSync("memory", { recursive: true });
  for (let day = 0; day < DAYS; day++) {
    const date = new Date(Date.UTC(2016, 0, 1 + day)).toISOString().slice(0, 10);
    const text = `# ${date}\n${many(12, () => `- ${many(14, word, " ")}`, "\n")}\n- ${many(40, hanzi, "")}\n`;
    writeFileSync(`memory/${date}.md`, text);
  }
} else {
  const time = async (query: string): Promise<number> => {
    const start = performance.now();
    await tools.memory_search({ query });
    return performance.now() - start;
  };
  console.log(`first search: ${(await time("w9")).toFixed(0)} ms`);
  for (const query of ["w4321", "w30 w700 w9000", "w1 w2", "浏览器 设置"]) {
    const times: number[] = [];
    for (let round = 0; round < ROUNDS; round++) times.push(await time(query));
    console.log(`${query}: ${times.sort((a, b) => a - b)[ROUNDS >> 1]?.toFixed(1)} ms`);
  }
}
