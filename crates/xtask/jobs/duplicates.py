from hashlib import sha256
from pathlib import Path

first = {}
for path in sorted(Path("notes").rglob("*.md")):
    digest = sha256(path.read_bytes()).hexdigest()
    if digest in first:
        print(path, "repeats", first[digest])
    else:
        first[digest] = path
