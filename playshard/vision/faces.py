"""Finding faces, and the webcam's inset around one."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags
from playshard.schemas.geometry import Box, Placement
from playshard.schemas.time import MILLISECOND, Nanos
from playshard.vision.cascade import cascade_faces
from playshard.vision.networks import GREY, Planes, run_detector, sigmoid

# Faces are sought in a picture with this shorter side. The detector knows those of 14 to 56
# pixels, so larger ones are sought in smaller pictures.
SIDE, SCALES = 360, (1, 1 / 2.5, 1 / 6)
# Whatever has the first score in two looks that are near in time and place is looked at closely.
# It is a face if it then has the second score twice, and the cascade agrees.
LIKELY, SURE = 0.3, 0.85
# With this score and the colour of skin it needs no cascade, which knows only even light.
WITH_SKIN = 0.92
# What has less chroma than this may be a dial, and needs both this score and the cascade.
LEAST_COLOUR, CERTAIN = 4, 0.99
# A close look has this side, and shows the head with this much around it, at these tilts.
CLOSE_SIDE, CLOSE_MARGIN, TILTS = 128, 0.15, (0, -15, 15)
# At most this many things are looked at closely in one picture.
CANDIDATES = 4
# A face is covered for this long before and after it was found.
HOLD: Nanos = 1200 * MILLISECOND
# A face needs no new proof where a head was this long ago.
MEMORY: Nanos = 3 * HOLD
# The head and hair reach this far from a face's middle, in its widths.
HEAD = 1.0
# An inset reaches at most this many face widths from the face, and covers at most this share.
INSET_REACH, INSET_SHARE = 6, 0.3
# Neighbouring pixels across an inset's edge differ by this much, along this share of each side.
EDGE_LEVELS, EDGE_SHARE = 8, 0.6


@dataclass(frozen=True)
class Face:
    box: Box  # of the head
    score: float
    confirmed: bool = False


@dataclass(frozen=True)
class FaceSighting:
    """A head or a webcam's inset that was on screen from one time of the video to another."""

    box: Box
    first: Nanos
    last: Nanos
    is_inset: bool


@dataclass(frozen=True)
class _FaceSearch:
    """What was found in one picture."""

    time: Nanos
    faces: list[Face]
    edges: tuple[Flags, Flags]  # between each pixel and the one to its left, and the one above


def find_faces(planes: Planes) -> list[Face]:
    """Return what may be faces in a 4:2:0 picture. None narrower than 14 pixels is found."""
    faces: list[Face] = []
    for picture in map(planes.scaled, SCALES):
        logit, size, right, down = run_detector("face_detector", picture)
        chances, scale = sigmoid(logit), planes.size.width / picture.size.width
        peaks = (chances >= LIKELY) & (chances == cv2.dilate(chances, np.ones((3, 3), np.uint8)))
        for row, column in zip(*np.nonzero(peaks), strict=True):
            width = 32 * float(np.exp(size[row, column]))
            x = scale * (8 * column + 4 + width * right[row, column])
            y = scale * (8 * row + 4 + width * down[row, column])
            reach = HEAD * width * scale
            box = Box.around(x - reach, y - 1.1 * reach, x + reach, y + reach)
            faces.append(Face(box.within(planes.size), float(chances[row, column])))
    return [face for face in faces if face.box.area]


class FaceTracker:
    """Follows faces and their insets through pictures that come a few times a second."""

    def __init__(self) -> None:
        self._searches: deque[_FaceSearch] = deque()
        self._heads: list[tuple[Nanos, Box]] = []
        # Each with the first and the last time at which it was there.
        self._insets: dict[Box, tuple[Nanos, Nanos]] = {}
        self._back = Placement()

    def search(self, time: Nanos, planes: Planes) -> list[FaceSighting]:
        """Search the next picture. Return what it shows, and what it confirms of earlier ones."""
        small = planes.scaled(min(SIDE / min(planes.size), 2))
        self._back = Placement.scaling(small.size, planes.size)
        self._heads = [(seen, box) for seen, box in self._heads if time - seen <= MEMORY]
        self._insets = {
            box: ends for box, ends in self._insets.items() if time - ends[1] <= 2 * HOLD
        }
        known = set(self._heads)
        latest = _FaceSearch(time, self._faces_in(small, planes), _edges(small))
        while len(self._searches) > 1 and self._searches[0].time < time - 2 * HOLD:
            self._searches.popleft()
        # An inset stays covered while its frame is there, also when the player turns away.
        for inset, (first, _) in self._insets.items():
            if np.mean(_support(latest.edges, inset)) > EDGE_SHARE:
                self._insets[inset] = first, time
        self._searches.append(latest)
        for face in latest.faces:
            self._follow(face, time)
        cover = self._back.cover
        heads = [
            FaceSighting(cover(box), seen, seen, False)
            for seen, box in self._heads
            if (seen, box) not in known
        ]
        insets = [
            FaceSighting(cover(box), first, last, True)
            for box, (first, last) in self._insets.items()
            if last == time
        ]
        return heads + insets

    def _faces_in(self, small: Planes, planes: Planes) -> list[Face]:
        faces = sorted(find_faces(small), key=lambda face: -face.score)
        before = [face.box for look in list(self._searches)[-2:] for face in look.faces]
        known, tried = [head for _, head in self._heads], 0
        for index, face in enumerate(faces):
            stays = not self._searches or any(_same_head(face.box, box) for box in before)
            if stays and tried < CANDIDATES and not any(_same_head(face.box, box) for box in known):
                tried += 1
                known.append(face.box)
                if _is_face(planes, self._back.cover(face.box)):
                    faces[index] = Face(face.box, face.score, confirmed=True)
        return faces

    def _follow(self, face: Face, time: Nanos) -> None:
        earlier = [
            (look.time, other)
            for look in list(self._searches)[:-1]
            for other in look.faces
            if _same_head(face.box, other.box)
        ]
        confirmed = face.confirmed and any(other.confirmed for _, other in earlier)
        if not (confirmed or any(_same_head(face.box, head) for _, head in self._heads)):
            return
        self._heads += [(seen, other.box) for seen, other in [*earlier, (time, face)]]
        self._heads = list(dict.fromkeys(self._heads))
        if not any(inset.shared_area(face.box) > face.box.area / 2 for inset in self._insets):
            first = min([time, *(seen for seen, _ in earlier)])
            looks = [look for look in self._searches if look.time >= first]
            # The game's own edges move on, and the inset's stay.
            upright, level = (
                np.mean([look.edges[i] for look in looks], axis=0) > 0.55 for i in (0, 1)
            )
            if inset := _inset_around((upright, level), face.box):
                self._insets[inset] = first, time


