"""The commands that say what a recording shows."""

import csv
import sys
from typing import Annotated

import typer

from playshard.cli import common
from playshard.errors import PlayshardError

app = typer.Typer()


@app.command()
def maps(recordings: common.RecordingPaths, workers: common.Workers = None) -> None:
    """Name the map of unlabelled recordings, after those that have a label."""
    from playshard.extract.maps.naming import name_maps

    failures, table = [], csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    for outcome in name_maps(recordings, workers):
        if isinstance(outcome, PlayshardError):
            failures.append(outcome)
        else:
            table.writerow([outcome.path, outcome.map or "unknown"])
    common.fail_on(failures)


@app.command()
def tag(
    recordings: common.RecordingPaths,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
    view: Annotated[str, typer.Option(metavar="p1", help="Whom --player names.")] = "p1",
) -> None:
    """Set or correct the game, map or player of recordings."""
    from playshard.recordings.tagging import retag

    common.print_recordings(retag(recordings, common.tags(game, map_name, player), view))
