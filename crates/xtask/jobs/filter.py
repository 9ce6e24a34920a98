import csv

with open("sales.csv", newline="") as file:
    rows = [row for row in csv.DictReader(file) if int(row["amount"]) >= 800]
rows.sort(key=lambda row: -int(row["amount"]))
with open("out/large.csv", "w", newline="") as file:
    writer = csv.DictWriter(file, rows[0].keys(), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
print(len(rows))
