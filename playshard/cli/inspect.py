"""The commands that print what is stored."""

import csv
import json
import sys
from typing import Annotated

import typer
from typer import Argument, Option

import playshard

app = typer.Typer()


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
        print(f"{name.replace('_', ' '):<12}{_as_text(value)}")


def _as_text(value: object) -> str:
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
        for frame, time, *values in zip(*batch.to_pydict().values(), strict=True):
            cells = ("" if value is None else f"{value:.8g}" for value in values)
            output.writerow([frame, f"{time:.6f}", *cells])
