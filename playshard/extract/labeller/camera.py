"""Estimating a camera's turn and walk: points tracked over one step go in, `MEASURES` come out.

Near a wall, a walk moves the picture as much as a turn. But a walk moves each point along a line
from the heading, by however much its depth says, and what moves it across that line is the turn. A
network learns this only from far more play than a few minutes.

Vectors are right, down and forward, and angles are radians. Several headings are fitted side by
side, since a wall allows two answers, and each counts by how well it fits.

This is apart from the analysis pass's cheap camera meter because stored labellers were trained on
exactly these numbers, so they cannot change.
"""

import numpy as np

from playshard.arrays import Floats
from playshard.extract.labeller.tracks import Tracks
from playshard.schemas.geometry import Size

# The turn is as the picture moved. Motion is in pixels, and the doubt is the logarithm of the
# turn's variance in radians. The support is the trust of the points that fit, in hundreds.
MEASURES = ("turn right", "turn down", "walk forward", "walk right", "doubt", "support")
NOTHING_SEEN = np.zeros(len(MEASURES), np.float32)

FEWEST_POINTS, HEADINGS = 6, 10
# A point is off its line by this much as a rule.
SLACK = 0.0015
# It moves against the walk by this much as a rule.
AGAINST = 0.004
# In each round of the fit, those two are this many times as large.
LOOSENESS = (4, 2, 1, 1)
# The scale of a point's motion with the walk.
WITH = 0.02
# Such motion costs this much, so that standing still wins where it fits.
WALK_COST = 0.12
# No point's misfit costs more than this.
STRAY_COST = 4
# How far a step turns around each axis as a rule. Games hardly roll.
USUAL_TURN = np.array([0.02, 0.15, 0.005], np.float32)
# How steeply a walk climbs as a rule.
USUAL_CLIMB = 0.3
# In the very first round, motion along the lines counts for this share of that across them.
FIRST_ALONG = 0.003
# One round moves a heading by no more than this.
LONGEST_STRIDE = 0.4
# Neighbouring points err together, so each counts for this much.
SHARE = 0.5

_PRIOR = np.array([*USUAL_TURN, LONGEST_STRIDE, USUAL_CLIMB], np.float32) ** -2
_ANGLES = np.arange(HEADINGS, dtype=np.float32) * np.float32(2 * np.pi / HEADINGS) + 0.1


def camera_motion(tracks: Tracks, size: Size) -> Floats:
    """Estimate the camera's turn and walk from tracked points, in the order of `MEASURES`.

    The view is taken to be 90 degrees wide. For another, the turn is less exact.
    """
    if len(tracks.trust) < FEWEST_POINTS:
        return NOTHING_SEEN
    fit = _CameraFit(_rays(tracks.start, size), _rays(tracks.end, size))
    trust = SHARE * tracks.trust
    # The first round has no residuals to judge by yet.
    alike = trust / np.float32(WITH**2)
    fit.improve(alike, alike * np.float32(FIRST_ALONG), steer=False)
    for looseness in LOOSENESS:
        fit.improve(*fit.weights(trust, looseness), steer=True)

    costs = fit.point_costs()
    total = costs @ trust + fit.turns**2 @ _PRIOR[:3] / 2
    total += np.log1p(_PRIOR[4] * fit.headings[:, 1] ** 2 / 2)
    odds = np.exp(total.min() - total)
    odds /= odds.sum()
    up, right, _ = odds @ fit.turns
    variance = odds @ (fit.variances + (fit.turns[:, 1] - right) ** 2)
    fitting = np.exp(-costs) * tracks.trust
    support = fitting.sum(axis=1)
    pace = odds * (fit.along * fitting).sum(axis=1) / support
    walk_right, _, walk_forward = pace @ fit.headings
    moves = np.multiply([right, -up, walk_forward, walk_right], size.width / 2)
    return np.array([*moves, np.log(variance + 1e-8), odds @ support / 100], np.float32)


