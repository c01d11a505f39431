"""Options and endings that several commands share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from playshard.errors import PlayshardError, UsageError
from playshard.places import locate

if TYPE_CHECKING:
    from playshard.executors.local import Workers as Crew
    from playshard.schemas.recording import Tags

Recordings = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="RECORDINGS", parser=locate, help="Folder or bucket."),
]
RecordingPaths = Annotated[
    list[Path],
    typer.Argument(parser=locate, metavar="RECORDINGS", help="Recordings, or folders of them."),
]
Game = Annotated[str | None, typer.Option(metavar="NAME", help="The game.")]
Map = Annotated[str | None, typer.Option("--map", metavar="NAME", help="The map or track.")]
PlayerName = Annotated[
    str | None,
    typer.Option("--player", metavar="NAME", help="The player. Datasets hold only a pseudonym."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes. Default: one per core.")
]
Executor = Annotated[Literal["local", "ray"], typer.Option(help="What runs the work.")]
RayAddress = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="A Ray cluster. Default: a local Ray.")
]


@contextmanager
def crew(workers: int | None, executor: str, address: str | None) -> Iterator["Crew"]:
    if executor == "ray" or address:
        from playshard.executors.ray import ray_crew

        with ray_crew(workers, address) as cluster:
            yield cluster
    else:
        yield workers


def tags(game: str | None, map_name: str | None, player: str | None) -> "Tags":
    from pydantic import ValidationError

    from playshard.schemas.recording import Tags
    from playshard.schemas.stored import field_errors

    try:
        return Tags(game=game, map=map_name, player=player)
    except ValidationError as error:
        remedy = "Give a name of 1 to 200 characters."
        raise UsageError("options", field_errors(error), remedy) from None


def parse_names(text: str | None) -> tuple[str, ...]:
    """The items of a list written with commas."""
    return tuple(name.strip() for name in (text or "").split(",") if name.strip())


def print_recordings(outcomes: Iterable[Path | PlayshardError]) -> None:
    """Print each recording's path as it is made, and the failures at the end."""
    failures = []
    try:
        for outcome in outcomes:
            if isinstance(outcome, PlayshardError):
                failures.append(outcome)
            else:
                print(outcome, flush=True)
    finally:
        list_failures(failures)
    if failures:
        raise typer.Exit(1)


def fail_on(failures: Sequence[PlayshardError]) -> None:
    list_failures(failures)
    if failures:
        raise typer.Exit(1)


def list_failures(failures: Sequence[PlayshardError]) -> None:
    from playshard.progress import say

    for failure in failures:
        say(f"Error: {failure}")
