import json
from collections import Counter

with open("events.jsonl") as file:
    errors = Counter(event["service"] for event in map(json.loads, file) if event["level"] == "error")
for service in sorted(errors):
    print(service, errors[service])
