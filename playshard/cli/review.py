"""The commands that show what is stored: report, view, info and labels."""

import csv
import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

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
    """Print the verdict on the whole, and name the recordings that need attention."""
    common.say(f"Alignment: {alignment.verdict}. {alignment.why}")
    if alignment.total > len(alignment.recordings) + len(alignment.failures):
        common.say("--check-all checks them all.")
    for verdict in alignment.recordings:
        if verdict.commands or (verdict.doubtful and alignment.aligned is None):
            common.say(f"  {verdict}")


@app.command()
def view(path: common.DataPath, port: common.Port = None) -> None:
    """Serve a page on this machine that lists, plays and excludes any clip."""
    common.serve_until_stopped(playshard.view(path, port=port))


@app.command()
def info(
    path: Annotated[
        str,
        Argument(metavar="PATH", help="A recording, a folder of them or a dataset."),
    ],
    find: Annotated[
        str | None, Option(metavar="CLIP_KEY", help="Find this clip's recording below PATH.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Describe a recording, a folder of recordings or a dataset."""
    facts = playshard.info(path, find=find)
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        common.show(f"{name.replace('_', ' '):<12}{_as_text(value)}".replace("\n", r"\n"))


def _as_text(value: object) -> str:
    """Format one value of `playshard.info` as a line for people to read."""
    if isinstance(value, dict):
        value = [f"{name} ({detail})" for name, detail in value.items()]
    if isinstance(value, list):
        return ", ".join(map(_as_text, value)) or "none"
    return "unknown" if value is None else str(value)


@app.command()
def labels(
    recording: Annotated[str, Argument(metavar="RECORDING", help="One recording's folder.")],
    view: Annotated[str, Option(metavar="p1", help="The view whose labels to print.")] = "p1",
) -> None:
    """Print each frame's channels and state values as CSV."""
    table = playshard.labels(recording, view=view)
    output = csv.writer(sys.stdout, lineterminator="\n")
    output.writerow(table.column_names)
    for batch in table.to_batches(max_chunksize=4096):
        for frame, seconds, *values in zip(*batch.to_pydict().values(), strict=True):
            cells = ("" if value is None else f"{value:.8g}" for value in values)
            output.writerow([frame, f"{seconds:.6f}", *cells])
