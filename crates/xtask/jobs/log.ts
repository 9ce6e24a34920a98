import { grep } from "moltbot";

const missed = new Map<string, number>();
for (const { text } of grep(/"GET \S+ [^"]*" 404 /, "access.log")) {
  const page = text.split(" ")[6];
  missed.set(page, (missed.get(page) ?? 0) + 1);
}
for (const [page, count] of [...missed].sort((a, b) => b[1] - a[1]).slice(0, 10)) console.log(page, count);
