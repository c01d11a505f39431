"""Options and endings that several commands share."""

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


def say(message: str) -> None:
    """To standard error, so that standard output can be piped."""
    from playshard.progress import console

    console.print(message, soft_wrap=True)


def print_path(path: Path) -> None:
    print(path, flush=True)


def finish(result: Result) -> None:
    for failure in result.failures:
        say(f"Error: {failure}")
    if result.failures:
        raise typer.Exit(max(failure.exit_status for failure in result.failures))
