// All four hooks. It needs no files or hosts.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Plugin } from "moltbot/plugin";

interface Config {
  glossary: Record<string, string>;
  forbiddenTools: string[];
  privateWords: string[];
}

const TURNS = "turns.txt";

export default {
  hooks: {
    message_received({ text }, { config, isOwner }) {
      const used = Object.entries(config.glossary).filter(([word]) => text.includes(word));
      if (!isOwner || used.length === 0) return;
      return { note: used.map(([word, meaning]) => `${word} means ${meaning}.`).join("\n") };
    },

    before_tool_call({ tool }, { config }) {
      return config.forbiddenTools.includes(tool) ? { block: `${tool} is not used in this house.` } : {};
    },

    message_sending({ text }, { config }) {
      return { text: config.privateWords.reduce((text, word) => text.replaceAll(word, "…"), text) };
    },

    agent_end() {
      const turns = existsSync(TURNS) ? Number(readFileSync(TURNS, "utf8")) : 0;
      writeFileSync(TURNS, String(turns + 1));
    },
  },
} satisfies Plugin<Config>;
