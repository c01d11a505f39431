"""Checking whether a picture follows aligned actions: at once, at another shift, or not at all.

At shift s, `actions[t]` is set against the step from frame `t+s` to the next one, so actions that
are in their place fit best at 0. Whatever is not proven is left undecided.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np
import pyarrow as pa

from playshard.analysis.meters.camera import CameraMeter, CameraMotion
from playshard.analysis.meters.cells import CellsMeter, cell_changes
from playshard.analysis.meters.pan import PanMeter
from playshard.arrays import Floats, Indices, Times
from playshard.recordings.controls import Control, is_control
from playshard.runs import runs_of
from playshard.schemas.channels import Channel
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.timing.evidence import Evidence, Response, first_response, parts_of
from playshard.timing.lags import camera_responses, picture_responses
from playshard.timing.signals import (
    StepsToSearch,
    push_change,
    rise,
    softened_columns,
    standardized,
)

# The check needs these meters' columns.
METERS = (CameraMeter(), PanMeter(), CellsMeter())
# With fewer steps, a few coincidences could decide.
FEWEST_STEPS = 64
# A log is sought this many seconds either way. A picture has thousands of places, so there less.
CAMERA_REACH, PICTURE_REACH = 10, 2.1
# At any rate, at least this many shifts either way show what chance does.
LEAST_REACH = 40
# A response at shift 0 needs to score only this many times as high as chance.
CONFIRMS = 1.5
# A gauge then needs this correlation, since some place among thousands always fits a little.
GAUGE_CONFIRMS = 0.5
# A peak is at a shift if it lies within this many steps of it. Otherwise it is between two.
AT_SHIFT = 0.4
# A gauge shows a control as it is when a step ends, and an action sums up the whole step. So a
# gauge's peak lies up to half a step sooner than the camera's, and this much in the middle.
GAUGE_LEAD = 0.2
# A game's delay wanders by a frame, and at a high rate by this much.
WANDERING: Nanos = 45 * MILLISECOND
# A stretch, or a recording beside others, is silent with under this share of their correlation.
SILENT = 0.25
# Silence proves a fault where this many standard deviations were to be expected.
PROOF = 9.0
# It raises a doubt from this many on.
DOUBT = 4.5
# A log has a hole, perhaps, if its controls rest for this share of the steps on end.
LONG_REST = 0.15


class Following(Enum):
    """How a picture follows a player's actions."""

    AT_ONCE = auto()
    SHIFTED = auto()
    VARYING = auto()  # a stretch has a shift of its own
    PARTLY = auto()  # a stretch shows nothing of what the rest shows
    NOT_AT_ALL = auto()  # it shows nothing of what others of its game show
    # The rest do not tell.
    UNPROVEN = auto()  # there is a response, but the game or the player may explain its lag
    BETWEEN = auto()  # the response lies between two shifts
    REPEATING = auto()  # frames are shown again, so no effect can show in the next step
    FAINTLY = auto()  # it shows little of what others of its game show, which proves nothing yet
    UNCLEAR = auto()
    IDLE = auto()  # too few steps or inputs


FAULTS = Following.SHIFTED, Following.VARYING, Following.PARTLY, Following.NOT_AT_ALL


@dataclass(frozen=True)
class CameraTrack:
    """What a player did and how the camera's motion changed, to be held against other players'."""

    acted: Floats  # [steps, channels]
    seen: Floats  # [steps, ways]
    reach: int  # the largest shift that is tried


