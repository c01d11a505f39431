"""Run all benchmarks, or those named, and rewrite their rows of the table in the docs."""

import importlib
import sys
from pathlib import Path

NAMES = (
    "extract",
    "importing",
    "cost",
    "build",
    "redact",
    "scale",
    "length",
    "load",
    "export",
    "view",
    "generate",
    "atari",
    "record",
)
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
HEADER = "| benchmark | what | playshard | compared with | ratio |\n|---|---|---|---|---|\n"


def store(name: str, rows: list[str]) -> None:
    before, _, rest = PAGE.read_text("utf-8").partition(HEADER)
    lines = rest.splitlines(keepends=True)
    length = next((i for i, line in enumerate(lines) if not line.startswith("|")), len(lines))
    table = [line for line in lines[:length] if line.split()[1] != name]
    table += [f"| {name} {row}\n" for row in rows]
    table.sort(key=lambda line: NAMES.index(line.split()[1]))
    PAGE.write_text(before + HEADER + "".join(table + lines[length:]), "utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        measured = []
        for row in importlib.import_module(f"benchmarks.{name}").rows():
            print(row, flush=True)
            measured.append(row.cells)
        store(name, measured)
