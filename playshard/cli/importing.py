"""The `import` command, which makes recordings of what other programs recorded."""

from typing import Annotated

import typer
from typer import Argument, Option

import playshard
from playshard.cli import common

app = typer.Typer()

TAGS = "Game, map and player of many files"


@app.command("import")
def import_files(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATHS",
            help="Videos, picture folders, ocap, OWL Control, VPT, MineRL, NitroGen, LeRobot.",
        ),
    ],
    output: common.Recordings,
    actions: Annotated[
        str | None,
        Option(metavar="LOG", help="CSV, Parquet or JSON Lines. Default: race.csv for race.mp4."),
    ] = None,
    channels: Annotated[
        str | None,
        Option(metavar="A,B:KIND", help="The columns that are actions. Default: all."),
    ] = None,
    state: Annotated[
        str | None,
        Option(metavar="C,D", help="The columns that are state values. No other is stored."),
    ] = None,
    keys: Annotated[
        str | None,
        Option(metavar="W,A,S,D", help="The keys to keep. Default: those for moving and of play."),
    ] = None,
    rename: common.LogRename = None,
    scale: common.LogScale = None,
    offset: common.LogOffset = None,
    time_unit: common.LogTimeUnit = None,
    shown: Annotated[
        bool,
        Option(
            "--shown",
            help="A row is what its frame shows, not the input given on seeing it.",
            rich_help_panel=common.LOG_PANEL,
        ),
    ] = False,
    layout: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A TOML file that says which column is which channel.",
            rich_help_panel=common.LOG_PANEL,
        ),
    ] = None,
    clock: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column with each row's time, or 'row' for one row a frame.",
            rich_help_panel=common.LOG_PANEL,
        ),
    ] = None,
    rate: Annotated[
        float | None,
        Option(
            metavar="HZ",
            help="Rows a second, or the rate at which a frame column counts.",
            rich_help_panel=common.LOG_PANEL,
        ),
    ] = None,
    changes: Annotated[
        bool,
        Option(
            "--changes",
            help="The log has rows only for changes, so values hold through its gaps.",
            rich_help_panel=common.LOG_PANEL,
        ),
    ] = False,
    positions: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Columns that hold a pointer's position. Its movement is stored.",
            rich_help_panel=common.LOG_PANEL,
        ),
    ] = None,
    paused: Annotated[
        str | None,
        Option(
            metavar="SECOND:LENGTH,...",
            help="Where the video was paused while the log ran on, and for how many seconds.",
            rich_help_panel=common.LOG_PANEL,
        ),
    ] = None,
    importers: Annotated[
        list[str] | None,
        Option("--importer", metavar="MODULE:NAME", help="An importer of your own. Repeatable."),
    ] = None,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
    no_people: common.NoPeople = False,
    table: Annotated[
        str | None,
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
            help="Read tags from each path, as in '{game}/{map}/{player}_*'.",
            rich_help_panel=TAGS,
        ),
    ] = None,
    workers: common.Workers = None,
) -> None:
    """Make recordings of videos and logs that other programs recorded."""
    common.finish(
        playshard.import_recordings(
            paths,
            output,
            actions=actions,
            channels=channels,
            state=state,
            keys=keys,
            rename=rename,
            scale=scale,
            offset=offset,
            time_unit=time_unit,
            shown=shown,
            layout=layout,
            clock=clock,
            rate=rate,
            changes=changes,
            positions=positions,
            paused=paused,
            importers=importers,
            game=game,
            map=map_name,
            player=player,
            no_people=no_people,
            tags=table,
            pattern=pattern,
            workers=workers,
            on_made=common.print_path,
        )
    )
