"""Where in the picture something changes when a channel does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from playshard.media.patches import Floats
from playshard.media.picture import Picture
from playshard.schemas.geometry import Box, Size
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND, Nanos, Times

# The picture is searched at about this many pixels: a gauge of four pixels in 640 keeps two.
SEARCH_PIXELS = 80_000
DELAYS = np.arange(-480, 481, 60) * MILLISECOND
# Changes are taken over this long. Scenery drifts with any slow control, but only a gauge moves
# in the same instant.
CHANGE: Nanos = 100 * MILLISECOND
PLACES = 3
MIN_CORRELATION = 0.15
# Room around a place, for the part of a gauge that the video never reached, and its limit.
MARGIN, MAX_SIDE = 14, 360
BATCH = 128


@dataclass(frozen=True)
class Place:
    box: Box
    delay: Nanos


def find_places(
    pictures: Iterable[Picture],
    times: Times,
    log: Mapping[str, Series],
    use: np.typing.NDArray[np.bool_],
    size: Size,
) -> dict[str, list[Place]]:
    """For each channel the likeliest places, in a picture of `size`, from the frames in `use`."""
    shrink = min(1.0, (SEARCH_PIXELS / size.width / size.height) ** 0.5)
    small = Size(round(size.width * shrink), round(size.height * shrink))
    gap = max(round(CHANGE / np.median(np.diff(times))), 1)
    targets, owners = [], []
    for name, series in log.items():
        values = np.stack([series.at(times - delay) for delay in DELAYS])
        # The two halves of an axis move different pixels.
        for half in (values.clip(min=0), values.clip(max=0)):
            change = np.nan_to_num(half[:, gap:] - half[:, :-gap]) * use[gap:]
            if change.any():
                targets.append(change / (np.linalg.norm(change, axis=1, keepdims=True) + 1e-9))
                owners.append(name)
    if not targets:
        return {}
    correlation = _correlate(pictures, np.vstack(targets).astype(np.float32), gap, small)
    correlation = correlation.reshape(len(owners), len(DELAYS), small.height, small.width)
    return {
        name: _places(correlation[[owner == name for owner in owners]].max(axis=0), shrink, size)
        for name in dict.fromkeys(owners)
    }


def _correlate(pictures: Iterable[Picture], targets: Floats, gap: int, small: Size) -> Floats:
    """`[targets, pixels]`, in whichever plane each pixel follows best."""
    products = np.zeros((len(targets), 3 * small.width * small.height), np.float32)
    energy = np.zeros(products.shape[1], np.float32)
    recent: list[np.typing.NDArray[np.uint8]] = []
    done = 0
    for picture in pictures:
        planes = [cv2.resize(p, small, interpolation=cv2.INTER_AREA) for p in picture.planes()]
        recent.append(np.ravel(planes))
        count = len(recent) - gap
        if count == BATCH or done + count == targets.shape[1]:
            frames = np.array(recent)
            change = np.subtract(frames[gap:], frames[:-gap], dtype=np.float32)
            products += targets[:, done : done + count] @ change
            energy += np.einsum("ij,ij->j", change, change)
            recent, done = recent[-gap:], done + count
    # A floor under the energy keeps a pixel that flickers by one level from scoring.
    products /= np.sqrt(energy + 2 * done)
    return np.asarray(np.abs(products, out=products).reshape(len(targets), 3, -1).max(axis=1))


def _places(by_delay: Floats, shrink: float, size: Size) -> list[Place]:
    score = cv2.blur(by_delay.max(axis=0), (2, 2))
    places: list[Place] = []
    while len(places) < PLACES and (peak := float(score.max())) > MIN_CORRELATION:
        y, x = np.unravel_index(score.argmax(), score.shape)
        strong = score > 0.55 * peak
        _, parts = cv2.connectedComponents(cv2.dilate(strong.astype(np.uint8), np.ones((15, 15))))
        rows, columns = np.nonzero(strong & (parts == parts[y, x]))
        delay = int(DELAYS[(by_delay[:, rows, columns] ** 2).sum(axis=1).argmax()])
        margin = MARGIN * shrink + max(np.ptp(rows), np.ptp(columns)) / 3
        edges = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        edges = edges + np.array([-1, -1, 1, 1]) * margin
        reach = MAX_SIDE * shrink / 2
        if max(edges[2:] - edges[:2]) > 2 * reach:
            edges = edges.clip([x - reach, y - reach] * 2, [x + reach, y + reach] * 2)
        places.append(Place(Box.around(*edges / shrink).within(size), delay))
        score[Box.around(*edges).within(Size(*score.shape[::-1])).slices] = 0
    return places
