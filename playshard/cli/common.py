"""The options that several commands share, and the printing of messages and failures."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from playshard.results import Result

if TYPE_CHECKING:
    from playshard.review.view.server import Viewer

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
NO_PEOPLE = "No name or face is on screen, so nothing is painted."
NoPeople = Annotated[bool, typer.Option("--no-people", help=NO_PEOPLE)]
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
Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="N", help="The port to listen on. Default: a free one."),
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
    from playshard.progress import console, printable

    console.print(printable(message), soft_wrap=True)


def show(result: object) -> None:
    """Print a result for people to standard output. Unlike a path, it need not stay exact."""
    from playshard.progress import printable

    print(printable(str(result)))


def print_path(path: Path) -> None:
    print(path, flush=True)


def serve_until_stopped(viewer: "Viewer") -> None:
    """Print a viewer's address, and close it at Ctrl-C or when the process is told to end."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Under nohup, a closed terminal is meant to change nothing.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _stop_without_terminal)
    with suppress(KeyboardInterrupt), viewer:
        if viewer.private:
            say("This page is private: it shows recordings, with any names on screen.")
        say("Open this address in a browser. Ctrl-C stops the viewer.")
        print(viewer.url, flush=True)
        while True:
            time.sleep(3600)  # On Windows, Ctrl-C ends a sleep and no other wait.


def _stop_without_terminal(number: int, _: object) -> None:
    """Stop as at Ctrl-C, once the terminal is gone and a message to it would raise."""
    signal.signal(number, signal.SIG_IGN)  # Both the shell and the system send it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    raise KeyboardInterrupt


def finish(result: Result) -> None:
    """Print a result's failures, and exit with the highest of their statuses if it has any."""
    for failure in result.failures:
        say(f"Error: {failure}")
    if result.failures:
        raise typer.Exit(max(failure.exit_status for failure in result.failures))
