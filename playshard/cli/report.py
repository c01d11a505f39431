"""Looking at the data before training on it."""

from typing import Annotated

import typer

import playshard
from playshard.cli import common

app = typer.Typer()


@app.command()
def report(
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A dataset, a recording or a folder of them.")
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="REPORT.html", help="The page to write.")
    ] = "report.html",
    compare: Annotated[
        str | None,
        typer.Option(metavar="OTHER", help="Measure how far another set's actions are from these."),
    ] = None,
) -> None:
    """Write one HTML page that plays clips with their actions and checks their alignment."""
    made = playshard.write_report(path, output, compare=compare)
    common.say(f"Alignment: {made.alignment.verdict}. {made.alignment.why}")
    if made.private:
        common.say("This report is private: it shows recordings, with any names on screen.")
    print(output)
    common.finish(made)