def _is_face(planes: Planes, head: Box) -> bool:
    """Tell by a close look whether a candidate is a face.

    The detector also marks dials and muzzles, and the cascade is too slow for whole frames.
    """
    around = head.grown(round(CLOSE_MARGIN * head.width)).within(planes.size)
    close = planes.crop(around).scaled(CLOSE_SIDE / max(around.width, around.height))
    score = _close_score(close)
    middle = planes.crop(head.grown(-min(head.width, head.height) // 3))
    blue, red = (float(np.median(plane)) - GREY for plane in middle.chroma)
    is_grey = math.hypot(blue, red) < LEAST_COLOUR
    if score < (CERTAIN if is_grey else SURE):
        return False
    if score >= WITH_SKIN and not is_grey and red > -0.7 * blue > 0:  # Which is the hue of skin.
        return True
    for tilt in TILTS[: 1 if is_grey else None]:
        turn = cv2.getRotationMatrix2D((close.size.width / 2, close.size.height / 2), tilt, 1)
        grey = cv2.warpAffine(close.luma, turn, close.size, borderMode=cv2.BORDER_REPLICATE)
        if cascade_faces(np.asarray(grey, np.uint8), CLOSE_SIDE // 4):
            return True
    return False


def _close_score(close: Planes) -> float:
    """Return the detector's score for a close-up and its mirror image, which scenery fails."""
    logit = run_detector("face_detector", close)[0].max()
    if logit > 0:
        blue, red = (np.fliplr(plane) for plane in close.chroma)
        mirrored = Planes(np.fliplr(close.luma), (blue, red))
        logit = (logit + run_detector("face_detector", mirrored)[0].max()) / 2
    return float(sigmoid(logit))


def _same_head(one: Box, other: Box) -> bool:
    return one.shared_area(other) > 0.4 * max(one.area, other.area)


def _edges(planes: Planes) -> tuple[Flags, Flags]:
    """Flag the upright and the level edges. The picture's borders count, the far ones too."""
    chroma = (cv2.resize(plane, planes.size) for plane in planes.chroma)
    pixels = cv2.merge([planes.luma, *chroma])
    upright, level = (
        np.max(cv2.split(cv2.absdiff(one, other)), axis=0) > EDGE_LEVELS
        for one, other in ((pixels[:, 2:], pixels[:, :-2]), (pixels[2:], pixels[:-2]))
    )
    return (
        np.pad(upright, ((0, 0), (1, 2)), constant_values=True),
        np.pad(level, ((1, 2), (0, 0)), constant_values=True),
    )


def _support(edges: tuple[Flags, Flags], box: Box) -> list[float]:
    """Return the share that is an edge, for each side of the box that is no picture border."""
    (upright, level), (rows, columns) = edges, box.slices
    sides = [upright[rows, x] for x in (box.x, box.right) if 0 < x < level.shape[1]]
    sides += [level[y, columns] for y in (box.y, box.bottom) if 0 < y < upright.shape[0]]
    return [float(side.mean()) for side in sides] or [0.0]


def _inset_around(edges: tuple[Flags, Flags], head: Box) -> Box | None:
    """Return the rectangle about a head whose sides are edges from end to end, if any."""
    upright, level = edges
    rows, columns = head.slices
    reach = round(INSET_REACH * head.width / (2 * HEAD))
    x, y, quarter = head.x + head.width // 2, head.y + head.height // 2, head.width // 4

    def strongest(shares: Doubles, start: int, stop: int) -> list[int]:
        places = np.arange(max(start, 0), min(stop, len(shares)))
        peaks = places[
            shares[places] >= np.maximum(np.roll(shares, 1), np.roll(shares, -1))[places]
        ]
        chosen: list[int] = peaks[np.argsort(-shares[peaks], kind="stable")[:7]].tolist()
        return [place for place in chosen if shares[place] > EDGE_SHARE]

    across, down = upright[rows].mean(axis=0), level[:, columns].mean(axis=1)
    candidates = product(
        strongest(across, x - reach, x - quarter),
        strongest(down, y - reach, y - quarter),
        strongest(across, x + quarter, x + reach),
        strongest(down, y + quarter, y + reach),
    )
    largest = INSET_SHARE * upright.shape[0] * level.shape[1]
    boxes = [Box.around(*corners) for corners in candidates]
    fitting = [b for b in boxes if b.area <= largest and 0.5 < b.width / b.height < 2.2]
    framed = [box for box in fitting if min(_support(edges, box)) > EDGE_SHARE]
    return max(framed, key=lambda box: box.area * min(_support(edges, box)) ** 8, default=None)
