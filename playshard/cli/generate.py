"""The command that lets bots play."""

from typing import Annotated, Literal, cast

import typer
from typer import Argument, Option

import playshard
from playshard.cli import common

app = typer.Typer()


@app.command()
def generate(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="vizdoom:SCENARIO, gym:ENV_ID or script:FILE.py.")
    ],
    output: common.Recordings,
    episodes: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop at N episodes. Default: 1.")
    ] = None,
    frames: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop at N frames in all.")
    ] = None,
    hours: Annotated[float | None, Option(metavar="H", help="Stop at H hours of play.")] = None,
    episode_frames: Annotated[
        int | None, Option(min=1, metavar="N", help="End an episode after N frames.")
    ] = None,
    policy: Annotated[
        str | None,
        Option(metavar="NAME", help="random (default), explorer or module:function."),
    ] = None,
    players: Annotated[
        int | None, Option(min=1, max=2, metavar="N", help="2 plays a ViZDoom match.")
    ] = None,
    maps: Annotated[
        list[str] | None,
        Option(
            "--map",
            metavar="NAME",
            help="ViZDoom: maps to play in turn, or all. Repeatable. Other sources: the map tag.",
        ),
    ] = None,
    size: Annotated[
        str | None,
        Option(metavar="WxH", help="The size of ViZDoom's picture, or of a script's display."),
    ] = None,
    repeat: Annotated[
        int | None,
        Option(min=1, max=35, metavar="N", help="ViZDoom: game ticks in each frame. Default: 1."),
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed gives the same episodes.")] = 0,
    workers: common.Workers = None,
    executor: common.Executor = "local",
    ray_address: common.RayAddress = None,
    game: common.Game = None,
    player: common.PlayerName = None,
) -> None:
    """Let bots play an engine, a Gymnasium environment or any game's window, and record it."""
    common.finish(
        playshard.generate(
            source,
            output,
            episodes=episodes,
            frames=frames,
            hours=hours,
            episode_frames=episode_frames,
            policy=policy,
            players=cast(Literal[1, 2] | None, players),
            maps=maps,
            size=size,
            repeat=repeat,
            seed=seed,
            game=game,
            player=player,
            workers=workers,
            executor=executor,
            ray_address=ray_address,
            on_made=common.print_path,
        )
    )