class _CameraFit:
    """A Gauss-Newton fit of the camera's turn and heading, from several starting headings.

    Each array has a row for each of `HEADINGS`.
    """

    def __init__(self, before: Floats, after: Floats) -> None:
        self._moves, self._rays = after - before, (after + before) / 2
        x, y, z = self._rays
        # A vector times this is each ray's cross product with it.
        self._crossing = np.array([[0 * x, z, -y], [-z, 0 * x, x], [y, -x, 0 * x]]).reshape(3, -1)
        self._bearings, self._slopes = _ANGLES.copy(), np.zeros(HEADINGS, np.float32)
        self.turns = np.zeros((HEADINGS, 3), np.float32)
        self.variances = np.ones(HEADINGS, np.float32)
        self._measure()

    def _measure(self) -> None:
        """Update each point's residuals: its motion less the turn, across and along its line."""
        sine, cosine = np.sin(self._bearings), np.cos(self._bearings)
        down, level = np.sin(self._slopes), np.cos(self._slopes)
        frames = np.array(
            [
                [sine * level, down, cosine * level],
                [cosine, 0 * down, -sine],
                [-sine * down, level, -cosine * down],
            ]
        ).transpose(2, 0, 1)
        self.headings, self._steering = frames[:, 0], frames[:, 1:]
        ahead = (self.headings @ self._rays)[:, None]
        normals = self._crossed(self.headings)
        self._scale = 1 / np.sqrt((normals * normals).sum(axis=1, keepdims=True) + 1e-3)
        self._normals = normals * self._scale
        self._lines = (ahead * self._rays - self.headings[..., None]) * self._scale
        left = self._moves + self._crossed(self.turns)
        self.across = (self._normals * left).sum(axis=1)
        self.along = (self._lines * left).sum(axis=1)

    def _crossed(self, vectors: Floats) -> Floats:
        """Return the cross product of every ray with each vector, `[HEADINGS, 3, points]`."""
        return np.asarray(vectors @ self._crossing).reshape(HEADINGS, 3, -1)

    def weights(self, trust: Floats, looseness: float) -> tuple[Floats, Floats]:
        """Return robust weights for the residuals (across, along).

        A far-off point counts little.
        """
        squares = self.along**2
        against, onward = (looseness * AGAINST) ** 2 + squares / 2, (WITH**2 + squares) / WALK_COST
        return (
            trust / ((looseness * SLACK) ** 2 + self.across**2 / 2),
            trust / np.where(self.along < 0, against, onward),
        )

    def improve(self, of_across: Floats, of_along: Floats, steer: bool) -> None:
        """Take one Gauss-Newton step with these weights. The headings move only if `steer`."""
        by_heading = (self._steering @ self._normals) * self._scale * self.along[:, None]
        slopes = np.concatenate([self._lines, -by_heading if steer else 0 * by_heading], axis=1)
        weighted, normals = slopes * of_across[..., None, :], self._normals * of_along[..., None, :]
        curvature = weighted @ slopes.swapaxes(1, 2) + np.diag(_PRIOR)
        curvature[:, :3, :3] += normals @ self._normals.swapaxes(1, 2)
        pull = weighted @ self.across[..., None]
        pull[:, :3] -= normals @ self.along[..., None] + (_PRIOR[:3] * self.turns)[..., None]
        pull[:, 4, 0] -= _PRIOR[4] * self._slopes
        inverse = np.linalg.inv(curvature)
        step = (inverse @ pull)[..., 0]
        self.turns, self.variances = self.turns + step[:, :3], inverse[:, 1, 1].clip(min=0)
        aside, down = step[:, 3:].clip(-LONGEST_STRIDE, LONGEST_STRIDE).T
        self._bearings, self._slopes = self._bearings + aside, self._slopes + down
        self._measure()

    def point_costs(self) -> Floats:
        """Return how badly each point fits each heading, as `[HEADINGS, points]`."""
        misfit = (self.across / SLACK) ** 2 + (self.along.clip(max=0) / AGAINST) ** 2
        walking = WALK_COST / 2 * np.log1p((self.along / WITH) ** 2)
        return np.asarray(np.log1p(misfit / 2).clip(max=STRAY_COST) + walking)


def _rays(places: Floats, size: Size) -> Floats:
    """Convert pixel positions `[points, 2]` to unit rays from the camera, `[3, points]`."""
    middle = (np.array(size, np.float32) - 1) / 2
    rays = np.vstack([(places - middle).T * (2 / size.width), np.ones(len(places), np.float32)])
    return np.asarray(rays / np.sqrt((rays * rays).sum(axis=0)), np.float32)
