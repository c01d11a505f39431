"""Finding the lag at which the screen responds to a player's controls, and what that proves.

The delay of a recording and the report's verdicts both come from here. A response is a correlation
between some controls and some part of the screen that stands out at one lag from all others. Most
responses prove little: a game may be slow by itself, and a player reacts to what the game shows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import TypeVar

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Indices, Times
from playshard.recordings.controls import Control
from playshard.runs import lasting
from playshard.schemas.time import MILLISECOND, Nanos

Values = TypeVar("Values", Floats, Doubles)

# A control is tried only if it changes in this many steps, and a search needs this many in all.
FEWEST_CHANGES, FEWEST_IN_ALL = 5, 15
# Only the controls that change most often are tried against the camera, and against the picture.
CAMERA_CONTROLS, PICTURE_CONTROLS = 10, 5
# A lag's score adds up this many of its best correlations, since a gauge covers several cells.
POOLED, POOLED_OF_CAMERA = 8, 3
# Lags within this long of a response are its aftermath. The others show what chance does.
AFTERMATH: Nanos = 500 * MILLISECOND
# A response is clear if it stands out this many times as far as the best of those others.
STANDS_OUT = 3.0
# A part of the steps has a response of its own if its correlation is this many times theirs.
PART_STANDS_OUT = 2.0
# A part that makes up less than this share of the whole correlation shows next to nothing.
SOME = 0.1
# It also needs this many standard deviations, since chance may happen to be low.
LEAST_DEVIATIONS = 5.0
# Keys need this correlation. Below it they only disturb the picture, sooner or later.
LEAST_CORRELATION = 0.3
# A place that follows a held control this closely may be a gauge, or a figure that the keys move.
GAUGE_CORRELATION = 0.6
# With this it is no player's reaction. A shield that takes time to rise can still follow so well.
SURE_GAUGE_CORRELATION = 0.9
# A control is held, and not tapped, once it has been in use for this long.
HELD: Nanos = 250 * MILLISECOND
# Responses with under this share of the best one's correlation are too faint to count as first.
NOTABLE = 0.5
# This share of the first responses must have no place that comes sooner. One may, by chance.
AGREEING = 0.8
# A response is sharp if it is above half its height for no longer than two frames and this long.
SHARP: Nanos = 80 * MILLISECOND
# A camera is prompt if two steps hold this share of its turn, of this many steps either way.
PROMPT, AROUND_PEAK = 0.6, 5
# The largest values of each place are cut down, so that no one flash can match one press.
OUTLIERS = 12
LONG_STEP: Nanos = 60 * MILLISECOND
# Slower turns than this say little about a lag, and are taken out of a mouse's and the camera's.
SLOW_TURN: Nanos = 1200 * MILLISECOND
# Added to a norm, so that what never moves correlates with nothing.
STILL = 1e-6


class Evidence(Enum):
    """What responds to the controls, from the most telling to the least."""

    AIM = "the camera's turns"  # It turns as far as a mouse or a stick moves.
    GAUGE = "a gauge"  # Some place shows a control's position.
    CAMERA = "the camera's starts and stops"
    PICTURE = "changes in the picture"


# What a control did in each step between the bounds, which are `[lags, steps + 1]`.
Signal = Callable[[Control, Times], Doubles]


@dataclass(frozen=True)
class StepsToSearch:
    """The frames in which a response is sought, and the controls that were used meanwhile."""

    times: Times  # of the frames
    steps: Indices  # those between them that count, because they span no pause
    controls: Sequence[Control]  # the busiest first
    period: Nanos

    @classmethod
    def of(
        cls, times: Times, unbroken: Flags, controls: Sequence[Control], period: Nanos
    ) -> "StepsToSearch":
        # A step counts if the one before it is unbroken too, because some signals are differences.
        steps = np.flatnonzero(unbroken[1:] & unbroken[:-1]) + 1
        counts = [int(changed(times, [control])[steps].sum()) for control in controls]
        order = sorted(range(len(controls)), key=lambda index: -counts[index])
        return cls(
            times, steps, [controls[i] for i in order if counts[i] >= FEWEST_CHANGES], period
        )

    @property
    def has_enough_inputs(self) -> bool:
        return bool(changed(self.times, self.controls)[self.steps].sum() >= FEWEST_IN_ALL)

    @property
    def spread(self) -> Nanos:
        """How much sooner one effect must come than another to be the first of the two."""
        # A long step sums up several of a game's frames, which spreads one effect over two steps.
        return round((1.9 if self.period > LONG_STEP else 0.9) * self.period)

    def acted(self, signal: Signal, control: Control, lags: Times) -> Floats:
        """Return a control's signal in each step if it shows after each lag: `[lags, steps]`."""
        return standardized(signal(control, self.times - lags[:, None])[:, self.steps].T).T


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
        upper = self.lags[self.scores >= self.scores.max() / 2]
        return self.control.is_analog and bool(np.ptp(upper) <= self.searched.period)

    @property
    def is_sharp(self) -> bool:
        """Whether it comes all at once. One that gathers slowly does not show when it began."""
        upper = self.lags[self.scores >= self.scores.max() / 2]
        return bool(np.ptp(upper) <= 2 * self.searched.period + SHARP)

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
    def parts(self) -> list[slice]:
        return parts_of(self.acted(np.array([self.lag]))[0], self.seen)

    def _holds_throughout(self) -> bool:
        acted = self.acted(np.array([self.lag]))[0]
        shares = [acted[third] @ self.seen[third] for third in self.parts[:3]]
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


