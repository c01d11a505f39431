"""The commands that print what is stored."""

import csv
import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from playshard.places import locate

app = typer.Typer()


@app.command()
def info(
    path: Annotated[
        Path,
        Argument(parser=locate, metavar="PATH", help="A recording, a folder of them or a dataset."),
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Describe a recording, a folder of recordings or a dataset."""
    from playshard.report.info import describe

    facts = describe(path)
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        print(f"{name.replace('_', ' '):<12}{_as_text(value)}")


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name} ({detail})" for name, detail in value.items()]
    if isinstance(value, list):
        return ", ".join(map(_as_text, value)) or "none"
    return "unknown" if value is None else str(value)


@app.command()
def labels(
    recording: Annotated[
        Path, Argument(parser=locate, metavar="RECORDING", help="One recording's folder.")
    ],
    view: Annotated[str, Option(metavar="p1", help="Whose labels.")] = "p1",
) -> None:
    """Print each frame's channels and state values as CSV."""
    from playshard.recordings.folder import RecordingFolder
    from playshard.shards.align.labels import label_rows

    rows = label_rows(RecordingFolder.open(recording), view)
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
