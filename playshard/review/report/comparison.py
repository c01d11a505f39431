"""Compare the actions of two sets of excerpts, and say which channels differ and how."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from playshard.arrays import Doubles, Floats, Indices
from playshard.progress import counted
from playshard.review.excerpt import Excerpt
from playshard.schemas.channels import POINTER, Channel, Kind
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND
from playshard.shards.align.actions import over_steps
from playshard.shards.align.pointer import click_times

# Actions are held, and a player's habits last, so frames are no independent draws. Chance is judged
# by how much pieces of a set differ: pieces of this length, this many long ones, and recordings.
PIECE_SECONDS, LONG_PIECES = 3, 6
# The scale is this many standard errors. Two seeds of one policy stay below it.
STANDARD_ERRORS = 3.25
# It is never less than this share of the channel's standard deviation: less would not matter.
NEGLIGIBLE = 0.1
# A set with less play than this shows nothing of how much it varies.
MIN_SECONDS = 12
# Distributions are compared at this many quantiles.
QUANTILES = 256
# Rates this close are one, as 29.97 and 30 are.
SAME_RATE = 0.01


@dataclass(frozen=True)
class Difference:
    """How one channel's values in this set differ from those in the other set."""

    channel: str
    distance: float  # Wasserstein's, in the channel's own unit
    scale: float | None  # the most that chance gives; None where there is too little play
    direction: str
    means: str  # of both sets, in words; for a button, how often it is down

    @property
    def times_scale(self) -> float:
        """Return the distance as a multiple of the most that chance gives."""
        return self.distance / self.scale if self.scale else 0.0

    @property
    def differs(self) -> bool:
        return self.times_scale > 1

    def __str__(self) -> str:
        return f"{self.channel}: {self.direction} ({self.times_scale:.1f} times the scale)"


@dataclass(frozen=True)
class Comparison:
    """The differences between two sets' actions, channel by channel."""

    channels: list[Difference]  # those that both have, the worst first
    only_here: list[str]
    only_there: list[str]
    rates: tuple[list[float], list[float]]  # frames a second, here and there

    @property
    def differing(self) -> list[Difference]:
        return [one for one in self.channels if one.differs]

    @property
    def verdict(self) -> str:
        if count := len(self.differing):
            verb = "differs" if count == 1 else "differ"
            return f"{count} of {counted(len(self.channels), 'shared channel')} {verb}"
        if all(one.scale is None for one in self.channels):
            return f"Can't tell: each set needs {MIN_SECONDS} s of play"
        return "No shared channel differs by more than chance"

    @property
    def notes(self) -> list[str]:
        sides = {"this": self.only_here, "the other": self.only_there}
        notes = [f"Only {side} set has: {', '.join(own)}." for side, own in sides.items() if own]
        slowest, fastest = (end([*self.rates[0], *self.rates[1]]) for end in (min, max))
        if fastest > slowest * (1 + SAME_RATE):
            here, there = (", ".join(f"{rate:g}" for rate in own) for own in self.rates)
            notes.append(
                f"The rates differ: {here} frames a second here, {there} in the other set. "
                f"Actions are compared at {slowest:g}."
            )
        return notes


@dataclass(frozen=True)
class _ChannelValues:
    """All values of one channel in one set, in the order of play."""

    values: Floats  # [frames * players]
    recordings: Indices  # a number for each value
    seconds: float


def compare(here: Sequence[Excerpt], there: Sequence[Excerpt]) -> Comparison:
    """Compare the values of each channel that two sets share, at the lowest of their rates."""
    rates = sorted({one.fps for one in here}), sorted({one.fps for one in there})
    fps = min([*rates[0], *rates[1]], default=1)
    own, other = (_by_channel([_at_rate(one, fps) for one in side]) for side in (here, there))
    shared = [
        _difference(channel, own[channel], other[channel]) for channel in own if channel in other
    ]
    return Comparison(
        sorted(shared, key=lambda one: (-one.times_scale, -one.distance)),
        _lacking(list(own), list(other)),
        _lacking(list(other), list(own)),
        rates,
    )


def wasserstein(first: Floats, second: Floats) -> float:
    """Return the area between two samples' cumulative distributions, in the values' unit."""
    edges = np.union1d(first, second).astype(np.float64)
    below = [np.searchsorted(np.sort(v), edges[:-1], "right") / len(v) for v in (first, second)]
    return float(np.abs(below[0] - below[1]) @ np.diff(edges))


def _lacking(own: Sequence[Channel], other: Sequence[Channel]) -> list[str]:
    """Name the channels of `own` that `other` lacks, with the kind where only that differs."""
    names = {channel.name for channel in other}
    return [f"{c.name} ({c.kind})" if c.name in names else c.name for c in own if c not in other]


