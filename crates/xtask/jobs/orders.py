import json
from collections import Counter

spent = Counter()
with open("orders.json") as file:
    for order in json.load(file):
        spent[order["customer"]] += sum(item["price"] * item["quantity"] for item in order["items"])
for customer, total in spent.most_common(10):
    print(customer, total)
