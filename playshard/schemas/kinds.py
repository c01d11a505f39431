"""The kinds of channel, and all the arithmetic that differs between them.

Values and times of one channel go in. What comes out is the action of each step, the values that
fill a gap, a thinned log's values, or whether a value is valid or at rest. To add a kind, add a
member to `Kind` and an entry to `_RULES`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from playshard.arrays import Doubles, Flags, Indices, Times


@dataclass(frozen=True)
class StepSlices:
    """One channel's log, cut at every row and every step's bound, so each slice has one value."""

    held: Doubles  # [slices] the value that holds during each; NaN is unknown
    lengths: Times  # [slices] nanoseconds
    first_slice: Indices  # [steps] the slice with which each step begins
    step_lengths: Times  # [steps] nanoseconds
    row_values: Doubles  # [rows] of the rows within the steps, even those that hold for no time
    row_steps: Indices  # [rows] the step that each of those rows falls in
    aimed: Indices  # [steps] the slice in which a mouse button first goes down, or else the last


class Kind(StrEnum):
    """What a channel's values mean, and so how they are checked and combined.

    The first three go from the narrowest to the widest. A log's column gets the widest it needs.
    """

    BUTTON = "button"  # 0 or 1
    TRIGGER = "trigger"  # 0 to 1
    AXIS = "axis"  # -1 to 1; right and up are positive
    DELTA = "delta"  # mouse counts: each event is a movement, not a position
    POSITION = "position"  # 0 to 1 across the picture, from its top left

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest valid value."""
        return _RULES[self].limits

    @property
    def slack(self) -> float:
        """How far from 0 a control at rest can be."""
        return _RULES[self].slack

    @property
    def is_binary(self) -> bool:
        """Whether the only values are 0 (released) and 1 (pressed)."""
        return _RULES[self].is_binary

    @property
    def is_movement(self) -> bool:
        """Whether a row is a movement at one moment, rather than a level that holds."""
        return _RULES[self].is_movement

    @property
    def is_place(self) -> bool:
        """Whether a value says where something is, so that no value is rest or amounts to more."""
        return _RULES[self].is_place

    @property
    def counts_brief_events(self) -> bool:
        """Whether a row counts in full towards its step however short it is, as a tap does."""
        return self.is_binary or self.is_movement

    def holds(self, other: "Kind") -> bool:
        """Tell whether every value of the other kind is one of this kind, and means the same."""
        is_alike = (self.is_movement, self.is_place) == (other.is_movement, other.is_place)
        is_alike &= self.is_binary <= other.is_binary
        return is_alike and bool(self.is_valid(other.limits).all())

    def is_active(self, values: ArrayLike) -> Flags:
        """Return where the control is away from rest. An unknown value (NaN) is not active.

        A place is active where it differs from the one before it along the first axis.
        """
        if self.is_place:
            values = np.diff(values, axis=0, prepend=np.asarray(values)[:1])
        return np.asarray(np.abs(values) > self.slack)

    def is_valid(self, values: ArrayLike, tolerance: float = 0.0) -> Flags:
        """Return where the values are ones that this kind can have. NaN is not.

        A range is widened by `tolerance` at both ends. A binary value must be exact.
        """
        given, (low, high) = np.asarray(values), self.limits
        if self.is_binary:
            return np.asarray((given == 0) | (given == 1))
        return (given >= low - tolerance) & (given <= high + tolerance)

    def describe_valid(self, range_prefix: str = "", largest: float = inf) -> str:
        """Return the valid values in words for a message, such as "0 or 1" or "-1 to 1".

        A range starts with `range_prefix`, and its ends are capped at plus and minus `largest`.
        """
        if self.is_binary:
            return "0 or 1"
        low, high = np.clip(self.limits, -largest, largest)
        return f"{range_prefix}{low:g} to {high:g}"

    def gather(self, slices: StepSlices) -> Doubles:
        """Return each step's action. A step with any unknown moment is NaN."""
        return _RULES[self].gather(slices)

    def bridge(self, before: Doubles, after: Doubles, share: Doubles) -> Doubles:
        """Return values for unknown rows, given the known values either side of each.

        `share` says how far each row lies from `before` (0) towards `after` (1).
        """
        return _RULES[self].bridge(before, after, share)

    def thin(self, times: Times, values: Doubles, kept: Indices) -> Doubles:
        """Return a value for each `kept` row that stands for it and the dropped rows after it."""
        return _RULES[self].thin(times, values, kept)