def _at_rate(excerpt: Excerpt, fps: float) -> Excerpt:
    """Resample an excerpt's actions to a lower rate as a build would.

    At a lower rate buttons are down in more steps, and a mouse moves further in each.
    """
    if excerpt.fps <= fps * (1 + SAME_RATE):
        return excerpt
    steps, (_, players, channels) = int(len(excerpt) * fps / excerpt.fps), excerpt.actions.shape
    times = np.rint(np.arange(len(excerpt)) * SECOND / excerpt.fps)
    bounds = np.rint(np.arange(steps + 1) * SECOND / fps).astype(np.int64)
    actions = np.empty((steps, players, channels), np.float32)
    for player in range(players if steps else 0):
        own = zip(excerpt.channels, excerpt.actions[:, player].T, strict=True)
        log = {channel.name: Series.of(times, values) for channel, values in own}
        clicks = click_times(log)
        for index, channel in enumerate(excerpt.channels):
            # Whether the pointer is shown is read at the moment of its position.
            kind = Kind.POSITION if channel in POINTER else channel.kind
            actions[:, player, index] = over_steps(log[channel.name], kind, bounds, clicks)[0]
    return replace(excerpt, fps=fps, actions=actions)


def _by_channel(excerpts: Sequence[Excerpt]) -> dict[Channel, _ChannelValues]:
    """Gather the values of each channel from all excerpts."""
    parts, numbers = defaultdict(list), dict[str, int]()
    for excerpt in filter(len, excerpts):
        number = numbers.setdefault(excerpt.recording, len(numbers))
        for channel in excerpt.channels:
            if len(values := excerpt.values_of(channel)):
                seconds = len(values) / excerpt.actions.shape[1] / excerpt.fps
                parts[channel].append((values, np.full(len(values), number), seconds))
    found = {}
    for channel, own in parts.items():
        pieces, recordings, lengths = zip(*own, strict=True)
        found[channel] = _ChannelValues(
            np.concatenate(pieces), np.concatenate(recordings), sum(lengths)
        )
    return found


def _difference(channel: Channel, here: _ChannelValues, there: _ChannelValues) -> Difference:
    """Measure how far one channel's two distributions are apart, and what chance would give."""
    distance, scale = wasserstein(here.values, there.values), None
    if min(here.seconds, there.seconds) >= MIN_SECONDS:
        both = np.concatenate([here.values, there.values]).astype(np.float64)
        edges = np.unique(np.quantile(both, np.linspace(0, 1, QUANTILES + 1), method="nearest"))
        error = np.sqrt(_variance(here, edges) + _variance(there, edges)) @ np.diff(edges)
        scale = float(max(STANDARD_ERRORS * error, NEGLIGIBLE * both.std()))
    direction = _direction(channel, here, there, distance)
    return Difference(channel.name, distance, scale, direction, _means(channel, here, there))


def _variance(own: _ChannelValues, edges: Doubles) -> Doubles:
    """Estimate the variance of the cumulative distribution at each edge but the last.

    It is judged from short pieces, from long pieces and from whole recordings, and the largest
    counts.
    """
    count, bins = len(own.values), np.searchsorted(edges, own.values)
    even = (np.arange(count) * n // count for n in (int(own.seconds / PIECE_SECONDS), LONG_PIECES))
    variances = []
    for pieces in (*even, np.unique(own.recordings, return_inverse=True)[1]):
        counts = np.zeros((pieces.max() + 1, len(edges)))
        np.add.at(counts, (pieces, bins), 1)
        below = counts.cumsum(axis=1)
        surplus = (below - below[:, -1:] * below.sum(axis=0) / count)[:, :-1] / count
        variances.append((surplus**2).sum(axis=0) * len(counts) / max(len(counts) - 1, 1))
    return np.asarray(np.max(variances, axis=0))


def _means(channel: Channel, here: _ChannelValues, there: _ChannelValues) -> str:
    """Set a channel's mean here against its mean there."""
    own, other = float(here.values.mean()), float(there.values.mean())
    if channel.kind.is_binary:
        return f"{own:.1%} against {other:.1%}"
    return f"a mean of {own:.3g} against {other:.3g}"


def _direction(
    channel: Channel, here: _ChannelValues, there: _ChannelValues, distance: float
) -> str:
    """Say in words how a channel's values here differ from those there."""
    own, other = float(here.values.mean()), float(there.values.mean())
    if not distance:
        return "the same"
    if channel.kind.is_binary:
        return f"down {'more' if own > other else 'less'} often, {_means(channel, here, there)}"
    # The means differ by all of the distance if every value has moved the same way.
    if abs(own - other) > distance / 2:
        return f"{'higher' if own > other else 'lower'}, {_means(channel, here, there)}"
    own, other = (float(np.abs(one.values - one.values.mean()).mean()) for one in (here, there))
    return f"varies {'more' if own > other else 'less'}, by {own:.3g} against {other:.3g}"
