"""A response of the screen to a player's controls, and what it proves about their delay.

A response is a correlation between some controls and some part of the screen that stands out at
one lag from all others. Most prove little: a game may be slow by itself, and a player reacts to
what the game shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import pairwise

import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Times
from playshard.recordings.controls import Control
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.timing.signals import (
    STILL,
    Signal,
    StepsToSearch,
    standardized,
)

# Lags within this long of a response are its aftermath. The others show what chance does.
AFTERMATH: Nanos = 500 * MILLISECOND
# A response is clear if it stands out this many times as far as the best of those others.
STANDS_OUT = 3.0
# It also needs this many standard deviations, since chance may happen to be low.
LEAST_DEVIATIONS = 5.0
# Keys need this correlation. Below it they only disturb the picture, sooner or later.
LEAST_CORRELATION = 0.3
# A part of the steps has a response of its own if its correlation is this many times theirs.
PART_STANDS_OUT = 2.0
# A part that makes up less than this share of the whole correlation shows next to nothing.
SOME = 0.1
# A gauge with this correlation is no player's reaction. It can still be a shield that rises slowly.
SURE_GAUGE_CORRELATION = 0.9
# Responses with under this share of the best one's correlation are too faint to count as first.
NOTABLE = 0.5
# This share of the first responses must have no place that comes sooner. The rest may be chance.
AGREEING = 0.8
# A response is sharp if it is above half its height for no longer than two frames and this long.
SHARP: Nanos = 80 * MILLISECOND
# An input's effect is sought this many steps either way of a response's peak.
AROUND_PEAK = 5


class Evidence(Enum):
    """What responds to the controls, from the most telling to the least."""

    AIM = "the camera's turns"  # It turns as far as a mouse or a stick moves.
    GAUGE = "a gauge"  # Some place shows a control's position.
    CAMERA = "the camera's starts and stops"
    PICTURE = "changes in the picture"


@dataclass(frozen=True)
class Response:
    """The best match between the controls and one kind of thing on screen, at each of some lags."""

    evidence: Evidence
    searched: StepsToSearch
    signal: Signal
    weights: dict[Control, float]  # of the controls in it, the strongest first
    seen: Floats  # [steps] what the screen did, of length 1
    lags: Times
    scores: Doubles  # [lags] above their median
    is_first: bool  # no other place clearly responds sooner
    is_known_gauge: bool = False  # the user's profile says that it shows a control

    @property
    def lag(self) -> Nanos:
        return int(self.lags[self.scores.argmax()])

    @property
    def control(self) -> Control:
        return next(iter(self.weights))

    @property
    def chance(self) -> float:
        """The best score at the lags that are far from the response."""
        return float(self.scores[far_from(self.lag, self.lags)].max(initial=0))

    @property
    def is_clear(self) -> bool:
        """Whether it stands out from chance, and is more than a coincidence in one part."""
        return self.stands_out(STANDS_OUT)

    def stands_out(self, times: float) -> bool:
        """Tell whether it is strong and lasting, and scores this many times as high as chance."""
        least = LEAST_DEVIATIONS / np.sqrt(len(self.seen))
        if not self.is_proof:
            least = max(least, LEAST_CORRELATION)
        is_high = self.scores.max() > times * self.chance + STILL
        return bool(is_high and self.correlation >= least and self._holds_throughout())

    @property
    def is_proof(self) -> bool:
        """Whether it copies a control, so that neither the game nor the player explains its lag."""
        if self.evidence is Evidence.GAUGE:
            is_copy = self.correlation >= SURE_GAUGE_CORRELATION
            cannot_be_slow = self.is_known_gauge or self.lag < self.searched.period / 2
            return self.copies_fine_moves or (is_copy and cannot_be_slow)
        return self.evidence is Evidence.AIM

    @property
    def copies_fine_moves(self) -> bool:
        """Whether it follows a stick or a pedal within one step, which only a gauge does."""
        return self.control.is_analog and self._width <= self.searched.period

    @property
    def is_sharp(self) -> bool:
        """Whether it comes all at once. One that gathers slowly does not show when it began."""
        return self._width <= 2 * self.searched.period + SHARP

    @property
    def _width(self) -> Nanos:
        """For how long the score is above half its height."""
        return int(np.ptp(self.lags[self.scores >= self.scores.max() / 2]))

    @property
    def prompt_share(self) -> float:
        """The largest share of an input's effect that shows in two steps on end."""
        acted = self.acted(
            self.lag + np.arange(-AROUND_PEAK, AROUND_PEAK + 1) * self.searched.period
        )
        overlaps, fits, effects = acted @ acted.T, acted @ self.seen, np.zeros(len(acted))
        # Least squares without negative effects, which would only fit the noise.
        for step in [*range(len(acted))] * 200:
            effects[step] = max(effects[step] + fits[step] - overlaps[step] @ effects, 0)
        return float((effects[1:] + effects[:-1]).max() / (effects.sum() + STILL))

    @cached_property
    def correlation(self) -> float:
        """How closely the screen follows at the best lag, which may lie between two of `lags`."""
        around = self.lag + np.array([-1, 0, 1]) * (int(np.diff(self.lags).min()) // 2)
        return float((self.acted(around) @ self.seen).max())

    def acted(self, lags: Times) -> Floats:
        """Return the weighted sum of its controls as `[lags, steps]`, with rows of length 1."""
        each = (w * self.searched.acted(self.signal, c, lags) for c, w in self.weights.items())
        return standardized(np.sum(list(each), axis=0).T).T

    @cached_property
    def acted_at_peak(self) -> Floats:
        """The row of `acted` for its own lag, which is what `seen` follows."""
        return np.asarray(self.acted(np.array([self.lag]))[0])

    @cached_property
    def parts(self) -> list[slice]:
        return parts_of(self.acted_at_peak, self.seen)

    def _holds_throughout(self) -> bool:
        shares = [self.acted_at_peak[third] @ self.seen[third] for third in self.parts[:3]]
        return bool(np.median(shares) > SOME * sum(shares))

    def part_lags(self) -> list[tuple[slice, Nanos]]:
        """Return each of its parts that has a clear response of its own, with that one's lag."""
        acted, found = self.acted(self.lags), []
        for part in self.parts:
            fits = acted[:, part] @ self.seen[part]
            lag = int(self.lags[fits.argmax()])
            chance = np.abs(fits[far_from(lag, self.lags)]).max(initial=0)
            if fits.max() > max(PART_STANDS_OUT * chance, SOME * self.correlation):
                found.append((part, lag))
        return found


def first_response(responses: Sequence[Response]) -> Response | None:
    """Return the clear response that shows an input's first effect, or None if none is clear."""
    clear = [one for one in responses if one.is_clear]
    if not (candidates := [one for one in clear if one.is_proof] or clear):
        return None
    best = max(one.correlation for one in candidates)
    notable = [one for one in candidates if one.correlation >= NOTABLE * best]
    soonest = min(one.lag for one in notable)
    first = [one for one in notable if one.lag - soonest < one.searched.spread]
    chosen = min(first, key=lambda one: (list(Evidence).index(one.evidence), -one.correlation))
    agree = chosen.is_first and np.mean([one.is_first for one in first]) >= AGREEING
    return replace(chosen, is_first=chosen.is_proof or bool(agree))


def parts_of(acted: Floats, seen: Floats) -> list[slice]:
    """Return the thirds and then the halves of the steps, by how much is done and seen in them."""
    activity, parts = np.cumsum(acted**2 + seen**2), []
    for count in (3, 2):
        edges = np.searchsorted(activity, activity[-1] * np.arange(1, count) / count).tolist()
        parts += [slice(*ends) for ends in pairwise([0, *edges, len(activity)])]
    return [part for part in parts if part.stop > part.start]


def far_from(lag: Nanos, lags: Times) -> Flags:
    """Flag the lags that are too far from this one to be part of its response."""
    return np.asarray(np.abs(lags - lag) > min(AFTERMATH, np.ptp(lags) // 4))
