"""The examples from which a gauge is learned, and what they say about each pixel.

Patches of one place and a channel's logged values go in. Out come the pixels that follow the
channel, and the error of any proposed gauge.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from playshard.arrays import Flags, Floats
from playshard.extract.hud.gauges import open_gauge
from playshard.schemas.channels import Kind
from playshard.schemas.gauges import AnyGauge
from playshard.schemas.geometry import Box, Size

LEVELS = 32
# Noise of this many levels is in every pixel, so a pixel must vary more to be explained.
NOISE = 4.0
# Scenery drifts with any slow control, but only a gauge changes within this many frames of it.
INSTANT = 2
# A pixel follows a value by a polynomial of this degree.
DEGREE = 6
# A pixel is part of the control if its correlation with the value is at least this.
FOLLOWS = 0.2
# That must also be at least this share of the best pixel's.
NEAR_BEST = 0.45
# Another channel shows too if the changes of some pixel correlate this well with its own.
SHOWN = 0.3
# A patch that is less than this share of the largest follows it by chance.
LEAST_PART = 0.15
# A reading this far from the log is a wrong label, and not just an inexact one.
FAR_OFF = 0.15


@dataclass(frozen=True)
class Examples:
    """Patches of one place on many frames, with the value that a channel had on each.

    A gauge that is proposed for them has its box in the patches' own pixels.
    """

    patches: Floats  # YCC, [3, frames, height, width]
    values: Floats
    kind: Kind
    others: Floats  # [frames, channels]: every channel's value, and 0 where that is unknown

    @property
    def size(self) -> Size:
        return Size(self.patches.shape[3], self.patches.shape[2])

    def some(self, which: Flags | slice) -> "Examples":
        """Return the examples on the frames that `which` selects."""
        return Examples(
            self.patches[:, which] if isinstance(which, slice) else self.patches.compress(which, 1),
            self.values[which],
            self.kind,
            self.others[which],
        )

    def few(self, count: int) -> "Examples":
        """Return at most `count` of the examples, evenly spaced."""
        return self.some(slice(None, None, len(self.values) // count + 1))

    def read(self, spec: AnyGauge) -> Floats:
        """Return what a gauge reads on each frame, within the kind's limits, or NaN."""
        gauge = open_gauge(spec)
        inside = gauge.box.within(self.size)
        if not inside.area:
            return np.full(self.patches.shape[1], np.nan, np.float32)
        patches, box = self.patches[(..., *inside.slices)], gauge.box
        if inside != box:
            rows = inside.y - box.y, box.bottom - inside.bottom
            columns = inside.x - box.x, box.right - inside.right
            patches = np.pad(patches, ((0, 0), (0, 0), rows, columns), "edge")
        return gauge.read(patches).value.clip(*self.kind.limits)

    def error(self, spec: AnyGauge) -> float:
        """Return a gauge's mean absolute error.

        An unreadable frame costs as much as a bad guess.
        """
        return float(np.nan_to_num(np.abs(self.read(spec) - self.values), nan=0.5).mean())

    def misread(self, spec: AnyGauge) -> Flags:
        """Return the frames on which a gauge gives a value, and that is far from the log's."""
        return np.asarray(np.abs(self.read(spec) - self.values) > FAR_OFF)

    @property
    def blind_error(self) -> float:
        """The mean absolute error of always guessing the median value."""
        return float(np.abs(self.values - np.median(self.values)).mean())

    @cached_property
    def by_level(self) -> tuple[Floats, Floats, Floats]:
        """The frames grouped by value: each group's mean value, frame count and mean patch.

        The patches are `[3, groups, height, width]`.
        """
        low, high = self.kind.limits
        level = np.rint((self.values - low) / (high - low) * LEVELS)
        member = (level == np.unique(level)[:, None]).astype(np.float32)
        counts = member.sum(axis=1)
        weights = member / counts[:, None]
        pictures = weights @ self.patches.reshape(3, len(level), -1)
        return weights @ self.values, counts, pictures.reshape(3, -1, *self.patches.shape[2:])

    @cached_property
    def _variance(self) -> Floats:
        return np.array([[plane.var(axis=0) + NOISE**2] for plane in self.patches], np.float32)

    def share_of_variance(self, variance: Floats) -> Floats:
        """Divide variances by each pixel's total variance, in luma or chroma, whichever is higher.

        `[3, n, height, width]` goes in, and `[n, height, width]` comes out.
        """
        total = self._variance
        chroma = variance[1:].sum(axis=0) / total[1:].sum(axis=0)
        return np.asarray(np.maximum(variance[0] / total[0], chroma))

    @cached_property
    def explained(self) -> Floats:
        """The share of each pixel's variance that the value accounts for."""
        _, counts, pictures = self.by_level
        shares = (counts / counts.sum())[:, None, None]
        away = pictures - (pictures * shares).sum(axis=1, keepdims=True)
        return np.asarray(self.share_of_variance((away**2 * shares).sum(axis=1, keepdims=True))[0])

    @cached_property
    def control(self) -> Floats:
        """A map of the control that shows the value: how strongly each pixel follows it, or 0."""
        score, strength = _following(_changes(self.patches), self.values)
        strong = score > max(FOLLOWS, NEAR_BEST * score.max())
        _, parts = cv2.connectedComponents(strong.astype(np.uint8))
        sizes = np.bincount(parts.ravel(), (strong * score**2).ravel())
        strong &= sizes[np.asarray(parts, int)] >= LEAST_PART * sizes.max()
        return np.asarray(strong * strength, np.float32)

    @cached_property
    def positions(self) -> Floats:
        """The control's position on each frame, as `[frames, 1]`, or `[frames, 2]` for a stick."""
        other = self._other_axis()
        return np.column_stack([self.values, other.values]) if other else self.values[:, None]

    def _other_axis(self) -> "Examples | None":
        """Return the examples of a stick's other axis, or None if the control has none.

        That is the channel that shows best on the same pixels, and not on a gauge beside them.
        """
        if self.kind is not Kind.AXIS or not self.control.any():
            return None
        own = bounds(self.control > 0)
        side = max(own.size)
        square = Box(own.x - (side - own.width) // 2, own.y - (side - own.height) // 2, side, side)
        changes = _changes(self.patches[(..., *square.within(self.size).slices)])
        axes = [
            one for one in self.others.T if (one != self.values).any() and len(np.unique(one)) > 2
        ]
        scores = np.array([_following(changes, one)[0].max() for one in axes])
        for index in np.argsort(-scores)[: np.count_nonzero(scores > SHOWN)]:
            other = replace(self, values=axes[index])
            if other.control.any() and bounds(other.control > 0).shared_area(own):
                return other
        return None


def _changes(patches: Floats) -> Floats:
    """Return the differences along the second axis between frames `INSTANT` apart."""
    return patches[:, INSTANT:] - patches[:, :-INSTANT]


def _following(changes: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return how well each pixel's changes correlate with the value's, and their size.

    The pixel may depend on the value in any smooth way.
    """
    powers = np.vander(values, DEGREE + 1)[:, :-1].T
    _, strengths, basis = np.linalg.svd(_changes(powers), full_matrices=False)
    flat = changes.reshape(*changes.shape[:2], -1)
    explained = ((basis[strengths > 0.01] @ flat) ** 2).sum(axis=(0, 1))
    total = np.einsum("cij,cij->j", flat, flat) + flat.shape[1] * NOISE**2
    score = cv2.blur(np.sqrt(explained / total).reshape(changes.shape[2:]), (3, 3))
    return np.asarray(score, np.float32), np.sqrt(explained).reshape(score.shape)


def bounds(mask: Flags) -> Box:
    """Return the smallest box around the true pixels of a mask."""
    rows, columns = np.nonzero(mask)
    return Box.around(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
