"""The steps of all lessons in one row, and windows of them at the same or a lower rate."""

from dataclasses import dataclass

import numpy as np

from playshard.arrays import Flags, Floats, Halves, Indices
from playshard.extract.labeller.motion import DISTANCES
from playshard.schemas.channels import Kind

# The network sees this many steps before and after the one that it labels, and once it is exported
# takes the second number at a time.
CONTEXT, CHUNK = 16, 256
# A value that is off by less than this many spreads of its channel is right.
TOLERANCE = 0.25


@dataclass(frozen=True)
class StepTable:
    motion: Halves  # [steps, WIDTH]
    span: Floats  # [steps] in periods of the labeller's rate; 0 for a blank row
    actions: Floats  # [steps, channels], NaN where nothing is to be learnt
    kinds: tuple[Kind, ...]

    def take(self, rows: slice) -> "StepTable":
        return StepTable(self.motion[rows], self.span[rows], self.actions[rows], self.kinds)

    def merged(self, bounds: Indices) -> "StepTable":
        """As if only the frames at these rows had been captured."""
        part = self.take(slice(bounds[0], bounds[-1]))
        starts, counts = bounds[:-1] - bounds[0], np.diff(bounds)
        motion = np.array(part.motion[starts + counts - 1])
        motion[:, DISTANCES] = np.add.reduceat(part.motion[:, DISTANCES].astype(np.float32), starts)
        span = np.add.reduceat(part.span, starts) * (np.minimum.reduceat(part.span, starts) > 0)
        total = np.add.reduceat(part.actions, starts)
        actions = np.select(
            [self.of_kind(Kind.BUTTON), self.of_kind(Kind.DELTA)],
            [total.clip(max=1), total],
            total / counts[:, None],
        )
        return StepTable(motion, span, actions.astype(np.float32), self.kinds)

    def of_kind(self, kind: Kind) -> Flags:
        return np.array([own is kind for own in self.kinds])

    def per_period(self) -> Floats:
        """The actions, with movements as speeds."""
        spans = np.where(self.of_kind(Kind.DELTA), self.span.clip(0.5)[:, None], 1)
        return np.asarray(self.actions / spans, np.float32)
