"""The commands for recording live play."""

import math
import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from playshard.cli import common
from playshard.errors import PlayshardError, UsageError
from playshard.places import locate

if TYPE_CHECKING:
    from playshard.schemas.geometry import Box

app = typer.Typer()

# Slower than this, the frames that a crash takes would span more than a second.
MIN_FPS, MAX_FPS = 5, 240


class Pads(StrEnum):
    sdl = "sdl"
    inputs = "inputs"


PadBackend = Annotated[Pads, Option(help="The library that reads gamepads.")]
HudProfile = Annotated[
    str | None, Option("--hud", metavar="PROFILE", help="A shipped profile's name, or a TOML file.")
]


@app.command()
def record(
    output: common.Recordings,
    monitor: Annotated[int | None, Option(metavar="N", help="Default: monitor 1.")] = None,
    region: Annotated[str | None, Option(metavar="X,Y,W,H", help="Part of the screen.")] = None,
    window: Annotated[
        str | None, Option(metavar="TITLE", help="One window, only while it is in front.")
    ] = None,
    fps: Annotated[float, Option(metavar="F", help="Frames a second.")] = 30,
    seconds: Annotated[float | None, Option(metavar="S", help="Default: until stopped.")] = None,
    keys: Annotated[str | None, Option(metavar="W,A,S,D", help="Log only these keys.")] = None,
    mouse: Annotated[bool, Option("--mouse", help="Log mouse buttons and raw motion.")] = False,
    pad_backend: PadBackend = Pads.sdl,
    hud: HudProfile = None,
    game: common.Game = None,
    map_name: common.Map = None,
    player: common.PlayerName = None,
) -> None:
    """Record the screen with gamepads, and with keys and mouse on request."""
    from playshard.capture.record.run import Request, record
    from playshard.capture.record.upload import by_way_of_disk
    from playshard.schemas.keys import check_keys

    if not MIN_FPS <= fps <= MAX_FPS:
        raise UsageError(f"--fps {fps:g}", "out of range", f"Give {MIN_FPS} to {MAX_FPS}.")
    if seconds is not None and not 0 < seconds < math.inf:
        raise UsageError(f"--seconds {seconds:g}", "not a duration", "Give a number above 0.")
    profile = None
    if hud:
        from playshard.extract.hud.profiles import load_profile
        from playshard.extract.timing.latency import attach_hud

        profile = load_profile(hud)
    request = Request(
        target=_target(monitor, region, window),
        fps=fps,
        seconds=seconds,
        keys=check_keys(common.parse_names(keys)),
        mouse=mouse,
        pad_backend=pad_backend.value,
        tags=common.tags(game or (profile.game if profile else None), map_name, player),
    )

    def outcomes(root: Path) -> Iterator[Path | PlayshardError]:
        for outcome in record(root, request):
            yield outcome
            if profile and isinstance(outcome, Path):
                attach_hud(outcome, profile)

    common.print_recordings(by_way_of_disk(outcomes, output))


def _target(monitor: int | None, region: str | None, window: str | None) -> "int | Box | str":
    from playshard.schemas.geometry import Box

    if sum(choice is not None for choice in (monitor, region, window)) > 1:
        raise UsageError("--monitor, --region, --window", "more than one is given", "Choose one.")
    if window is not None:
        if not window.strip():
            raise UsageError("--window", "the title is empty", "playshard devices lists them.")
        return window
    if region is None:
        return 1 if monitor is None else monitor
    numbers = re.fullmatch(r"(-?\d+),(-?\d+),(\d+),(\d+)", region.replace(" ", ""))
    if not numbers or min((box := Box(*map(int, numbers.groups())))[2:]) < 2:
        remedy = "Write it as in 0,0,1280,720, with sides of 2 pixels or more."
        raise UsageError(f"--region {region}", "not a region", remedy)
    return box


@app.command()
def latency(
    recording: Annotated[
        Path, Argument(parser=locate, metavar="RECORDING", help="A recording, or a folder of them.")
    ],
    hud: HudProfile = None,
) -> None:
    """Measure the delay from input to screen, and store it for alignment."""
    from playshard.extract.hud.profiles import load_profile
    from playshard.extract.timing.latency import store_delays
    from playshard.recordings.search import find_recordings

    profile, failures = load_profile(hud) if hud else None, []
    for path in find_recordings([recording]):
        for outcome in store_delays(path, profile):
            if isinstance(outcome, PlayshardError):
                failures.append(outcome)
            else:
                print(outcome, flush=True)
    common.list_failures(failures)
    if failures:
        raise typer.Exit(1)


@app.command()
def devices(pad_backend: PadBackend = Pads.sdl) -> None:
    """List gamepads, monitors and windows."""
    from playshard.capture.record.devices import device_lines

    for line in device_lines(pad_backend.value):
        print(line)
