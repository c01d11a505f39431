"""Looking at the data before training on it."""

from typing import TYPE_CHECKING, Annotated

import typer

import playshard
from playshard.cli import common

if TYPE_CHECKING:
    from playshard.review.report.alignment import Alignment

app = typer.Typer()


@app.command()
def report(
    path: common.DataPath,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="REPORT.html", help="The page to write.")
    ] = "report.html",
    compare: Annotated[
        str | None,
        typer.Option(metavar="OTHER", help="Say which channels differ from another set's."),
    ] = None,
    check_all: Annotated[
        bool, typer.Option("--check-all", help="Check every recording's alignment, not a sample's.")
    ] = False,
    workers: common.Workers = None,
) -> None:
    """Write one HTML page that plays clips with their actions and checks their alignment."""
    made = playshard.write_report(
        path, output, compare=compare, check_all=check_all, workers=workers
    )
    _say_alignment(made.alignment)
    if comparison := made.comparison:
        common.say(f"Against {compare}: {comparison.verdict}.")
        for line in (*comparison.differing, *comparison.notes):
            common.say(f"  {line}")
    if made.private:
        common.say("This report is private: it shows recordings, with any names on screen.")
    print(output)
    common.finish(made)


def _say_alignment(alignment: "Alignment") -> None:
    """It names the recordings that keep the whole from being aligned. The page has the others."""
    common.say(f"Alignment: {alignment.verdict}. {alignment.why}")
    if alignment.total > len(alignment.recordings) + len(alignment.failures):
        common.say("--check-all checks them all.")
    for verdict in alignment.recordings:
        if verdict.commands or (verdict.doubtful and alignment.aligned is None):
            common.say(f"  {verdict}")
