"""Tracking points: two successive grey pictures go in, and where each point moved comes out.

Optical flow alone loses a flick, and a near wall that slides past. So points are first paired by
their looks, the pairs say how the main surface moved, and flow finds only what is left.

This is apart from the analysis pass's cheap camera meter because stored labellers were trained on
exactly these tracks, so they cannot change.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Pixels

# Up to this many of the strongest blobs and saddles are taken.
MOST_POINTS = 200
# Compression's noise could have made one that is weaker than this.
FAINTEST = 1000
# A point's looks are every second pixel within this many.
RADIUS = 6
# The looks of a pair correlate at least this well.
ALIKE = 0.6
# A surface needs this many pairs.
SURFACE_PAIRS = 8
# Each lies within this many pixels of where the surface puts it.
ON_SURFACE = 3.0
# A surface's area changes by less than this factor.
GROWTH = 3.0
# Pairs that stand still are lettering on the screen, once this share of all pairs moves.
MOVING_SHARE = 0.4
# A pair off the surface is believed if this many pairs near it moved much as it did.
WITNESSES = 4
# Near is within this many pixels.
NEAR = 36
# Flow is taken in a window of this side.
WINDOW = 9
# A point's trust falls off at this error, as a share of the contrast there.
ERROR = 0.37
# A point with less trust is dropped.
LEAST_TRUST = 0.035
# The mean level of an evened picture.
MIDDLE = 128


@dataclass(frozen=True)
class Tracks:
    """Where each tracked point was before and after one step, and how far to trust it."""

    start: Floats  # [points, 2] as x and y in pixels
    end: Floats
    trust: Floats  # [points] from 0 to 1


@dataclass(frozen=True)
class Points:
    """A picture's points of interest, each with a small patch to recognize it by."""

    picture: Pixels
    places: Floats  # [points, 2] as x and y in pixels, the strongest first
    looks: Floats  # [points, samples], each of length 1


def find_points(picture: Pixels, allowed: Flags) -> Points:
    """Find the strongest blobs and saddles in a grey picture whose contrast was evened.

    `allowed` is a coarser grid over the picture, and says where points may lie.
    """
    smooth = cv2.GaussianBlur(picture, (5, 5), 1.2).astype(np.float32)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *order, ksize=5) for order in ((2, 0), (0, 2), (1, 1)))
    strength = np.abs(xx * yy - xy * xy)
    strength[:3] = strength[-3:] = strength[:, :3] = strength[:, -3:] = 0
    peaks = (strength == cv2.dilate(strength, np.ones((5, 5), np.uint8))) & (strength > FAINTEST)
    (height, width), (rows, columns) = picture.shape, allowed.shape
    y, x = np.divmod(np.flatnonzero(peaks), width)
    kept = np.flatnonzero(allowed[y * rows // height, x * columns // width])
    kept = kept[np.argsort(-strength[y[kept], x[kept]])[:MOST_POINTS]]
    x, y = x[kept], y[kept]

    edges = (RADIUS,) * 4
    padded = cv2.copyMakeBorder(smooth, *edges, cv2.BORDER_CONSTANT, value=MIDDLE)
    samples, stride = np.arange(0, 2 * RADIUS + 1, 2), padded.shape[1]
    looks = padded.take((y * stride + x)[:, None] + (samples[:, None] * stride + samples).ravel())
    looks -= looks.mean(axis=1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-3
    return Points(picture, np.column_stack([x, y]).astype(np.float32), looks)


class Tracker:
    """Follows points from each picture to the next, and remembers the last step's surface."""

    def __init__(self) -> None:
        self._last_surface: Doubles | None = None

    def __call__(self, before: Points, after: Points) -> Tracks:
        """Return where the points of `before` are in `after`, without those that were lost."""
        start, size = before.places, before.picture.shape[::-1]
        if min(len(start), len(after.places)) < SURFACE_PAIRS:
            return Tracks(start[:0], start[:0], start[:0, 0])
        paired, partners = _pairs(before, after)
        found = _surface(start[paired], partners)
        # Where none is found, that of the step before is tried once.
        surface = next(one for one in (found, self._last_surface, np.eye(3)) if one is not None)
        self._last_surface = found

        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        undone = cv2.warpPerspective(after.picture, surface, size, flags=flags, borderValue=MIDDLE)
        guess, believed = start.copy(), _witnessed(start[paired], partners)
        guess[paired[believed]] = _mapped(partners[believed], np.linalg.inv(surface))
        end, followed, error = cv2.calcOpticalFlowPyrLK(
            before.picture,
            undone,
            start,
            guess,
            winSize=(WINDOW, WINDOW),
            maxLevel=1,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        end, (x, y) = _mapped(np.asarray(end, np.float32), surface), start.T.astype(np.intp)
        detail = cv2.absdiff(before.picture, np.full_like(before.picture, MIDDLE))
        contrast = cv2.blur(detail, (WINDOW, WINDOW))[y, x] + np.float32(2)
        error = np.where(followed[:, 0], error[:, 0], np.inf)
        trust = np.exp(-((error / contrast / ERROR) ** 2))
        kept = (trust > LEAST_TRUST) & ((end > 2) & (end < np.subtract(size, 3))).all(axis=1)
        return Tracks(start[kept], end[kept], trust[kept])


def _pairs(before: Points, after: Points) -> tuple[np.typing.NDArray[np.intp], Floats]:
    """Pair points that are each other's best match, the surest first.

    Returns their indices in `before`, and their positions in `after`.
    """
    likeness = before.looks @ after.looks.T
    best, own = likeness.argmax(axis=1), np.arange(len(likeness))
    scores = likeness[own, best]
    paired = np.flatnonzero((scores == likeness.max(axis=0)[best]) & (scores > ALIKE))
    paired = paired[np.argsort(-scores[paired])]
    moved = (after.places[best[paired]] != before.places[paired]).any(axis=1)
    if moved.sum() > MOVING_SHARE * len(moved):
        paired = paired[moved]
    return paired, after.places[best[paired]]


def _surface(start: Floats, end: Floats) -> Doubles | None:
    """Return the homography that most pairs follow, or None if there is no plausible one."""
    if len(start) < SURFACE_PAIRS:
        return None
    surface, on_it = cv2.findHomography(start, end, cv2.RHO, ON_SURFACE, maxIters=300)
    if surface is None or on_it.sum() < SURFACE_PAIRS:
        return None
    volume = (surface[2] @ [*start.mean(axis=0), 1]) ** 3
    plausible = volume / GROWTH < np.linalg.det(surface) < volume * GROWTH
    return np.asarray(surface, np.float64) if plausible else None


def _witnessed(start: Floats, end: Floats) -> Flags:
    """Return which pairs have enough neighbours that moved as they did."""
    apart, unlike = (
        np.abs(x[:, None] - x) + np.abs(y[:, None] - y) for x, y in (start.T, (end - start).T)
    )
    return np.asarray(((unlike < 2 + apart / 8) & (apart < NEAR)).sum(axis=1) >= WITNESSES)


def _mapped(places: Floats, homography: np.typing.NDArray[np.floating]) -> Floats:
    """Apply a homography to positions `[points, 2]`."""
    mapped = places @ homography[:, :2].T + homography[:, 2]
    return np.asarray(mapped[:, :2] / mapped[:, 2:], np.float32)