def camera_responses(searched: StepsToSearch, motion: Floats, lags: Times) -> Iterator[Response]:
    """Yield how the camera responds to the controls.

    `motion` has a row for each step. Its columns are slides, and last the picture's growth.
    """
    controls, motion = searched.controls[:CAMERA_CONTROLS], softened_columns(motion)
    width = max(round(SLOW_TURN / searched.period), 3) | 1

    def turns(control: Control, bounds: Times) -> Doubles:
        return _without_slow_part(softened(control.push(bounds)), width)

    def prepared(ways: Floats | Doubles) -> Floats:
        return standardized(ways[searched.steps])

    starts = prepared(rise(motion, 0))
    if aiming := [control for control in controls if control.aims]:
        seen = _without_slow_part(motion[:, :-1].T, width).T
        aims = [
            _match(Evidence.AIM, searched, turns, aiming, prepared(seen), lags),
            _match(Evidence.AIM, searched, push_change, aiming, starts, lags),
        ]
        # A camera that is damped, or gathers speed, has its peak after the first effect.
        is_prompt = aims[0].prompt_share >= PROMPT
        for aim in aims:
            yield aim if is_prompt else replace(aim, evidence=Evidence.CAMERA, is_first=False)
    if others := [control for control in controls if not control.aims]:
        yield _match(Evidence.CAMERA, searched, push_change, others, starts, lags)


def picture_responses(
    searched: StepsToSearch, change: Floats, motion: Floats | None, lags: Times
) -> Iterator[Response]:
    """Yield how places of the picture respond to each control.

    `change` is `[steps, places]` with signs, and `motion` is its size in whichever direction.
    """
    kinds: list[tuple[Signal, Floats]] = [(_level_change, change)]
    if motion is not None:
        kinds += [(Control.travel, motion), (_effort_change, rise(motion, 0))]
    for signal, places in kinds:
        if not (places := places[searched.steps][:, places.any(axis=0)]).size:
            continue
        prepared = lru_cache(None)(partial(_without_outliers, places))
        for control in searched.controls[:PICTURE_CONTROLS]:
            changes = changed(searched.times, [control]).sum()
            # A control that changes often moves finely. Its few large moves must not decide.
            outliers = max(OUTLIERS, 2 ** int(np.log2(changes / 2)))
            found = _match(Evidence.PICTURE, searched, signal, [control], prepared(outliers), lags)
            is_close = found.correlation >= GAUGE_CORRELATION or found.copies_fine_moves
            is_gauge = (
                signal is _level_change
                and is_close
                and found.is_first
                and _is_held(control, searched)
            )
            yield replace(found, evidence=Evidence.GAUGE) if is_gauge else found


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


def _match(
    evidence: Evidence,
    searched: StepsToSearch,
    signal: Signal,
    controls: Sequence[Control],
    seen: Floats,
    lags: Times,
) -> Response:
    """Correlate each control with each place at each lag, and pool the best at the best lag.

    `seen` is `[steps, places]`, and standardized.
    """
    acted = [searched.acted(signal, control, lags) for control in controls]
    fits = np.stack([own @ seen for own in acted], axis=1)  # [lags, controls, places]
    squares = fits.reshape(len(lags), -1) ** 2
    count = min(POOLED if evidence is Evidence.PICTURE else POOLED_OF_CAMERA, squares.shape[1])
    scores = np.partition(squares, -count)[:, -count:].sum(axis=1)
    top = int(scores.argmax())

    # The controls are weighed by what they do to the best place, such as left against right.
    place = np.abs(fits[top]).max(axis=0).argmax()
    effects = fits[top, :, place]
    order = [
        i
        for i in np.argsort(-np.abs(effects))
        if abs(effects[i]) >= NOTABLE * np.abs(effects).max()
    ]
    weights = {controls[i]: float(effects[i]) for i in order}
    pooled = _pooled(np.sum([effects[i] * acted[i][top] for i in order], axis=0), seen)

    sizes = np.abs(fits[:, order[0]])
    least = max(NOTABLE * sizes[top].max(), 1.5 * sizes[far_from(lags[top], lags)].max(initial=0))
    own_lags = lags[sizes.argmax(axis=0)[sizes.max(axis=0) > least]]
    is_first = not (own_lags <= lags[top] - searched.spread).any()
    return Response(
        evidence, searched, signal, weights, pooled, lags, scores - np.median(scores), is_first
    )


