"""Whether actions sit on the right frame, judged by when the picture responds to them.

A held action explains the frames around it almost as well as its own, so only changes are used:
a change of action against a change of the picture's motion. All shifts are fitted together, and
each is scored by what it alone explains. Inertia and wind-ups add later responses, never earlier
ones, so the verdict goes by the first response and not by the largest.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from playshard.arrays import Floats
from playshard.progress import progress
from playshard.report.motion import changes
from playshard.report.summary import Excerpt, spread
from playshard.schemas.channels import Channel, Kind

REACH = 5
SHIFTS = range(-REACH, REACH + 1)
# Fitted but not judged, so that a response just out of reach is not taken for one at its edge.
MARGIN = 2
FITTED = 2 * (REACH + MARGIN) + 1

# Pictures that are decoded: some seconds of work.
SAMPLE_FRAMES = 4000
# Of the channels that change most often, those that move the picture most are fitted.
BUSIEST, FITTED_CHANNELS = 32, 4
# With fewer changes than this, one coincidence could decide.
MIN_CHANGES = 12
# Four for each coefficient of the fit.
MIN_FRAMES = 4 * FITTED * FITTED_CHANNELS
# A respawn or a cut changes the picture more than any action. This share of values is capped.
OUTLIERS = 0.03
# A score is the mean over the few numbers of the picture that respond best.
BEST = 3
# Chance is the best score with the actions moved far away, in this many different ways.
CHANCE_TRIES = 6
# A response must be this many times chance, this many times every earlier shift's score,
# and this share of the largest response.
OVER_CHANCE, OVER_EARLIER, OF_LARGEST = 2.0, 3.0, 0.25
# An earlier score this many times chance may be the true response, faintly seen,
# unless it is less than this share of the one that follows.
FAINT, NEGLIGIBLE = 1.5, 0.1


@dataclass(frozen=True)
class Alignment:
    """At shift s, `actions[t]` is set against the change from frame `t+s` to frame `t+s+1`."""

    scores: Sequence[float]  # for each of `SHIFTS`: the share of the change that it alone explains
    chance: float
    frames: int
    shift: int | None  # None where the evidence is weak
    why: str

    @property
    def verdict(self) -> str:
        if self.shift is None:
            return "Can't tell"
        if not self.shift:
            return "Aligned"
        count, way = abs(self.shift), "early" if self.shift > 0 else "late"
        return f"Actions are {count} frame{'s' * (count > 1)} {way}"


def judge(excerpts: Sequence[Excerpt]) -> Alignment:
    if excerpts and not any(excerpt.channels for excerpt in excerpts):
        return _unmeasured(0, "There are no actions.")
    usable = [excerpt for excerpt in excerpts if len(excerpt) > FITTED + 1]
    cost = sum(len(excerpt) * excerpt.views for excerpt in usable)
    wanted = max(len(usable) * SAMPLE_FRAMES // max(cost, 1), 1)
    sample = [usable[index] for index in spread(len(usable), wanted)]
    if not (channels := _busiest(sample)):
        return _unmeasured(0, "The sampled clips are too short, or their actions hardly change.")
    parts: list[tuple[Floats, ...]] = []
    with progress("Checking alignment", len(sample), "clips") as advance:
        for excerpt in sample:
            parts += _evidence(excerpt, channels)
            advance(1)
    moves, motion, colours = (np.concatenate(part) for part in zip(*parts, strict=True))
    if len(moves) < MIN_FRAMES:
        return _unmeasured(len(moves), "There are too few frames.")
    found = _measure(moves, motion)
    # Where motion says nothing, a gauge or a cursor may follow a stick or a pedal. Buttons are
    # not asked: what they light up, such as a muzzle flash, often comes after a wind-up.
    analog = [channel.kind is not Kind.BUTTON for channel in channels]
    if found.shift is None and any(analog):
        second = _measure(moves[..., analog], colours)
        return found if second.shift is None else second
    return found


def _unmeasured(frames: int, why: str) -> Alignment:
    return Alignment([0.0] * len(SHIFTS), 0.0, frames, None, why)


def _busiest(excerpts: Sequence[Excerpt]) -> list[Channel]:
    counts = Counter[Channel]()
    for excerpt in excerpts:
        changed = np.count_nonzero(np.diff(excerpt.actions, axis=0), axis=(0, 1))
        counts.update(dict(zip(excerpt.channels, changed.tolist(), strict=True)))
    return [channel for channel, count in counts.most_common(BUSIEST) if count >= MIN_CHANGES]


def _evidence(excerpt: Excerpt, channels: Sequence[Channel]) -> Iterator[tuple[Floats, ...]]:
    """For each view: changes of action `[rows, FITTED, channels]`, of motion and of colour."""
    actions = np.zeros((*excerpt.actions.shape[:2], len(channels)), np.float32)
    for index, channel in enumerate(channels):
        if channel in excerpt.channels:
            actions[..., index] = excerpt.actions[..., excerpt.channels.index(channel)]
    steps = np.arange(REACH + MARGIN + 1, len(excerpt) - REACH - MARGIN)
    for view in range(min(excerpt.views, actions.shape[1])):
        # Players who share a screen all move it.
        own = actions[:, view:].sum(axis=1) if view == excerpt.views - 1 else actions[:, view]
        moves = sliding_window_view(np.diff(own, axis=0), FITTED, axis=0)[..., ::-1]
        motion, colours = changes(islice(excerpt.pictures(view), len(excerpt)))
        # A control sets a speed, as in turning, or a force, as in walking.
        speed = motion[steps] - motion[steps - 1]
        force = speed - (motion[steps - 1] - motion[steps - 2])
        yield moves.transpose(0, 2, 1), np.hstack([speed, force]), colours[steps]


def _measure(moves: Floats, responses: Floats) -> Alignment:
    cap = np.quantile(np.abs(responses), 1 - OUTLIERS, axis=0)
    capped = _standardized(responses.clip(-cap, cap))
    away = np.linspace(0, len(moves), CHANCE_TRIES + 2).astype(int)[1:-1]
    unrelated = np.array([_scores(np.roll(moves, rows, axis=0), capped) for rows in away])
    # Any actions at all explain a little, the more so the fewer frames there are.
    floor = np.median(unrelated)
    scores, chance = (_scores(moves, capped) - floor).clip(0), float(unrelated.max() - floor)
    shift, why = _first_response(scores, chance)
    return Alignment(scores[MARGIN:-MARGIN].tolist(), chance, len(moves), shift, why)


def _scores(moves: Floats, responses: Floats) -> Floats:
    """For each fitted shift, the share of variance that is lost when it is left out of the fit."""
    inputs = _telling(moves, responses)
    width = inputs.shape[1] // FITTED
    # A little ridge, for channels that mirror each other such as left and right.
    inverse = np.linalg.inv(inputs.T @ inputs + 1e-3 * np.eye(FITTED * width, dtype=np.float32))
    weights = inverse @ (inputs.T @ responses)
    scores = []
    for start in range(0, FITTED * width, width):
        own = slice(start, start + width)
        lost = (weights[own] * np.linalg.solve(inverse[own, own], weights[own])).sum(axis=0)
        scores.append(np.sort(lost)[-BEST:].mean())
    return np.array(scores)


def _telling(moves: Floats, responses: Floats) -> Floats:
    """`[rows, FITTED * channels]`, of the channels that go best with the picture at any shift."""
    inputs = _standardized(moves)
    strength = np.abs(np.tensordot(inputs, responses, (0, 0))).max(axis=(0, 2))
    return inputs[..., np.argsort(strength)[-FITTED_CHANNELS:]].reshape(len(moves), -1)


def _standardized(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12))


def _first_response(scores: Floats, chance: float) -> tuple[int | None, str]:
    strong = scores > max(OVER_CHANCE * chance, OF_LARGEST * scores.max())
    if not strong.any():
        return None, "At no shift do the actions explain the picture clearly better than chance."
    first = int(strong.argmax())
    shift, earlier = first - REACH - MARGIN, scores[:first].max(initial=0)
    if shift not in SHIFTS:
        return None, f"The picture seems to respond more than {REACH} frames from the actions."
    faint = earlier > max(FAINT * chance, NEGLIGIBLE * scores[first])
    if faint or scores[first] < OVER_EARLIER * earlier:
        return None, "The picture responds gradually, so no single shift stands out."
    if shift > 0:
        return shift, (
            f"The effect of actions[t] first shows in frame t+{shift + 1}, not t+1. Either the "
            "log runs ahead of the video, or the game itself takes that long to respond."
        )
    if shift < 0:
        return shift, (
            f"The effect of actions[t] already shows in frame t{f'{shift + 1:+}' * (shift < -1)}, "
            "before the action was taken. The log runs behind the video."
        )
    return 0, "The effect of actions[t] first shows in frame t+1, as it should."
