"""Units of time, and measuring a frame rate from timestamps.

Time is integer nanoseconds from real timestamps. Seconds appear only where people read them.
"""

from fractions import Fraction
from typing import TypeAlias

import numpy as np

from playshard.arrays import Times

Nanos: TypeAlias = int

SECOND: Nanos = 1_000_000_000
MILLISECOND: Nanos = 1_000_000
NEVER: Nanos = 2**62

# Missing frames or unreadable labels up to this long are bridged; anything longer ends a clip.
# The extra 2 ms absorb the rounding of containers that store milliseconds.
LONGEST_BRIDGE: Nanos = 102 * MILLISECOND

# A row this close to a frame means that frame: both clocks may be rounded to milliseconds.
ROUNDING: Nanos = 11 * MILLISECOND // 10

# The rate given to footage that has none: a single frame, or frames stored only on change.
DEFAULT_FPS = 30.0

# A measured rate this close to a standard one is that one: 1 ms of rounding in 1/3 s.
RATE_SNAP = 0.003
# This close, the timestamps were not rounded at all.
EXACT_RATE = 1e-6


def nanos(seconds: float | Fraction) -> Nanos:
    return round(seconds * SECOND)


def exact_rate(fps: float) -> Fraction:
    """Return the fraction that a frame rate stands for: 29.97 is 30000/1001."""
    broadcast = Fraction(round(fps * 1.001) * 1000, 1001)
    if fps > 20 and abs(broadcast - fps) < 0.0011:
        return broadcast
    return Fraction(fps).limit_denominator(1000)


def nearest(times: Times, marks: Times) -> Times:
    """Return for each time the closest of the sorted `marks`."""
    return marks[np.searchsorted((marks[1:] + marks[:-1]) // 2, times)]


def measure_fps(times: Times) -> float:
    """Return the rate at which frames were captured, unaffected by dropped frames and jitter."""
    steps = np.diff(times)
    if not len(steps):
        return DEFAULT_FPS
    # Drops only lengthen steps, so the lower quartile is a single step even when most are lost.
    single = np.quantile(steps, 0.25, method="lower")
    counts = np.rint(steps / steps[np.abs(steps - single) < single / 2].mean())
    unbroken = steps <= single + LONGEST_BRIDGE
    fps = float(SECOND * counts[unbroken].sum() / steps[unbroken].sum())
    whole = round(fps)
    standard = [whole, whole / 1.001] if whole in (24, 30, 48, 60, 120, 240) else [whole]
    closest = min(standard, key=lambda rate: abs(rate - fps))
    # In short footage, rounded timestamps hide the 0.1% between 30 and 29.97.
    exact = abs(closest - fps) < EXACT_RATE * fps
    if not exact and abs(fps - whole) * steps[unbroken].sum() < 0.7 * MILLISECOND * whole:
        closest = whole
    return round(float(closest if abs(closest - fps) < RATE_SNAP * fps else fps), 3)
