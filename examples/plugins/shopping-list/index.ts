// Tools, with the private state folder and one declared file.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Plugin } from "moltbot/plugin";

const LIST = "list.json";

const load = (): string[] => (existsSync(LIST) ? JSON.parse(readFileSync(LIST, "utf8")) : []);
const save = (list: string[]) => writeFileSync(LIST, JSON.stringify(list));

export default {
  tools: {
    add({ items }: { items: string[] }) {
      const list = [...new Set([...load(), ...items])];
      save(list);
      return list;
    },

    finish(_, { config, workspace }) {
      const lines = load().map((item) => `- [ ] ${item}\n`);
      writeFileSync(`${workspace}/shopping.md`, `# ${config.title}\n\n${lines.join("")}`);
      save([]);
      return `Wrote ${lines.length} items to shopping.md.`;
    },
  },
} satisfies Plugin<{ title: string }>;
