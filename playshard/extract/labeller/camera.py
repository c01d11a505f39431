"""Telling a camera's turn from its walk, which near a wall moves the picture just as much.

A walk moves each point along a line from the heading, by however much its depth says. What moves it
across that line is the turn. A network learns this only from far more play than a few minutes.
"""

import numpy as np

from playshard.arrays import Floats
from playshard.schemas.geometry import Size

# Motion is in half widths of the picture, and the doubt is the logarithm of the turn's variance.
MEASURES = ("turn right", "turn down", "walk forward", "walk right", "doubt", "support")

HEADINGS = 12
# A cell this far off a fit counts half: at first the one, and in the end the other.
SLACKS = (0.008, 0.003, 0.001, 0.001)
# Against turning right, down and around the line of sight. Games hardly roll.
PRIOR = np.diag([2e-4, 2e-2, 2e-1]).astype(np.float32)
# A walk costs a cell that moves against it by the first amount, and a little one that moves with it
# by the second, so that standing still wins where it fits.
AGAINST, WITH, WALK_COST = 0.01, 0.02, 0.2
# Neighbouring cells err together, so this many count as one.
CELLS_ALIKE = 3


class CameraFit:
    """It takes the view to be 90 degrees wide. For another, the turn is off by a factor."""

    def __init__(self, grid: Size) -> None:
        across, down = ((np.arange(side) - (side - 1) / 2) * 2 / grid.width for side in grid)
        self._places = np.array(np.meshgrid(across, down), np.float32).reshape(2, -1)
        angles = np.arange(HEADINGS, dtype=np.float32)[:, None] * np.float32(np.pi / HEADINGS)
        self._forward, self._right = np.cos(angles), np.sin(angles)

    def __call__(self, flow: Floats, trust: Floats) -> Floats:
        """`flow` is `[2, cells]` in half widths. Returns `MEASURES`, as the picture moved."""
        x, y = self._places + flow / 2
        along = np.stack([x * self._forward - self._right, y * self._forward])
        along /= np.hypot(*along) + 0.02  # [2, headings, cells]
        # [2, 3, cells]: how each kind of turn moves each cell.
        turning = np.array([[1 + x * x, x * y, -y], [x * y, 1 + y * y, x]])
        basis = along[0, :, None] * turning[1] - along[1, :, None] * turning[0]
        across = along[0] * flow[1] - along[1] * flow[0]
        weights = np.broadcast_to(trust, across.shape)
        for slack in SLACKS:
            weighted = basis * weights[:, None]
            inverse = np.linalg.inv(weighted @ basis.swapaxes(1, 2) + PRIOR)
            turns = (inverse @ (weighted @ across[..., None]))[..., 0]
            misfit = (across - (turns[:, None] @ basis)[:, 0]) ** 2 / 2
            weights = trust / (1 + misfit / slack**2)

        # Each heading, forwards and backwards, counts by how well it fits.
        walked = (along * (flow[:, None] - turns @ turning)).sum(axis=0)
        cost = np.log1p(misfit / SLACKS[-1] ** 2) + WALK_COST * np.log1p(np.abs(walked) / WITH)
        against = np.log1p((np.stack([walked, -walked]).clip(max=0) / AGAINST) ** 2)
        costs = (cost + against) @ trust
        odds = np.exp((costs.min() - costs) / CELLS_ALIKE).sum(axis=0)
        odds /= odds.sum()
        right, down, _ = odds @ turns
        variance = odds @ (inverse[:, 0, 0] * 32 * SLACKS[-1] ** 2 + (turns[:, 0] - right) ** 2)
        pace = odds * (walked * weights).sum(axis=1) / (weights.sum(axis=1) + 1e-3)
        walk = pace @ self._forward[:, 0], pace @ self._right[:, 0]
        return np.array([right, down, *walk, np.log(variance + 1e-8), trust.mean()], np.float32)
