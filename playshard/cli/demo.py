"""The first command that a new user runs."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from playshard.cli.build import print_built

app = typer.Typer()


@app.command()
def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the results go.")
    ] = Path("playshard-demo"),
) -> None:
    """Turn the racing footage that ships with playshard into datasets and a report."""
    from playshard.report.demo import demo

    made = demo(output)
    print_built(made.built, made.dataset)
    program = ["playshard"] if shutil.which("playshard") else [sys.executable, "-m", "playshard"]
    recordings = output / "recordings"
    suggestions = [
        ["info", made.dataset],
        ["labels", made.recordings[0]],
        ["build", recordings, "-o", output / "aalborg", "--map", "aalborg", "--fps", "10"],
        ["report", made.dataset, "-o", output / "dataset.html"],
    ]
    print(f"\nDataset: {made.dataset}\nDuel:    {made.duel}\nPicture: {made.sheet}\n\nTry next:")
    for words in suggestions:
        print(f"  {shlex.join([*program, *map(str, words)])}")
    print(f"\nOpen the report in a browser:\n  {made.report.resolve().as_uri()}")
