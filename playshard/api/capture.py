"""The functions that make recordings with logged inputs: by a person, by bots or by import."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from playshard.api.arguments import (
    Count,
    ExecutorName,
    Extensions,
    Location,
    Locations,
    Names,
    OnMade,
    WorkerCount,
    chosen_workers,
    command,
    listed,
    names,
    one_path,
    optional_path,
    paths,
)
from playshard.api.log_arguments import Renames, Scales, TimeUnit, log_options
from playshard.capture.bots import generate as bots
from playshard.capture.bots.sources import budget_of, open_sources
from playshard.capture.importers.interface import Importer
from playshard.capture.importers.run import import_paths
from playshard.capture.importers.tagging import Tagger
from playshard.capture.record import run as recorder
from playshard.capture.record.afterwards import study_recording
from playshard.capture.record.devices import DevicesResult, list_devices
from playshard.capture.record.obs.client import DEFAULT_PORT
from playshard.errors import PlayshardError
from playshard.extract.hud.gauges.interface import Gauge
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.run import HudSettings
from playshard.logs.layouts import load_layout
from playshard.logs.options import parse_pauses
from playshard.logs.sheet import column_name
from playshard.results import Result, collect
from playshard.schemas.keys import MOVEMENT_KEYS, check_keys
from playshard.schemas.recording import Tags, Timing
from playshard.usercode import load_class, load_object


@command
def record(
    output: Location,
    *,
    monitor: int | None = None,
    region: str | tuple[int, int, int, int] | None = None,
    window: str | None = None,
    obs: bool = False,
    obs_port: Annotated[int, Field(ge=1, le=65535)] | None = None,
    fps: float = 30,
    seconds: float | None = None,
    keys: Names = None,
    mouse: bool = False,
    pad_backend: Literal["sdl", "inputs"] = "sdl",
    hud: Location | None = None,
    gauges: Extensions = None,
    game: str | None = None,
    map: str | None = None,
    player: str | None = None,
    no_people: bool = False,
    on_made: OnMade = None,
) -> Result:
    """Record the screen with gamepads, and with keys and mouse on request.

    It returns after `seconds`, the stop hotkey or Ctrl-C. Call it on the main thread. With `obs`
    or `obs_port`, a running OBS captures the picture. PLAYSHARD_OBS_PASSWORD holds its password.
    """
    own = [load_class(given, Gauge) for given in listed(gauges)]
    profile = None if hud is None else load_profile(one_path(hud), own)
    if isinstance(region, tuple):
        region = ",".join(str(number) for number in region)
    request = recorder.Request(
        target=recorder.chosen_target(monitor, region, window),
        fps=fps,
        seconds=seconds,
        keys=check_keys(names(keys)),
        mouse=mouse,
        pad_backend=pad_backend,
        tags=Tags.given(game or (profile.game if profile else None), map, player, no_people),
        obs_port=obs_port or (DEFAULT_PORT if obs else None),
    )

    def record_into(root: Path) -> Iterator[Path | PlayshardError]:
        for outcome in recorder.record(root, request):
            yield outcome
            if isinstance(outcome, Path):
                yield from study_recording(
                    outcome, HudSettings(profile, gauges=own) if profile else None
                )

    return collect(recorder.record_then_upload(record_into, one_path(output)), on_made)


@command
def devices(*, pad_backend: Literal["sdl", "inputs"] = "sdl") -> DevicesResult:
    """List gamepads, monitors, windows, and the keys that differ from a US keyboard."""
    return list_devices(pad_backend)


@command
def generate(
    source: str | Sequence[str],
    output: Location,
    *,
    episodes: Count = None,
    frames: Count = None,
    hours: float | None = None,
    episode_frames: Count = None,
    policy: str | None = None,
    players: Literal[1, 2] | None = None,
    maps: Names = None,
    size: str | None = None,
    repeat: Annotated[int, Field(ge=1, le=35)] | None = None,
    env_args: Mapping[str, Any] | Sequence[str] | None = None,
    info: Mapping[str, str] | Names = None,
    fps: float | None = None,
    seed: int = 0,
    game: str | None = None,
    player: str | None = None,
    no_people: bool = False,
    workers: WorkerCount = None,
    executor: ExecutorName = "local",
    ray_address: str | None = None,
    on_made: OnMade = None,
) -> Result:
    """Let bots play `vizdoom:SCENARIO`, `gym:ENV_ID` or `script:FILE.py`, and record it.

    Of several sources, each gets the whole budget. `env_args` go to `gymnasium.make`, and one
    named `ENV_ID:NAME` only to that environment. `info` names the entries to store as state.
    Episodes that `output` already holds are not played again, and are not in the result.
    """
    chosen, texts = names(maps), [source] if isinstance(source, str) else list(source)
    options = {
        "size": size,
        "repeat": repeat,
        "players": players,
        "policy": policy,
        "episode_frames": episode_frames,
        "env_arg": env_args or None,
        "info": (info if isinstance(info, Mapping) else names(info)) or None,
        "fps": fps,
    }
    opened = open_sources(texts, chosen, options)
    has_maps = any(text.startswith("vizdoom:") for text in texts)
    tags = Tags.given(game, chosen[0] if chosen and not has_maps else None, player, no_people)
    sources = [(one, budget_of(one, episodes, frames, hours)) for one in opened]
    with chosen_workers(workers, executor, ray_address) as pool:
        return collect(bots.generate(sources, one_path(output), seed, pool, tags), on_made)


@command
def import_recordings(
    inputs: Locations,
    output: Location,
    *,
    actions: Location | None = None,
    channels: Names = None,
    state: Names = None,
    keys: Names = None,
    rename: Renames = None,
    scale: Scales = None,
    offset: float | None = None,
    time_unit: TimeUnit = None,
    shown: bool = False,
    layout: Location | None = None,
    clock: str | None = None,
    rate: float | None = None,
    changes: bool = False,
    positions: Names = None,
    paused: Names = None,
    importers: Extensions = None,
    game: str | None = None,
    map: str | None = None,
    player: str | None = None,
    no_people: bool = False,
    tags: Location | None = None,
    pattern: str | None = None,
    workers: WorkerCount = None,
    on_made: OnMade = None,
) -> Result:
    """Make recordings of videos and logs that other programs recorded.

    `inputs` are files, or folders that are searched. `actions` is the log of a single video, or
    of the files into which one session was split.
    """
    options = replace(
        log_options(channels, rename, scale, offset, time_unit),
        state=names(state),
        keys=MOVEMENT_KEYS if keys is None else check_keys(names(keys)),
        timing=Timing.SHOWN if shown else Timing.INPUT,
        keys_given=keys is not None,
        layout=None if layout is None else load_layout(one_path(layout)),
        clock=clock,
        rate=rate,
        changes=changes,
        positions=tuple(column_name(name) for name in names(positions)),
        paused=parse_pauses(names(paused)),
    )
    own = [load_object(given, Importer) for given in listed(importers)]
    tagger = Tagger(Tags.given(game, map, player, no_people), optional_path(tags), pattern)
    log, root = optional_path(actions), one_path(output)
    return collect(import_paths(paths(inputs), root, log, options, tagger, workers, own), on_made)
