"""Finding where each channel shows: frames and a log go in, and candidate boxes come out.

A candidate is a place whose pixels change when the channel does, at one of several delays.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Pixels, Times
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box, Size
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND, Nanos

# The picture is searched at about this many pixels: a gauge of four pixels in 640 keeps two.
SEARCH_PIXELS = 80_000
DELAYS = np.arange(-480, 481, 60) * MILLISECOND
# Changes are taken over this long. Scenery drifts with any slow control, but only a gauge moves
# in the same instant.
CHANGE: Nanos = 100 * MILLISECOND
# A moving shape is found by the motion in blocks of this many search pixels.
BLOCK = 8
PLACES = 3
MIN_CORRELATION = 0.15
# A place that correlates less than this share as well as the best is scenery.
RUNNER_UP = 0.65
# Pixels of room around a place, for the part of a gauge that the video never reached.
MARGIN = 14
# No place is wider or higher than this many pixels.
MAX_SIDE = 360
BATCH = 128


@dataclass(frozen=True)
class Place:
    """A box that may hold a channel's gauge, and the delay at which it follows the log best."""

    box: Box
    delay: Nanos


def find_places(
    pictures: Iterable[Picture],
    times: Times,
    log: Mapping[str, Series],
    use: Flags,
    size: Size,
) -> dict[str, list[Place]]:
    """Return the likeliest places of each channel's gauge, the best first.

    Only the frames flagged in `use` count. Boxes are in a picture of `size`.
    """
    shrink = min(1.0, (SEARCH_PIXELS / size.width / size.height) ** 0.5)
    small = Size(round(size.width * shrink), round(size.height * shrink))
    gap = max(round(CHANGE / np.median(np.diff(times))), 1)
    switches, speeds = [], []
    for series in log.values():
        values = np.stack([series.at(times - delay) for delay in DELAYS])
        levels = [np.where(np.isnan(values), np.nan, values > level) for level in _levels(values)]
        switches.append(np.array([_change(passed, gap, use) for passed in levels], np.float32))
        speed = np.abs(_change(values, gap, use))
        speeds.append(_unit((speed - speed[:, use[gap:]].mean(axis=1, keepdims=True)) * use[gap:]))
    by_switch, by_speed = _correlate(
        pictures, np.concatenate(switches), np.array(speeds, np.float32), gap, small
    )
    places, first = {}, 0
    for name, own, motion in zip(log, switches, by_speed, strict=True):
        best, first = by_switch[first : first + len(own)].max(axis=0), first + len(own)
        moving = _places(motion, small.width / BLOCK / size.width, size, count=1, reach=1)
        still = _joined(_places(best, shrink, size, count=PLACES, reach=15))
        places[name] = still[:1] + moving + still[1:]
    return places


