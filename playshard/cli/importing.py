"""The command that takes in what other programs recorded."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from playshard.cli import common

app = typer.Typer()

LOG, TAGS = "Reading the log", "Game, map and player of many files"


class TimeUnit(StrEnum):
    s = "s"
    ms = "ms"
    us = "us"
    ns = "ns"


@app.command("import")
def import_files(
    paths: Annotated[
        list[Path],
        Argument(help="Videos, ocap or OWL Control recordings, or folders.", readable=False),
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
    rename: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Rename a column. Repeatable.", rich_help_panel=LOG),
    ] = None,
    scale: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=LOW:HIGH", help="A column's full range. Repeatable.", rich_help_panel=LOG
        ),
    ] = None,
    offset: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Added to the log's times.", rich_help_panel=LOG),
    ] = None,
    time_unit: Annotated[
        TimeUnit | None, Option(help="Of the time column. Default: s.", rich_help_panel=LOG)
    ] = None,
    shown: Annotated[
        bool,
        Option(
            "--shown",
            help="A row is what its frame shows, not the input given on seeing it.",
            rich_help_panel=LOG,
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
        Option(help="The end of each path, as in '{game}/{map}/{player}_*'.", rich_help_panel=TAGS),
    ] = None,
    workers: common.Workers = None,
) -> None:
    """Make recordings of videos and logs that other programs recorded."""
    from playshard.capture.importers.run import import_paths
    from playshard.capture.importers.tagging import Tagger
    from playshard.schemas.keys import MOVEMENT_KEYS, check_keys
    from playshard.schemas.log_options import LogOptions, parse_renames, parse_scales
    from playshard.schemas.recording import Timing

    options = LogOptions(
        channels=common.parse_names(channels),
        keys=MOVEMENT_KEYS if keys is None else check_keys(common.parse_names(keys)),
        rename=parse_renames(common.parse_names(",".join(rename or ()))),
        scale=parse_scales(common.parse_names(",".join(scale or ()))),
        offset=offset,
        time_unit=time_unit and time_unit.value,
        timing=Timing.SHOWN if shown else Timing.INPUT,
    )
    tagger = Tagger(common.tags(game, map_name, player), table, pattern)
    common.print_recordings(import_paths(paths, output, actions, options, tagger, workers))
