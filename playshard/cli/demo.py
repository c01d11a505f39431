"""The first command that a new user runs."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import playshard
from playshard.cli.build import print_built

app = typer.Typer()


@app.command()
def demo(
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="DIR", help="Where the results go.")
    ] = "playshard-demo",
) -> None:
    """Turn the racing footage that ships with playshard into datasets and a report."""
    made, folder = playshard.demo(output), Path(output)
    print_built(made.built, made.dataset)
    program = ["playshard"] if shutil.which("playshard") else [sys.executable, "-m", "playshard"]
    recordings = folder / "recordings"
    suggestions = [
        ["info", made.dataset],
        ["labels", made.recordings[0]],
        ["build", recordings, "-o", folder / "aalborg", "--map", "aalborg", "--fps", "10"],
        ["report", made.dataset, "-o", folder / "dataset.html"],
    ]
    print(f"\nDataset: {made.dataset}\nDuel:    {made.duel}\nPicture: {made.sheet}\n\nTry next:")
    for words in suggestions:
        print(f"  {command_line([*program, *map(str, words)], os.name == 'nt')}")
    print(f"\nOpen the report in a browser:\n  {made.report.resolve().as_uri()}")


def command_line(words: Sequence[str], windows: bool) -> str:
    """For a POSIX shell, or in the one form that both cmd.exe and PowerShell take."""
    if not windows:
        return shlex.join(words)

    def quoted(word: str) -> str:
        return word if re.fullmatch(r"[\w.:/\\-]*", word) else f'"{word}"'

    # PowerShell takes a line that begins with a quote for text, so the drive stays outside.
    program = "\\".join(map(quoted, words[0].split("\\")))
    return " ".join([program, *map(quoted, words[1:])])
