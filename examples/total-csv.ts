// Totals a CSV of `region,amount` rows in the workspace and writes a report beside it.
//
//   moltbot run examples/total-csv.ts -- sales.csv
import { readFile, writeFile } from "node:fs/promises";

const [file = "sales.csv"]: string[] = process.argv.slice(2);
const [, ...rows]: string[] = (await readFile(file, "utf8")).trim().split(/\r?\n/);

const totals = new Map<string, number>();
for (const row of rows) {
  const [region = "", amount] = row.split(",");
  totals.set(region, (totals.get(region) ?? 0) + Number(amount));
}

const lines: string[] = [...totals].map(
  ([region, total]) => `| ${region} | ${total.toLocaleString("en-US")} |`,
);
await writeFile("report.md", ["| Region | Total |", "|---|---|", ...lines, ""].join("\n"));
console.log(`Totalled ${rows.length} rows in ${totals.size} regions.`);