def _pooled(acted: Floats, seen: Floats) -> Floats:
    """Return the sum of the places that follow a signal best, weighed by how well they do.

    Among thousands of places some fit by chance, so each third of the steps is given the places
    that the other two choose.
    """
    energy = np.cumsum(acted**2)
    edges = np.searchsorted(energy, energy[-1] * np.array([1, 2]) / 3)
    whole, pooled = acted @ seen, []
    for own, places in zip(np.split(acted, edges), np.split(seen, edges), strict=True):
        fits = whole - own @ places
        best = np.argsort(-np.abs(fits))[:POOLED]
        pooled.append(places[:, best] @ (fits[best] * np.abs(fits[best])))
    return standardized(np.concatenate(pooled))


def parts_of(acted: Floats, seen: Floats) -> list[slice]:
    """Return the thirds and then the halves of the steps, by how much is done and seen in them."""
    activity, parts = np.cumsum(acted**2 + seen**2), []
    for count in (3, 2):
        edges = np.searchsorted(activity, activity[-1] * np.arange(1, count) / count).tolist()
        parts += [slice(*ends) for ends in pairwise([0, *edges, len(activity)])]
    return [part for part in parts if part.stop > part.start]


def changed(times: Times, controls: Sequence[Control]) -> Flags:
    """Flag the steps between these times in which any control changed."""
    flags = np.zeros(max(len(times) - 1, 0), bool)
    for control in controls:
        flags |= np.diff(np.searchsorted(control.changes, times)) > 0
    return flags


def far_from(lag: Nanos, lags: Times) -> Flags:
    """Flag the lags that are too far from this one to be part of its response."""
    return np.asarray(np.abs(lags - lag) > min(AFTERMATH, np.ptp(lags) // 4))


def push_change(control: Control, bounds: Times) -> Doubles:
    """Return how much harder than in the step before a control turned the camera in each step."""
    push = control.push(bounds)
    return rise(softened(push) if control.is_movement else push, 1)


def softened(values: Doubles | Floats) -> Doubles:
    """Press the largest fifth of the values together, since optical flow fails in fast turns."""
    sizes = np.abs(values[values != 0])
    scale = np.quantile(sizes[:: len(sizes) // 5000 + 1], 0.8) if len(sizes) else 1
    return np.asarray(np.tanh(values / scale), np.float64)


def softened_columns(values: Floats) -> Floats:
    return np.column_stack([softened(column) for column in values.T]).astype(np.float32)


def standardized(columns: Doubles | Floats) -> Floats:
    """Give each column a mean of 0 and a length of 1, so that a product of two is a correlation."""
    centred = columns.astype(np.float32) - columns.mean(axis=0, dtype=np.float32)
    return np.asarray(centred / (np.linalg.norm(centred, axis=0) + STILL), np.float32)


def rise(values: Values, axis: int) -> Values:
    """Return each value's difference from the one before it along an axis, and 0 for the first."""
    return np.diff(values, axis=axis, prepend=values.take([0], axis))


def _is_held(control: Control, searched: StepsToSearch) -> bool:
    """Tell whether a control is often held. A flash that a tap answers looks like a tap's lamp."""
    active = control.active(searched.times)
    held = lasting(active, searched.times, HELD)
    return not control.is_movement and bool(held.sum() > active.sum() / 4)


def _level_change(control: Control, bounds: Times) -> Doubles:
    return softened(control.change(bounds))


def _effort_change(control: Control, bounds: Times) -> Doubles:
    return rise(control.effort(bounds), 1)


def _without_slow_part(rows: Doubles | Floats, width: int) -> Doubles:
    rows = np.ascontiguousarray(rows, np.float64)
    return np.asarray(rows - cv2.blur(rows, (width, 1)))


def _without_outliers(columns: Floats, count: int) -> Floats:
    """Cut each column's largest values down to the size of the next one, and standardize it."""
    rank = -min(count, len(columns))
    limits = np.partition(np.abs(columns), rank, axis=0)[rank]
    return standardized(columns.clip(-limits, limits))
