"""How a control looks in each position, and the few sums of pixels that tell positions apart.

Twenty seconds hold few positions, each before one piece of scenery, and a network learns those by
heart. So the looks are parted from all else that changes the picture, which counts as noise.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from playshard.arrays import Floats

# A look is a sum of bumps over the positions: so many along one channel, or along each of two.
BUMPS = (17, 12)
# A bump's width, in steps between two of them.
WIDTH = 1.3
RIDGE = 0.2
# Scenery lasts from frame to frame, so the fit looks at changes: this much of a frame is taken
# off the next.
LASTING = 0.85
# The variance, in squared levels, that any cell may have beyond what the examples show.
UNSEEN = 60.0
# A sum is kept if the position moves it by this share of its noise, in variance.
TELLING, MOST_SUMS = 0.02, 48


@dataclass(frozen=True)
class Looks:
    positions: Floats  # [frames, 1 or 2]: those that were seen
    mean: Floats  # [inputs]
    weights: Floats  # [bumps, inputs]

    @classmethod
    def fit(cls, inputs: Floats, positions: Floats) -> "Looks":
        """`inputs` are those of successive frames."""
        bumps, mean = _bumps(positions, positions), inputs.mean(axis=0)
        steps, changes = (rows[1:] - LASTING * rows[:-1] for rows in (bumps, inputs - mean))
        normal = steps.T @ steps + RIDGE * np.eye(steps.shape[1])
        return cls(positions, mean, (np.linalg.solve(normal, steps.T) @ changes).astype(np.float32))

    def noise(self, inputs: Floats, positions: Floats) -> Floats:
        """The covariance of what the looks leave unexplained in these examples."""
        rest = inputs - self.mean - _bumps(positions, self.positions) @ self.weights
        return np.asarray(rest.T @ rest / len(rest))

    def telling_sums(self, noise: Floats) -> Floats:
        """`[inputs, sums]`. The noise moves each sum by about 1."""
        bumps = _bumps(self.positions, self.positions)
        spreads, directions = np.linalg.eigh(np.cov(bumps.T))
        signal = (directions * np.sqrt(spreads.clip(0))).T @ self.weights
        filters = np.linalg.solve(noise + UNSEEN * np.eye(len(noise)), signal.T)
        ratios, mixtures = np.linalg.eigh(signal @ filters)
        count = int(np.clip((ratios > TELLING).sum(), 1, MOST_SUMS))
        sums = filters @ mixtures[:, -count:] / np.sqrt(ratios[-count:].clip(1e-9))
        return np.asarray(sums, np.float32)

    def on_grid(self, counts: tuple[int, int]) -> Floats:
        """`[positions, inputs]`, less the mean look, at even steps over those that were seen."""
        axes = [
            np.linspace(seen.min(), seen.max(), count)
            for seen, count in zip(self.positions.T, counts, strict=False)
        ]
        return _bumps(np.array(list(product(*axes))), self.positions) @ self.weights


def _bumps(positions: Floats, seen: Floats) -> Floats:
    """`[frames, bumps]`, with a slope for each channel and a constant as the last ones."""
    shares = (positions - seen.min(axis=0)) / np.maximum(np.ptp(seen, axis=0), 1e-3)
    count = BUMPS[shares.shape[1] - 1]
    centres = np.array(list(product(np.linspace(-0.05, 1.05, count), repeat=shares.shape[1])))
    away = ((shares[:, None] - centres) ** 2).sum(axis=2) * ((count - 1) / WIDTH) ** 2
    columns = [np.exp(-away / 2), 4 * shares - 2, np.full(len(shares), 5)]
    return np.column_stack(columns).astype(np.float32)
