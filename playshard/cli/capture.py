"""The commands that record people and bots: record, latency, devices, doctor and generate."""

from typing import Annotated, Literal, cast

import typer
from typer import Argument, Option

import playshard
from playshard.cli import common

app = typer.Typer()


PadBackend = Annotated[Literal["sdl", "inputs"], Option(help="The library that reads gamepads.")]
HudProfile = Annotated[
    str | None, Option("--hud", metavar="PROFILE", help="A shipped profile's name, or a TOML file.")
]


@app.command()
def record(
    output: common.Recordings,
    monitor: Annotated[
        int | None, Option(metavar="N", help="The monitor to record. Default: the primary.")
    ] = None,
    region: Annotated[str | None, Option(metavar="X,Y,W,H", help="Part of the screen.")] = None,
    window: Annotated[
        str | None, Option(metavar="TITLE", help="One window, only while it is in front.")
    ] = None,
    obs: Annotated[bool, Option("--obs", help="Let a running OBS capture the picture.")] = False,
    obs_port: common.ObsPort = None,
    fps: Annotated[float, Option(metavar="F", help="Frames a second.")] = 30,
    seconds: Annotated[
        float | None, Option(metavar="S", help="How long to record. Default: until stopped.")
    ] = None,
    keys: Annotated[
        str | None,
        Option(metavar="W,A,S,D", help="Log only these keys, named as on a US keyboard."),
    ] = None,
    mouse: Annotated[
        bool, Option("--mouse", help="Log mouse buttons, raw motion and the pointer.")
    ] = False,
    pad_backend: PadBackend = "sdl",
    hud: HudProfile = None,
    gauges: common.Gauges = None,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
    no_people: common.NoPeople = False,
) -> None:
    """Record the screen with gamepads, and with keys and mouse on request."""
    common.finish(
        playshard.record(
            output,
            monitor=monitor,
            region=region,
            window=window,
            obs=obs,
            obs_port=obs_port,
            fps=fps,
            seconds=seconds,
            keys=keys,
            mouse=mouse,
            pad_backend=pad_backend,
            hud=hud,
            gauges=gauges,
            game=game,
            map=map_name,
            player=player,
            no_people=no_people,
            on_made=common.print_path,
        )
    )


@app.command()
def latency(
    recordings: common.RecordingPaths,
    hud: HudProfile = None,
) -> None:
    """Measure the delay from input to screen, and store it for alignment."""
    result = playshard.latency(recordings, hud=hud)
    for delay in result.delays:
        common.show(delay)
    common.finish(result)


@app.command()
def devices(pad_backend: PadBackend = "sdl") -> None:
    """List gamepads, monitors, windows, and the keys that differ from a US keyboard."""
    result = playshard.devices(pad_backend=pad_backend)
    if not any(device.kind == "pad" for device in result.devices):
        print(f"{'pad':<12}none")
    for kind, detail, name in result.devices:
        common.show(f"{kind:<12}{detail:<24}{' '.join(name.split())}".rstrip())
    common.finish(result)


@app.command()
def doctor(obs_port: common.ObsPort = None) -> None:
    """Check whether this machine can record. The output is safe to paste into a bug report."""
    print(f"playshard {playshard.__version__}", flush=True)
    result = playshard.doctor(obs_port=obs_port)
    common.show(result)
    if not result.ok:
        raise typer.Exit(1)


@app.command()
def generate(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="vizdoom:SCENARIO, gym:ENV_ID or script:FILE.py. Each gets the whole budget.",
        ),
    ],
    output: common.Recordings,
    episodes: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop at N episodes. Default: 1.")
    ] = None,
    frames: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop at N steps in all.")
    ] = None,
    hours: Annotated[float | None, Option(metavar="H", help="Stop at H hours of play.")] = None,
    episode_frames: Annotated[
        int | None, Option(min=1, metavar="N", help="End an episode after N steps.")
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
    env_args: Annotated[
        list[str] | None,
        Option(
            "--env-arg",
            metavar="[ENV_ID:]NAME=VALUE",
            help="Gymnasium: an argument for every environment, or for one. Repeatable.",
        ),
    ] = None,
    info: Annotated[
        str | None,
        Option(metavar="A,B:KIND", help="Gymnasium: entries of info to store, such as lives."),
    ] = None,
    fps: Annotated[
        float | None,
        Option(metavar="F", help="Gymnasium: steps in a second of play. Default: what it tells."),
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed gives the same episodes.")] = 0,
    workers: common.Workers = None,
    executor: common.Executor = "local",
    ray_address: common.RayAddress = None,
    game: common.Game = None,
    player: common.PlayerName = None,
    no_people: common.NoPeople = False,
) -> None:
    """Let bots play an engine, a Gymnasium environment or any game's window, and record it."""
    common.finish(
        playshard.generate(
            sources,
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
            env_args=env_args,
            info=info,
            fps=fps,
            seed=seed,
            game=game,
            player=player,
            no_people=no_people,
            workers=workers,
            executor=executor,
            ray_address=ray_address,
            on_made=common.print_path,
        )
    )
