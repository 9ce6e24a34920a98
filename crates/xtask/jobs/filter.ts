import { csv } from "moltbot";

const rows = csv.read("sales.csv", { numbers: ["amount"] }).filter((row) => row.amount >= 800);
rows.sort((a, b) => b.amount - a.amount);
csv.write("out/large.csv", rows);
console.log(rows.length);
