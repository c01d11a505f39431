"""What the controls and the screen did in each step, in a form that can be correlated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Indices, Times
from playshard.recordings.controls import Control
from playshard.schemas.time import MILLISECOND, Nanos

Values = TypeVar("Values", Floats, Doubles)
# What a control did in each step between the bounds, which are `[lags, steps + 1]`.
Signal = Callable[[Control, Times], Doubles]

# A control is tried only if it changes in this many steps, and a search needs this many in all.
FEWEST_CHANGES, FEWEST_IN_ALL = 5, 15
# A longer step sums up several of a game's frames, which spreads one effect over two steps.
LONG_STEP: Nanos = 60 * MILLISECOND
# Added to a norm, so that what never moves correlates with nothing.
STILL = 1e-6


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
        return round((1.9 if self.period > LONG_STEP else 0.9) * self.period)

    def acted(self, signal: Signal, control: Control, lags: Times) -> Floats:
        """Return a control's signal in each step if it shows after each lag: `[lags, steps]`."""
        return standardized(signal(control, self.times - lags[:, None])[:, self.steps].T).T


def changed(times: Times, controls: Sequence[Control]) -> Flags:
    """Flag the steps between these times in which any control changed."""
    flags = np.zeros(max(len(times) - 1, 0), bool)
    for control in controls:
        flags |= np.diff(np.searchsorted(control.changes, times)) > 0
    return flags


def push_change(control: Control, bounds: Times) -> Doubles:
    """Return how much harder than in the step before a control turned the camera in each step."""
    push = control.push(bounds)
    return rise(softened(push) if control.is_movement else push, 1)


def level_change(control: Control, bounds: Times) -> Doubles:
    """Return how far a control moved in each step, with its sign, as a gauge would show it."""
    return softened(control.change(bounds))


def effort_change(control: Control, bounds: Times) -> Doubles:
    """Return how much harder than in the step before a control was used, in either direction."""
    return rise(control.effort(bounds), 1)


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


def without_slow_part(rows: Doubles | Floats, width: int) -> Doubles:
    """Subtract from each row its running mean over `width` steps."""
    rows = np.ascontiguousarray(rows, np.float64)
    return np.asarray(rows - cv2.blur(rows, (width, 1)))


def without_outliers(columns: Floats, count: int) -> Floats:
    """Cut each column's largest values down to the size of the next one, and standardize it."""
    rank = -min(count, len(columns))
    limits = np.partition(np.abs(columns), rank, axis=0)[rank]
    return standardized(columns.clip(-limits, limits))