@dataclass(frozen=True)
class Finding:
    """What the check found for one player."""

    following: Following
    evidence: Evidence | None = None
    shift: int = 0  # of the response; where it varies, of the stretch
    stretch: tuple[int, int] | None = None  # the steps that disagree with the rest
    # The score of each shift, with 0 in the middle, and the best one far from the peak.
    scores: Sequence[float] = ()
    chance: float = 0.0
    # For each channel that was tried, how closely any place of the picture shows it.
    shown: dict[str, float] = field(default_factory=dict)
    track: CameraTrack | None = None

    @property
    def aligned(self) -> bool | None:
        """Whether the actions are on their frames, or None where the footage does not tell."""
        if self.following in FAULTS:
            return False
        return True if self.following is Following.AT_ONCE else None

    @property
    def raises_doubt(self) -> bool:
        """Whether something speaks against the log, though nothing is proven."""
        in_part = self.following is Following.UNCLEAR and self.stretch is not None
        return in_part or self.following is Following.FAINTLY


def check_actions(
    measured: pa.Table, channels: Sequence[Channel], actions: Floats, fps: float
) -> Finding:
    """Find how a picture follows one player's actions, which are `[frames, channels]`.

    `measured` has the columns of `METERS` for those frames. Stretches with gaps are simply joined.
    """
    period = round(SECOND / fps)
    times: Times = np.arange(len(actions)) * period
    controls = [
        Control(c, Series.of(times, values))
        for c, values in zip(channels, actions.T, strict=True)
        if is_control(c, channels)
    ]
    searched = StepsToSearch.of(times, np.ones(max(len(times) - 1, 0), bool), controls, period)
    if len(searched.steps) < FEWEST_STEPS or not searched.has_enough_inputs:
        return Finding(Following.IDLE)

    def reach(seconds: float) -> int:
        return min(max(round(seconds * fps), LEAST_REACH), len(searched.steps) // 2)

    def lags(seconds: float) -> Times:
        return np.arange(-reach(seconds), reach(seconds) + 1) * period

    pans = [measured[name].to_numpy() for name in PanMeter.columns]
    motion = np.column_stack([*pans, CameraMotion.of(measured).motion])[1:]
    responses = list(camera_responses(searched, motion, lags(CAMERA_REACH)))
    first, places = first_response(responses), list[Response]()
    if not (first and first.is_proof):
        places = list(
            picture_responses(searched, cell_changes(measured)[0], None, lags(PICTURE_REACH))
        )
        first = first_response(responses + places)
    # Chance would have to hit one shift of hundreds, so less evidence confirms that one.
    gauges = [one for one in places if one.evidence is Evidence.GAUGE]
    telling = [one for one in gauges if one.correlation >= GAUGE_CONFIRMS] + responses
    on_time = (one for one in telling if not one.lag and one.stands_out(CONFIRMS))
    first = first or next(on_time, None)
    found = _by_response(first) if first else _by_parts_alone(responses + places)
    # One control may be logged rightly throughout, and another not.
    clear = [one for one in responses + places if found.aligned and one.is_clear]
    if doubt := next(filter(None, map(_unlogged, clear)), None):
        found = replace(found, following=Following.UNCLEAR, stretch=doubt.stretch)
    acted = np.vstack([push_change(control, times[None]) for control in controls]).T
    return replace(
        found,
        shown={one.control.name: one.correlation for one in places},
        track=CameraTrack(
            acted.astype(np.float32), rise(softened_columns(motion), 0), reach(CAMERA_REACH)
        ),
    )


def _by_response(first: Response) -> Finding:
    period = first.searched.period
    found = Finding(
        Following.UNPROVEN,
        first.evidence,
        first.lag // period,
        None,
        first.scores.clip(0).tolist(),
        first.chance,
    )
    if first.evidence is Evidence.PICTURE or not first.is_first:
        return found
    acted, steps = first.acted_at_peak, first.searched.steps
    if dissent := _own_shift(first) or silent_part(acted, first.seen, steps, first.is_proof):
        return replace(
            found, following=dissent.following, shift=dissent.shift, stretch=dissent.stretch
        )
    fits = first.acted(first.lag + np.arange(-1, 2) * period) @ first.seen
    place = found.shift + peak_offset(*fits) + GAUGE_LEAD * (first.evidence is Evidence.GAUGE)
    found = replace(found, shift=round(place))
    if abs(place - found.shift) > AT_SHIFT:
        return replace(found, following=Following.BETWEEN)
    if first.is_proof:
        return replace(found, following=Following.SHIFTED if found.shift else Following.AT_ONCE)
    # At another shift, the game may be slow, or the player may be following the picture.
    return (
        replace(found, following=Following.AT_ONCE) if first.is_sharp and not found.shift else found
    )


def _by_parts_alone(responses: Sequence[Response]) -> Finding:
    """Look for parts with different shifts, which are each other's chance and so hide the whole."""
    for response in responses:
        if response.evidence is not Evidence.PICTURE and (dissent := _own_shift(response)):
            return dissent
    camera = responses[0]
    return Finding(Following.UNCLEAR, scores=camera.scores.clip(0).tolist(), chance=camera.chance)


def _own_shift(response: Response) -> Finding | None:
    """Return a finding if two parts of the steps clearly respond at different shifts."""
    period, parts = response.searched.period, response.part_lags()
    shifts = [lag // period for _, lag in parts]
    if not shifts or np.ptp(shifts) <= max(1, WANDERING // period):
        return None
    worst = int(np.abs(shifts).argmax())
    stretch = _ends(response.searched.steps[parts[worst][0]])
    return Finding(Following.VARYING, response.evidence, shifts[worst], stretch)


def silent_part(acted: Floats, seen: Floats, steps: Indices, is_proof: bool) -> Finding | None:
    """Return a finding if in some part of the steps the screen does not respond as in the rest."""
    doubt = None
    for part in reversed(parts_of(acted, seen)):
        own, rest = (acted[part], seen[part]), (np.delete(acted, part), np.delete(seen, part))
        usual = _correlation(*rest)
        # A control may do nothing for a while, as in a menu, so a screen at rest proves nothing.
        if (
            np.mean(own[1] ** 2) < SILENT * np.mean(rest[1] ** 2)
            or _correlation(*own) > SILENT * usual
        ):
            continue
        expected = usual * np.sqrt(len(own[0]))
        # A screen that moves while the log rests may be the game's doing, as after a death.
        has_inputs = np.mean(own[0] ** 2) > SILENT * np.mean(rest[0] ** 2)
        if has_inputs and expected > PROOF and is_proof:
            return Finding(Following.PARTLY, stretch=_ends(steps[part]))
        if expected > DOUBT:
            doubt = doubt or Finding(Following.UNCLEAR, stretch=_ends(steps[part]))
    return doubt


def _unlogged(response: Response) -> Finding | None:
    """Return a doubt if the controls rest for long while the screen does what they do elsewhere."""
    acted, seen = response.acted_at_peak, response.seen
    rests = runs_of(np.abs(acted - np.median(acted)) < 1e-3 * np.abs(acted).max())
    rest = slice(*max(rests, key=lambda ends: ends[1] - ends[0], default=(0, 0)))
    if len(seen[rest]) < LONG_REST * len(seen):
        return None
    acted, elsewhere = np.delete(acted, rest), np.delete(seen, rest)
    energy = np.mean(elsewhere**2)
    unexplained = energy * (1 - _correlation(acted, elsewhere) ** 2)
    if np.mean(seen[rest] ** 2) <= max(2 * unexplained, energy / 2):
        return None
    return Finding(Following.UNCLEAR, stretch=_ends(response.searched.steps[rest]))


def peak_offset(before: float, peak: float, after: float) -> float:
    """Return where a pointed peak lies, in steps from the middle of three neighbouring values."""
    return float((after - before) / (2 * (max(before, peak, after) - min(before, after)) + 1e-9))


def _correlation(one: Floats, other: Floats) -> float:
    return float(standardized(one) @ standardized(other))


def _ends(steps: Indices) -> tuple[int, int]:
    return int(steps[0]), int(steps[-1]) + 1
