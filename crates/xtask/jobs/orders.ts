import fs from "node:fs";

const spent = new Map<string, number>();
for (const { customer, items } of JSON.parse(fs.readFileSync("orders.json", "utf8"))) {
  const total = items.reduce((sum, item) => sum + item.price * item.quantity, 0);
  spent.set(customer, (spent.get(customer) ?? 0) + total);
}
for (const [customer, total] of [...spent].sort((a, b) => b[1] - a[1]).slice(0, 10))
  console.log(customer, total);
