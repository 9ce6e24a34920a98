import re
from collections import Counter
from pathlib import Path

counts = Counter(re.findall(r"[a-z]+", Path("book.txt").read_text().lower()))
for word, count in counts.most_common(10):
    print(word, count)
