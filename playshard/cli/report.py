"""Looking at the data before training on it."""

from pathlib import Path
from typing import Annotated

import typer

from playshard.cli.common import fail_on

app = typer.Typer()


@app.command()
def report(
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A dataset, a recording or a folder of them.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="REPORT.html", help="The page to write.")
    ] = Path("report.html"),
    compare: Annotated[
        str | None,
        typer.Option(metavar="OTHER", help="Measure how far another set's actions are from these."),
    ] = None,
) -> None:
    """Write one HTML page that plays clips with their actions and checks their alignment."""
    from playshard.progress import say
    from playshard.report.report import report

    made = report(path, output, compare)
    say(f"Alignment: {made.alignment.verdict}. {made.alignment.why}")
    if made.private:
        say("This report is private: it shows recordings, with any names on screen.")
    print(output)
    fail_on(made.failures)
