from pathlib import Path

for path in sorted(Path("notes").rglob("*.md")):
    for number, text in enumerate(path.read_text().splitlines(), 1):
        if "TODO" in text:
            print(f"{path}:{number}: {text}")
