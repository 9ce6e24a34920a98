import re
from pathlib import Path

text = re.sub(r"\bkalo\b", "harbour", Path("book.txt").read_text())
Path("out/book.txt").write_text(text)
print(len(text))
