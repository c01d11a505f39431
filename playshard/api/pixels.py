"""The commands that read pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from playshard.api.arguments import (
    ExecutorName,
    Extensions,
    Location,
    Locations,
    Names,
    OnMade,
    Renames,
    Scales,
    TimeUnit,
    WorkerCount,
    chosen_workers,
    command,
    listed,
    log_options,
    one_path,
    optional_path,
    paths,
)
from playshard.errors import PlayshardError
from playshard.extract.hud.check import HudResult, check
from playshard.extract.hud.gauges.interface import Gauge
from playshard.extract.hud.learn.study import learn_to_file
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.run import HudSettings, extract
from playshard.extract.maps.naming import name_maps
from playshard.extract.ocr import OcrName
from playshard.extract.sync import join
from playshard.extract.timing.latency import Measured, store_delays
from playshard.recordings.search import find_recordings
from playshard.results import Result, collect
from playshard.schemas.recording import Tags
from playshard.usercode import load_class


@dataclass(frozen=True, kw_only=True)
class MapsResult(Result):
    maps: dict[Path, str | None]  # of each recording that had none given


@dataclass(frozen=True, kw_only=True)
class LatencyResult(Result):
    delays: list[Measured]


@command
def extract_actions(
    videos: Locations,
    output: Location,
    *,
    hud: Location,
    gauges: Extensions = None,
    ocr: OcrName = "rapidocr",
    game: str | None = None,
    map: str | None = None,
    player: str | None = None,
    workers: WorkerCount = None,
    executor: ExecutorName = "local",
    ray_address: str | None = None,
    on_made: OnMade = None,
) -> Result:
    """Read the actions off the HUD of videos or recordings. `hud` is a profile's name or file."""
    tags, settings = Tags.given(game, map, player), _hud_settings(hud, gauges, ocr)
    with chosen_workers(workers, executor, ray_address) as pool:
        return collect(extract(paths(videos), settings, one_path(output), tags, pool), on_made)


@command
def hud_learn(
    video: Location,
    output: Location,
    *,
    actions: Location,
    channels: Names = None,
    game: str | None = None,
    rename: Renames = None,
    scale: Scales = None,
    offset: float | None = None,
    time_unit: TimeUnit = None,
) -> HudResult:
    """Find the gauges that follow a log of inputs, and write a profile.

    Each channel that no gauge follows is a failure.
    """
    options, file = log_options(channels, rename, scale, offset, time_unit), one_path(output)
    game = Tags.given(game, None, None).game
    learned = learn_to_file(one_path(video), one_path(actions), options, game, file)
    return HudResult(made=[file], failures=learned.missing, summary=learned.summary)


@command
def hud_check(
    video: Location,
    output: Location,
    *,
    hud: Location,
    gauges: Extensions = None,
    save: Location | None = None,
    ocr: OcrName = "rapidocr",
) -> HudResult:
    """Draw a PNG of sample frames with every box and its reading, and the readings over time.

    `save` is where to write the profile with this video's marks and glyphs.
    """
    settings = _hud_settings(hud, gauges, ocr)
    return check(one_path(video), settings, one_path(output), optional_path(save))


@command
def sync(
    recordings: Locations, output: Location, *, offsets: float | Sequence[float] | None = None
) -> Result:
    """Join several players' recordings of one match into one with a view for each.

    `offsets` says how many seconds after the first recording each further one began.
    """
    return Result(made=[join.sync(paths(recordings), one_path(output), listed(offsets))])


@command
def maps(recordings: Locations, *, workers: WorkerCount = None) -> MapsResult:
    """Name the map of unlabelled recordings, after those that have a label."""
    outcomes = list(name_maps(paths(recordings), workers))
    named = {one.path: one.map for one in outcomes if not isinstance(one, PlayshardError)}
    failures = [one for one in outcomes if isinstance(one, PlayshardError)]
    return MapsResult(made=list(named), failures=failures, maps=named)


@command
def latency(recordings: Locations, *, hud: Location | None = None) -> LatencyResult:
    """Measure the delay from input to screen, and store it for alignment."""
    profile = None if hud is None else load_profile(one_path(hud))
    found = find_recordings(paths(recordings))
    outcomes = [one for path in found for one in store_delays(path, profile)]
    delays = [one for one in outcomes if not isinstance(one, PlayshardError)]
    failures = [one for one in outcomes if isinstance(one, PlayshardError)]
    made = list(dict.fromkeys(delay.path for delay in delays))
    return LatencyResult(made=made, failures=failures, delays=delays)


def _hud_settings(hud: Location, gauges: Extensions, ocr: OcrName) -> HudSettings:
    own = [load_class(given, Gauge) for given in listed(gauges)]
    return HudSettings(load_profile(one_path(hud), own), ocr, own)
