"""The command that takes in what other programs recorded."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from playshard.cli import common, logs

app = typer.Typer()

TAGS = "Game, map and player of many files"


@app.command("import")
def import_files(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATHS",
            help="Videos, ocap or OWL Control recordings, or folders.",
            readable=False,
        ),
    ],
    output: common.Recordings,
    actions: Annotated[
        Path | None,
        Option(metavar="LOG", help="CSV, Parquet or JSON Lines. Default: the video's namesake."),
    ] = None,
    channels: Annotated[
        str | None,
        Option(metavar="A,B:KIND", help="The columns that are actions; the others are state."),
    ] = None,
    keys: Annotated[
        str | None,
        Option(metavar="W,A,S,D", help="The keyboard keys to keep. Default: the movement keys."),
    ] = None,
    rename: logs.Rename = None,
    scale: logs.Scale = None,
    offset: logs.Offset = None,
    time_unit: logs.TimeUnit = None,
    shown: Annotated[
        bool,
        Option(
            "--shown",
            help="A row is what its frame shows, not the input given on seeing it.",
            rich_help_panel=logs.PANEL,
        ),
    ] = False,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
    table: Annotated[
        Path | None,
        Option(
            "--tags",
            metavar="TABLE",
            help="Columns file, game, map, player. Default: tags.csv beside the videos.",
            rich_help_panel=TAGS,
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        Option(
            metavar="PATTERN",
            help="The end of each path, as in '{game}/{map}/{player}_*'.",
            rich_help_panel=TAGS,
        ),
    ] = None,
    workers: common.Workers = None,
) -> None:
    """Make recordings of videos and logs that other programs recorded."""
    from playshard.capture.importers.run import import_paths
    from playshard.capture.importers.tagging import Tagger
    from playshard.schemas.keys import MOVEMENT_KEYS, check_keys
    from playshard.schemas.recording import Timing

    options = replace(
        logs.options(channels, rename, scale, offset, time_unit),
        keys=MOVEMENT_KEYS if keys is None else check_keys(common.parse_names(keys)),
        timing=Timing.SHOWN if shown else Timing.INPUT,
    )
    tagger = Tagger(common.tags(game, map_name, player), table, pattern)
    common.print_recordings(import_paths(paths, output, actions, options, tagger, workers))
