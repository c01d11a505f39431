"""The `hud learn` command: a video and a log of its inputs go in, and a profile comes out."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from playshard.arrays import Times
from playshard.errors import PlayshardError
from playshard.extract.hud.completion import complete_profile
from playshard.extract.hud.learn.fits import GaugeFit, GaugeFitter, PlaceFrames
from playshard.extract.hud.learn.search import Place, find_places
from playshard.extract.hud.profiles import check_writable, write_profile
from playshard.logs.action_log import ActionLog, read_action_log
from playshard.logs.options import LogOptions
from playshard.media.assemble import open_whole
from playshard.media.patches import Cutter
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.timestamps import read_times
from playshard.progress import progress
from playshard.schemas.channels import POINTER, Channel, Kind
from playshard.schemas.gauges import AnyGauge, kind_of
from playshard.schemas.geometry import Placement, Size
from playshard.schemas.profile import Profile
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND, Nanos

# Fewer frames cannot tell a gauge from chance.
MIN_FRAMES = 150
# More frames add time and nothing else.
MAX_FRAMES = 3600
# A taller video gets a profile of half or a third of its size, which still serves it.
MAX_HEIGHT = 720
# One place has at most this many example frames.
EXAMPLE_FRAMES = 1500
# It has fewer where they would add up to more pixels than this.
EXAMPLE_PIXELS = 16_000_000
# Of this many equal parts of the video, every fourth is held out.
PARTS = 16


@dataclass(frozen=True)
class LearnedProfile:
    """A learned profile, with each gauge's error and the channels that got no gauge."""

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


def learn_to_file(
    video: Path, log: Path, options: LogOptions, game: str | None, output: Path
) -> LearnedProfile:
    """Learn a profile from a video and its log, and write it to `output`."""
    check_writable(output)
    with open_whole(video, threads=0) as whole:
        learned = learn(whole, log, options, game)
    write_profile(output, learned.profile, f"Learned by playshard hud learn.\n{learned.summary}")
    return learned


def learn(
    video: Video, log_file: Path, options: LogOptions, game: str | None = None
) -> LearnedProfile:
    """Learn a profile by finding, for each channel in the log, the gauge that shows it."""
    times = read_times(video)
    actions = _read_log(log_file, times, options)
    channels = [
        channel
        for channel in actions.channels
        if not channel.kind.is_movement and channel not in POINTER
    ]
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
    fitter = GaugeFitter(times, np.arange(len(times)) * PARTS // len(times) % 4 != 2, log)
    places = find_places(_counted(video, times, "Searching"), times, log, fitter.training, size)
    frames = _cut_out(_counted(video, times, "Collecting"), len(times), places, placement)

    fits = {}
    with progress("Finding gauges", len(channels), "channels") as advance:
        for channel in channels:
            if fit := fitter.rough_fit(channel, frames.get(channel.name, [])):
                fits[channel] = fit
            advance(1)
    delay = fitter.delay(fits)
    fits = fitter.final_fits(fits, _wider(fits, video, times, size, placement), delay)
    gauges = {channel.name: _placed(fit, channel.kind) for channel, fit in fits.items()}
    errors = {
        channel.name: fit.share * fitter.blind_error(channel) for channel, fit in fits.items()
    }
    missing = [_missing(c, log, video) for c in actions.channels if c.name not in gauges]
    if not gauges:
        names = ", ".join(channel.name for channel in actions.channels)
        remedy = "Check that the HUD shows them, and that the log is within half a second of it."
        raise PlayshardError(video.name, f"not on screen: {names}", remedy)
    profile = complete_profile(video, Profile(game=game, size=size, channels=gauges), placement)
    return LearnedProfile(profile, delay, errors, missing)


def _read_log(path: Path, times: Times, options: LogOptions) -> ActionLog:
    """Read the action log, at offset 0 if it cannot be placed on the video by itself.

    A log of a part of the video will do: were it on another clock, no gauge would follow it.
    """
    try:
        return read_action_log(path, times, options)
    except PlayshardError:
        if options.offset is None:
            with suppress(PlayshardError):
                return read_action_log(path, times, replace(options, offset=0))
        raise


def _counted(video: Video, times: Times, task: str) -> Iterator[Picture]:
    """Yield the video's pictures at `times`, while showing progress under the name `task`."""
    with progress(task, len(times)) as advance:
        for picture in video.at(times):
            advance(1)
            yield picture


def _cut_out(
    pictures: Iterable[Picture], count: int, places: Mapping[str, list[Place]], at: Placement
) -> dict[str, list[PlaceFrames]]:
    """Cut the patches of every channel's candidate places, in one pass over `count` pictures."""

    def frames(place: Place, like: Picture) -> PlaceFrames:
        step = -(-count // min(EXAMPLE_FRAMES, EXAMPLE_PIXELS // place.box.area))
        return PlaceFrames(
            place, Cutter(like, place.box, at, count // step + 1), slice(0, None, step)
        )

    found: dict[str, list[PlaceFrames]] = {}
    for index, picture in enumerate(pictures):
        found = found or {n: [frames(p, picture) for p in some] for n, some in places.items()}
        planes = picture.planes()
        for one in (one for some in found.values() for one in some if index % one.rows.step == 0):
            one.cutter.add(planes)
    return found


def _wider(
    fits: Mapping[Channel, GaugeFit], video: Video, times: Times, size: Size, at: Placement
) -> dict[str, PlaceFrames]:
    """Cut larger patches for each gauge that reaches beyond its place, as a stick's square does."""
    places = {}
    for channel, fit in fits.items():
        place = fit.frames.place
        if (box := place.box.joined(fit.box).within(size)) != place.box:
            places[channel.name] = [Place(box, place.delay)]
    if not places:
        return {}
    frames = _cut_out(_counted(video, times, "Collecting more"), len(times), places, at)
    return {name: only for name, (only,) in frames.items()}


def _placed(fit: GaugeFit, kind: Kind) -> AnyGauge:
    """Return a fit's gauge with its box in the whole picture, and with the channel's kind."""
    spec = fit.spec.replace(box=fit.box)
    return spec if kind_of(spec) is kind else spec.replace(kind=kind)


def _missing(channel: Channel, log: Mapping[str, Series], video: Video) -> PlayshardError:
    """Return the error that tells why a channel got no gauge."""
    if channel.name in log and np.nanmax(log[channel.name].value) == np.nanmin(
        log[channel.name].value
    ):
        return PlayshardError(channel.name, "it never changes in the log", "Use it while you play.")
    remedy = "Leave it out, or add its gauge to the profile by hand."
    return PlayshardError(
        channel.name, f"not on screen in {video.name}: no gauge follows it", remedy
    )
