"""One place of the picture over many frames, with the value that a channel had on each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from playshard.arrays import Flags, Floats
from playshard.extract.hud.gauges import open_gauge
from playshard.schemas.channels import Kind
from playshard.schemas.gauges import AnyGauge
from playshard.schemas.geometry import Box, Size

LEVELS = 32
# Noise of this many levels is in every pixel, so a pixel must vary more to be explained.
NOISE = 4.0


@dataclass(frozen=True)
class Examples:
    """Gauges that are proposed for it have their boxes in its own pixels."""

    patches: Floats  # YCC, [3, frames, height, width]
    values: Floats
    kind: Kind

    @property
    def size(self) -> Size:
        return Size(self.patches.shape[3], self.patches.shape[2])

    def some(self, which: Flags | slice) -> "Examples":
        return Examples(
            self.patches[:, which] if isinstance(which, slice) else self.patches.compress(which, 1),
            self.values[which],
            self.kind,
        )

    def few(self, count: int) -> "Examples":
        return self.some(slice(None, None, len(self.values) // count + 1))

    def read(self, spec: AnyGauge) -> Floats:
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
        """The mean absolute error. An unreadable frame costs as much as a bad guess."""
        return float(np.nan_to_num(np.abs(self.read(spec) - self.values), nan=0.5).mean())

    @property
    def blind_error(self) -> float:
        """That of the best guess without looking."""
        return float(np.abs(self.values - np.median(self.values)).mean())

    @cached_property
    def by_level(self) -> tuple[Floats, Floats, Floats]:
        """For each level of the value that occurs: its mean value, frames and mean picture."""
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
        """`[3, n, height, width]` in luma or in chroma, whichever shows it better."""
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


def bounds(mask: Flags) -> Box:
    rows, columns = np.nonzero(mask)
    return Box.around(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
