"""The commands that set a recording's game, map, player or delay: maps and tag."""

import csv
import sys
from typing import Annotated

import typer

import playshard
from playshard.cli import common

app = typer.Typer()


@app.command()
def maps(recordings: common.RecordingPaths, workers: common.Workers = None) -> None:
    """Recognize the map of recordings that have none, from those that have one."""
    result = playshard.maps(recordings, workers=workers)
    table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    table.writerows([path, name or "unknown"] for path, name in result.maps.items())
    common.finish(result)


@app.command()
def tag(
    recordings: common.RecordingPaths,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
    delay: Annotated[
        str | None,
        typer.Option(
            metavar="SECONDS", help="The time from an input to the screen: 0.047 or 47ms."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="START-END|all|none",
            help="Seconds that no filter may leave out, as in 12.5-20. none undoes. Repeatable.",
        ),
    ] = None,
    no_people: Annotated[
        bool | None,
        typer.Option("--no-people/--people", help=f"{common.NO_PEOPLE} --people undoes."),
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Rename a channel or state value. Repeatable."),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind",
            metavar="NAME=KIND",
            help="Give one another kind, as in steer=axis. Repeatable.",
        ),
    ] = None,
    view: Annotated[
        str,
        typer.Option(metavar="p1", help="The view for --player, --delay, --keep and --no-people."),
    ] = "p1",
) -> None:
    """Set or correct the game, map, player or delay of recordings, or what they keep."""
    common.finish(
        playshard.tag(
            recordings,
            game=game,
            map=map_name,
            player=player,
            delay=delay,
            keep=keep,
            no_people=no_people,
            rename=rename,
            kinds=kinds,
            view=view,
            on_made=common.print_path,
        )
    )
