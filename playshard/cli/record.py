"""The commands for recording live play."""

from typing import Annotated, Literal

import typer
from typer import Option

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
    keys: Annotated[str | None, Option(metavar="W,A,S,D", help="Log only these keys.")] = None,
    mouse: Annotated[bool, Option("--mouse", help="Log mouse buttons and raw motion.")] = False,
    pad_backend: PadBackend = "sdl",
    hud: HudProfile = None,
    gauges: common.Gauges = None,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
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
        print(delay)
    common.finish(result)


@app.command()
def devices(pad_backend: PadBackend = "sdl") -> None:
    """List gamepads, monitors and windows."""
    result = playshard.devices(pad_backend=pad_backend)
    if not any(device.kind == "pad" for device in result.devices):
        print(f"{'pad':<12}none")
    for kind, detail, name in result.devices:
        # A title is another program's text, and must not steer the terminal.
        shown = "".join(char if char.isprintable() else " " for char in name)
        print(f"{kind:<12}{detail:<24}{shown}".rstrip())
    common.finish(result)