def _joined(places: list[Place]) -> list[Place]:
    """Merge into the best place those that lie near it and have about its delay.

    Of a large shape that moves, only the two edges change, and those are one place.
    """
    if not places:
        return []
    (first, *rest), apart = places, []
    for place in rest:
        both = first.box.joined(place.box)
        near = first.box.grown(max(first.box.size) // 2).shared_area(place.box)
        if near and max(both.size) <= MAX_SIDE and abs(place.delay - first.delay) <= CHANGE:
            first = Place(both, first.delay)
        else:
            apart.append(place)
    return [first, *apart]


def _levels(values: Doubles) -> Doubles:
    """Return a few levels that the value often passes. Each pixel of a bar switches at one."""
    row = values[len(values) // 2]
    row = row[~np.isnan(row)]
    passed = (row[1:] + row[:-1])[np.diff(row) != 0] / 2
    return np.unique(np.quantile(passed, [0.15, 0.5, 0.85])) if len(passed) else np.zeros(1)


def _change(values: np.typing.ArrayLike, gap: int, use: Flags) -> Floats:
    """Return each row's change over `gap` frames, 0 outside `use`, scaled to length 1."""
    rows = np.asarray(values, np.float32)
    return _unit(np.nan_to_num(rows[:, gap:] - rows[:, :-gap]) * use[gap:])


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)


def _correlate(
    pictures: Iterable[Picture], switches: Floats, speeds: Floats, gap: int, small: Size
) -> tuple[Floats, Floats]:
    """Correlate the video with the log's signals, which are `[signals, delays, frames]`.

    `switches` are compared with each pixel's change, and `speeds` with the motion in each block.
    Both results are `[signals, delays, height, width]`.
    """
    half = Size(small.width // 2, small.height // 2)
    blocks = Size(max(small.width // BLOCK, 1), max(small.height // BLOCK, 1))
    area, total = small.width * small.height, switches.shape[2]
    products = np.zeros(
        (len(switches), len(DELAYS), area + 2 * half.width * half.height), np.float32
    )
    energy, motions, done = np.zeros(products.shape[2], np.float32), [], 0
    recent: list[Pixels] = []
    for picture in pictures:
        planes = zip(picture.planes(), (small, half, half), strict=True)
        recent.append(np.concatenate([_resized(*plane).ravel() for plane in planes]))
        count = len(recent) - gap
        if count == BATCH or done + count == total:
            frames = np.array(recent)
            change = np.subtract(frames[gap:], frames[:-gap], dtype=np.float32)
            for product, target in zip(
                np.array_split(products, 4), np.array_split(switches, 4), strict=True
            ):
                product += np.tensordot(target[..., done : done + count], change, 1)
            energy += np.einsum("ij,ij->j", change, change)
            lumas = np.abs(change[:, :area]).reshape(count, small.height, small.width)
            motions += [cv2.blur(_resized(luma, blocks), (3, 3)) for luma in lumas]
            recent, done = recent[-gap:], done + count
    # A floor under the energy keeps a pixel that flickers by one level from scoring.
    products /= np.sqrt(energy + 2 * done)
    np.abs(products, out=products)
    luma = products[..., :area].reshape(-1, len(DELAYS), small.height, small.width)
    chroma = products[..., area:].reshape(*luma.shape[:2], 2, half.height, half.width).max(axis=2)
    for row, column in np.ndindex(2, 2):
        corner = luma[..., row::2, column::2][..., : half.height, : half.width]
        np.maximum(corner, chroma, out=corner)
    motion = np.array(motions) - np.mean(motions, axis=0)
    return luma, np.tensordot(speeds, motion / np.sqrt((motion**2).sum(axis=0) + 1), 1).astype(
        np.float32
    )


def _resized(plane: np.typing.NDArray[Any], size: Size) -> np.typing.NDArray[Any]:
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)


def _places(by_delay: Floats, shrink: float, size: Size, count: int, reach: int) -> list[Place]:
    """Return up to `count` places around the peaks of correlations `[delays, height, width]`.

    Strong pixels within `reach` of each other belong to one place.
    """
    score = cv2.blur(by_delay.max(axis=0), (2, 2))
    places: list[Place] = []
    least = max(MIN_CORRELATION, RUNNER_UP * float(score.max()))
    while len(places) < count and (peak := float(score.max())) > least:
        y, x = np.unravel_index(score.argmax(), score.shape)
        strong = score > 0.55 * peak
        _, parts = cv2.connectedComponents(
            cv2.dilate(strong.astype(np.uint8), np.ones((reach, reach)))
        )
        rows, columns = np.nonzero(strong & (parts == parts[y, x]))
        delay = int(DELAYS[(by_delay[:, rows, columns] ** 2).sum(axis=1).argmax()])
        margin = MARGIN * shrink + max(np.ptp(rows), np.ptp(columns)) / 3
        edges = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        edges = edges + np.array([-1, -1, 1, 1]) * margin
        most = MAX_SIDE * shrink / 2
        if max(edges[2:] - edges[:2]) > 2 * most:
            edges = edges.clip([x - most, y - most] * 2, [x + most, y + most] * 2)
        places.append(Place(Box.around(*edges / shrink).within(size), delay))
        score[Box.around(*edges).within(Size(*score.shape[::-1])).slices] = 0
    return places
