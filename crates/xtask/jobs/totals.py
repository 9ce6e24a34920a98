import csv
from collections import Counter

totals = Counter()
with open("sales.csv", newline="") as file:
    for row in csv.DictReader(file):
        totals[row["city"]] += int(row["amount"])
for city in sorted(totals):
    print(city, totals[city])
