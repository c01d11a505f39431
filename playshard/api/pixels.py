"""The functions that work from pixels: extracting actions, syncing, naming maps and timing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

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
from playshard.errors import PlayshardError, UsageError, import_extra
from playshard.extract.hud.check import HudResult, check
from playshard.extract.hud.gauges.interface import Gauge
from playshard.extract.hud.learn.run import learn_to_file
from playshard.extract.hud.profiles import load_profile
from playshard.extract.hud.run import HudSettings, extract
from playshard.extract.labeller import choice
from playshard.extract.labeller.interface import Labeller
from playshard.extract.labeller.run import label_videos
from playshard.extract.labeller.scores import Score, table
from playshard.extract.maps.naming import name_maps
from playshard.extract.sync import join
from playshard.recordings.search import find_recordings
from playshard.results import Result, collect
from playshard.schemas.recording import Tags
from playshard.timing.latency import Measured, store_delays
from playshard.usercode import load_class
from playshard.vision.ocr import OcrName


@dataclass(frozen=True, kw_only=True)
class MapsResult(Result):
    """What `maps` found. A map that was not recognized is None."""

    maps: dict[Path, str | None]  # of each recording that had none given


@dataclass(frozen=True, kw_only=True)
class LatencyResult(Result):
    """What `latency` measured and stored."""

    delays: list[Measured]


@dataclass(frozen=True, kw_only=True)
class LabellerResult(Result):
    """How well a labeller that `labeller_train` made does on held-out recordings."""

    scores: list[Score]  # of each channel
    held_out: list[Path]  # the recordings that they were taken on

    @property
    def summary(self) -> str:
        return table(self.scores)


@command
def extract_actions(
    videos: Locations,
    output: Location,
    *,
    hud: Location | None = None,
    labeller: Extensions = None,
    gauges: Extensions = None,
    ocr: OcrName = "rapidocr",
    game: str | None = None,
    map: str | None = None,
    player: str | None = None,
    no_people: bool = False,
    workers: WorkerCount = None,
    executor: ExecutorName = "local",
    ray_address: str | None = None,
    on_made: OnMade = None,
) -> Result:
    """Find the actions in videos or recordings, by one of two ways.

    `hud` is a profile's name or file. `labeller` is a file that `labeller_train` wrote, or a
    `Labeller` of your own.
    """
    if (hud is None) == (labeller is None) or (gauges and hud is None):
        remedy = "Give either --hud PROFILE, with any --gauge, or --labeller MODEL."
        raise UsageError("extract", "it takes one way to find the actions", remedy)
    tags, inputs, root = Tags.given(game, map, player, no_people), paths(videos), one_path(output)
    if hud is not None:
        run = partial(extract, inputs, _hud_settings(hud, gauges, ocr))
    else:
        run = partial(label_videos, inputs, _labeller(labeller))
    with chosen_workers(workers, executor, ray_address) as pool:
        return collect(run(root, tags, pool), on_made)


@command
def labeller_train(
    recordings: Locations,
    output: Location,
    *,
    channels: Names = None,
    updates: Count = None,
    workers: WorkerCount = None,
) -> LabellerResult:
    """Learn one game's actions from recordings with true inputs, and write the model.

    A channel that the picture does not show is declined. That is a failure if it was named.
    """
    import_extra("torch", "torch")
    from playshard.extract.labeller.model_file import check_target
    from playshard.extract.labeller.train import train
    from playshard.shards.labeller_examples import gather_examples

    sources, file, asked = paths(recordings), one_path(output), names(channels)
    check_target(file)
    training_set, failures = gather_examples(sources, asked, workers)
    trained = train(training_set, file, updates, workers)
    failures += trained.failures
    declined = [score for score in trained.scores if score.declined]
    made = [file] if len(declined) < len(trained.scores) else []
    remedy = "Give more recordings in which it is used, or leave it out."
    failures += [
        PlayshardError(f"--channels {score.channel}", f"declined: {score.declined}", remedy)
        for score in (declined if asked else ())
    ]
    if not made:
        remedy = "Give more recordings, and check their alignment with playshard report."
        failures.append(PlayshardError(file, "not written: every channel was declined", remedy))
    return LabellerResult(
        made=made, failures=failures, scores=trained.scores, held_out=trained.held_out
    )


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
    """Load a HUD profile, with the user's own gauge classes."""
    own = [load_class(given, Gauge) for given in listed(gauges)]
    return HudSettings(load_profile(one_path(hud), own), ocr, own)


def _labeller(given: object) -> choice.Chosen:
    """Load a labeller from the user's code (an object, a class or `module:name`) or a file."""
    if isinstance(given, Labeller | type) or (isinstance(given, str) and choice.names_code(given)):
        return choice.from_code(given)
    return choice.from_file(one_path(given))
