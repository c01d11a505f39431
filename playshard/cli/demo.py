"""The `demo` command, which is the first that a new user runs."""

import shutil
import sys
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
    from playshard.review.shell import command_line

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
        print(f"  {command_line([*program, *words])}")
    print(f"\nReview every clip:\n  {command_line([*program, 'view', made.dataset])}")
    print(f"\nOpen the report in a browser:\n  {made.report.resolve().as_uri()}")
