"""The options that several commands share, and the printing of messages and failures."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from playshard.results import Result

Recordings = Annotated[
    str,
    typer.Option("--output", "-o", metavar="RECORDINGS", help="The folder or bucket to write to."),
]
RecordingPaths = Annotated[
    list[str],
    typer.Argument(metavar="RECORDINGS", help="Recordings, or folders of them."),
]
DataPath = Annotated[
    str, typer.Argument(metavar="PATH", help="A dataset, a recording or a folder of them.")
]
Game = Annotated[str | None, typer.Option(metavar="NAME", help="The game.")]
Map = Annotated[str | None, typer.Option("--map", metavar="NAME", help="The map or track.")]
PlayerName = Annotated[
    str | None,
    typer.Option("--player", metavar="NAME", help="The player. Datasets hold only a pseudonym."),
]
FurtherNames = Annotated[
    list[str] | None,
    typer.Option("--player", metavar="NAME", help="A further name to look for. Repeatable."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Worker processes. Default: one per core.")
]
Executor = Annotated[
    Literal["local", "ray"], typer.Option(help="Run jobs in local processes or on Ray.")
]
RayAddress = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="A Ray cluster. Default: a local Ray.")
]
ObsPort = Annotated[
    int | None, typer.Option(metavar="N", help="The port of OBS's WebSocket server. Default: 4455.")
]
Gauges = Annotated[
    list[str] | None,
    typer.Option(
        "--gauge", metavar="MODULE:CLASS", help="A kind of gauge of your own. Repeatable."
    ),
]


LOG_PANEL = "Reading a log"

LogRename = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW", help="Rename a column. Repeatable.", rich_help_panel=LOG_PANEL),
]
LogScale = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=LOW:HIGH",
        help="A column's full range. Repeatable.",
        rich_help_panel=LOG_PANEL,
    ),
]
LogOffset = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Added to the log's times.", rich_help_panel=LOG_PANEL),
]
LogTimeUnit = Annotated[
    Literal["s", "ms", "us", "ns"] | None,
    typer.Option(help="The unit of the time column. Default: s.", rich_help_panel=LOG_PANEL),
]


def say(message: str) -> None:
    """Print a message to standard error, so that standard output can be piped."""
    from playshard.progress import console

    console.print(message, soft_wrap=True)


def print_path(path: Path) -> None:
    print(path, flush=True)


def finish(result: Result) -> None:
    """Print a result's failures, and exit with the highest of their statuses if it has any."""
    for failure in result.failures:
        say(f"Error: {failure}")
    if result.failures:
        raise typer.Exit(max(failure.exit_status for failure in result.failures))
