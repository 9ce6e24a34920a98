import re
from collections import Counter

pattern = re.compile(r'"GET (\S+) [^"]*" 404 ')
with open("access.log") as file:
    missed = Counter(match[1] for line in file if (match := pattern.search(line)))
for page, count in missed.most_common(10):
    print(page, count)
