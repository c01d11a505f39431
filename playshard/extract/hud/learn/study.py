"""Learning a profile from a video and a log of the inputs behind it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.arrays import Flags, Times
from playshard.errors import PlayshardError
from playshard.extract.hud.learn.bars import bars, lamps
from playshard.extract.hud.learn.examples import Examples
from playshard.extract.hud.learn.movers import movers
from playshard.extract.hud.learn.search import DELAYS, Place, find_places
from playshard.extract.hud.locate import complete_profile
from playshard.extract.hud.profiles import check_writable, write_profile
from playshard.logs.action_log import read_action_log
from playshard.logs.options import LogOptions
from playshard.media.assemble import open_whole
from playshard.media.patches import Cutter
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.timestamps import read_times
from playshard.progress import progress
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.gauges import AnyGauge, kind_of
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.profile import Profile
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND, Nanos

# Fewer frames cannot tell a gauge from chance. More than the most add time and nothing else.
MIN_FRAMES, MAX_FRAMES = 150, 3600
# A taller video gets a profile of half or a third of its size, which still serves it.
MAX_HEIGHT = 720
# The examples of one place: at most this many frames, and fewer where it is large.
EXAMPLE_FRAMES, EXAMPLE_PIXELS = 1500, 16_000_000
# Of this many equal parts of the video, every fourth is held out.
PARTS = 16
# Errors as shares of a blind guess's: good enough to look no further, and too poor to be a gauge.
GOOD, POOR = 0.12, 0.4

Propose = Callable[[Examples], Iterable[AnyGauge]]


@dataclass(frozen=True)
class Learned:
    profile: Profile
    delay: Nanos  # from a row of the log to the frame that shows it
    errors: dict[str, float]  # mean absolute, on the held-out parts
    missing: list[PlayshardError]

    @property
    def summary(self) -> str:
        lines = [
            f"{name}: {spec.gauge} at {list(spec.box)}, held-out error {self.errors[name]:.4f}"
            for name, spec in self.profile.channels.items()
        ]
        return "\n".join([*lines, f"Delay from log to screen: {self.delay / MILLISECOND:.0f} ms"])


@dataclass(frozen=True)
class _Footage:
    """One place on every few frames."""

    place: Place
    cutter: Cutter
    rows: slice


@dataclass(frozen=True)
class _Fit:
    footage: _Footage
    propose: Propose
    spec: AnyGauge  # in the place's own pixels
    share: float  # its error as a share of a blind guess's


def learn_to_file(
    video: Path, log: Path, options: LogOptions, game: str | None, output: Path
) -> Learned:
    check_writable(output)
    with open_whole(video, threads=0) as whole:
        learned = learn(whole, log, options, game)
    write_profile(output, learned.profile, f"Learned by playshard hud learn.\n{learned.summary}")
    return learned


def learn(video: Video, log_file: Path, options: LogOptions, game: str | None = None) -> Learned:
    times = read_times(video)
    actions = read_action_log(log_file, times, options)
    channels = [channel for channel in actions.channels if channel.kind is not Kind.DELTA]
    log = {channel.name: actions.log[channel.name] for channel in channels}
    times = times[
        np.any(
            [np.zeros(len(times), bool)] + [~np.isnan(s.at(times)) for s in log.values()], axis=0
        )
    ][:MAX_FRAMES]
    if len(times) < MIN_FRAMES:
        cause = f"it gives buttons, triggers or axes for only {len(times)} frames of {video.name}"
        raise PlayshardError(log_file, cause, "Give about a minute of play.")

    factor = -(-video.size.height // MAX_HEIGHT)
    size = Size(video.size.width // factor, video.size.height // factor)
    placement = Placement(
        scale_x=video.size.width / size.width, scale_y=video.size.height / size.height
    )
    study = _Study(times, np.arange(len(times)) * PARTS // len(times) % 4 != 2, log)
    places = find_places(_counted(video, times, "Searching"), times, log, study.training, size)
    footage = _cut_out(_counted(video, times, "Collecting"), len(times), places, placement)

    fits = {}
    with progress("Fitting gauges", len(channels), "channels") as advance:
        for channel in channels:
            if fit := study.best_fit(channel, footage.get(channel.name, [])):
                fits[channel] = fit
            advance(1)
    fits = {channel: fit for channel, fit in fits.items() if fit.share < 2 * POOR}
    delay = study.delay(fits)

    gauges, errors = {}, {}
    for channel, rough in fits.items():
        fit = study.fit(channel, rough.footage, delay, rough.propose) or rough
        held_out = study.examples(channel, fit.footage, delay, ~study.training)
        error = held_out.error(fit.spec) if len(held_out.values) else np.inf
        if error < POOR * study.blind_error(channel):
            gauges[channel.name], errors[channel.name] = _placed(fit, channel.kind, size), error
    missing = [_missing(c, log, video) for c in actions.channels if c.name not in gauges]
    if not gauges:
        names = ", ".join(channel.name for channel in actions.channels)
        remedy = "Check that the HUD shows them, and that the log is within half a second of it."
        raise PlayshardError(video.name, f"not on screen: {names}", remedy)
    profile = complete_profile(video, Profile(game=game, size=size, channels=gauges), placement)
    return Learned(profile, delay, errors, missing)


@dataclass(frozen=True)
class _Study:
    times: Times
    training: Flags
    log: Mapping[str, Series]

    def examples(self, channel: Channel, footage: _Footage, delay: Nanos, part: Flags) -> Examples:
        values = self.log[channel.name].at(self.times[footage.rows] - delay).astype(np.float32)
        everything = Examples(footage.cutter.take(), values, channel.kind)
        return everything.some(part[footage.rows] & ~np.isnan(values))

    def blind_error(self, channel: Channel) -> float:
        values = self.log[channel.name].at(self.times)
        return float(np.nanmean(np.abs(values - np.nanmedian(values))))

    def best_fit(self, channel: Channel, places: Sequence[_Footage]) -> _Fit | None:
        """Bars are tried in all places before the shapes that take longer to try."""
        best = None
        for propose in (lamps,) if channel.kind is Kind.BUTTON else (bars, movers):
            for footage in places:
                fit = self.fit(channel, footage, footage.place.delay, propose)
                best = min(filter(None, (best, fit)), key=lambda one: one.share, default=None)
                if best and best.share < GOOD:
                    return best
        return best

    def fit(
        self, channel: Channel, footage: _Footage, delay: Nanos, propose: Propose
    ) -> _Fit | None:
        examples = self.examples(channel, footage, delay, self.training)
        if len(examples.values) < 2 or len(examples.by_level[0]) < 2:
            return None
        trial, best = examples.few(400), None
        for spec in propose(examples):
            share = trial.error(spec) / examples.blind_error
            if not best or share < best.share:
                best = _Fit(footage, propose, spec, share)
            if share < GOOD:
                break
        return best

    def delay(self, fits: Mapping[Channel, _Fit]) -> Nanos:
        """The delay at which the log best explains all the readings."""
        delays = np.arange(
            DELAYS[-1] + 50 * MILLISECOND, DELAYS[0] - 50 * MILLISECOND, -MILLISECOND
        )
        misses = np.zeros(len(delays))
        for channel, fit in fits.items():
            rows = fit.footage.rows
            readings = Examples(
                fit.footage.cutter.take(), np.zeros(0, np.float32), channel.kind
            ).read(fit.spec)
            logged = self.log[channel.name].at(self.times[rows] - delays[:, None])
            misses += np.nan_to_num(np.abs(logged - readings), nan=0.1) @ self.training[rows]
        # With a row per frame, a frame's worth of delays tie. The longest is the one without lag.
        return int(delays[misses.argmin()]) if fits else 0


def _counted(video: Video, times: Times, task: str) -> Iterator[Picture]:
    with progress(task, len(times)) as advance:
        for picture in video.at(times):
            advance(1)
            yield picture


def _cut_out(
    pictures: Iterable[Picture], count: int, places: Mapping[str, list[Place]], at: Placement
) -> dict[str, list[_Footage]]:
    def footage(place: Place, like: Picture) -> _Footage:
        step = -(-count // min(EXAMPLE_FRAMES, EXAMPLE_PIXELS // place.box.area))
        return _Footage(place, Cutter(like, place.box, at, count // step + 1), slice(0, None, step))

    found: dict[str, list[_Footage]] = {}
    for index, picture in enumerate(pictures):
        found = found or {n: [footage(p, picture) for p in some] for n, some in places.items()}
        planes = picture.planes()
        for one in (one for some in found.values() for one in some if index % one.rows.step == 0):
            one.cutter.add(planes)
    return found


def _placed(fit: _Fit, kind: Kind, size: Size) -> AnyGauge:
    box, origin = fit.spec.box, fit.footage.place.box
    box = Box(box.x + origin.x, box.y + origin.y, box.width, box.height)
    return fit.spec.replace(box=box, kind=None if kind_of(fit.spec) is kind else kind)


def _missing(channel: Channel, log: Mapping[str, Series], video: Video) -> PlayshardError:
    if channel.name in log and np.nanmax(log[channel.name].value) == np.nanmin(
        log[channel.name].value
    ):
        return PlayshardError(channel.name, "it never changes in the log", "Use it while you play.")
    remedy = "Leave it out, or add its gauge to the profile by hand."
    return PlayshardError(
        channel.name, f"not on screen in {video.name}: no gauge follows it", remedy
    )