def _gather_any_press(slices: StepSlices) -> Doubles:
    action = np.maximum.reduceat(slices.held, slices.first_slice)
    # A press and its release can share one timestamp, and so hold in no slice.
    pressed = slices.row_steps[slices.row_values == 1]
    action[pressed] = np.maximum(action[pressed], 1)
    return action


def _gather_mean(slices: StepSlices) -> Doubles:
    return np.add.reduceat(slices.held * slices.lengths, slices.first_slice) / slices.step_lengths


def _gather_sum(slices: StepSlices) -> Doubles:
    # Zero times a value is 0 or NaN, so this marks the steps that have an unknown moment.
    action = np.add.reduceat(0 * slices.held, slices.first_slice)
    np.add.at(action, slices.row_steps, np.nan_to_num(slices.row_values))
    return action


def _gather_at_click(slices: StepSlices) -> Doubles:
    return slices.held[slices.aimed] + np.add.reduceat(0 * slices.held, slices.first_slice)


def _bridge_by_holding(before: Doubles, after: Doubles, share: Doubles) -> Doubles:
    return before


def _bridge_linearly(before: Doubles, after: Doubles, share: Doubles) -> Doubles:
    return before + share * (after - before)


def _bridge_with_rest(before: Doubles, after: Doubles, share: Doubles) -> Doubles:
    return np.zeros_like(before)


def _thin_to_maximum(times: Times, values: Doubles, kept: Indices) -> Doubles:
    return np.maximum.reduceat(values, kept)


def _thin_to_mean(times: Times, values: Doubles, kept: Indices) -> Doubles:
    held = np.diff(times, append=times[-1])
    lengths, merged = np.add.reduceat(held, kept), values[kept]
    several = (np.diff(kept, append=len(times)) > 1) & (lengths > 0)
    merged[several] = np.add.reduceat(values * held, kept)[several] / lengths[several]
    return merged


def _thin_to_sum(times: Times, values: Doubles, kept: Indices) -> Doubles:
    return np.add.reduceat(values, kept)


def _thin_to_first(times: Times, values: Doubles, kept: Indices) -> Doubles:
    return values[kept]


@dataclass(frozen=True)
class _KindRules:
    """All that sets one kind apart. `Kind` has a documented property or method for each field."""

    limits: tuple[float, float]
    gather: Callable[[StepSlices], Doubles]
    bridge: Callable[[Doubles, Doubles, Doubles], Doubles]
    thin: Callable[[Times, Doubles, Indices], Doubles]
    slack: float = 0.0
    is_binary: bool = False
    is_movement: bool = False
    is_place: bool = False


# A stick or trigger that nobody touches does not return exactly to 0.
ANALOG_SLACK = 0.08

_RULES = {
    Kind.BUTTON: _KindRules(
        limits=(0.0, 1.0),
        gather=_gather_any_press,
        bridge=_bridge_by_holding,
        thin=_thin_to_maximum,
        is_binary=True,
    ),
    Kind.TRIGGER: _KindRules(
        limits=(0.0, 1.0),
        gather=_gather_mean,
        bridge=_bridge_linearly,
        thin=_thin_to_mean,
        slack=ANALOG_SLACK,
    ),
    Kind.AXIS: _KindRules(
        limits=(-1.0, 1.0),
        gather=_gather_mean,
        bridge=_bridge_linearly,
        thin=_thin_to_mean,
        slack=ANALOG_SLACK,
    ),
    Kind.DELTA: _KindRules(
        limits=(-inf, inf),
        gather=_gather_sum,
        bridge=_bridge_with_rest,
        thin=_thin_to_sum,
        is_movement=True,
    ),
    Kind.POSITION: _KindRules(
        limits=(0.0, 1.0),
        gather=_gather_at_click,
        bridge=_bridge_by_holding,
        thin=_thin_to_first,
        is_place=True,
    ),
}
