import { csv } from "moltbot";

const totals: Record<string, number> = {};
for (const row of csv.read("sales.csv")) totals[row.city] = (totals[row.city] ?? 0) + Number(row.amount);
for (const city of Object.keys(totals).sort()) console.log(city, totals[city]);
