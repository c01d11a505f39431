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

# Faces are sought this often, in a picture with this shorter side. The detector knows those of 14
# to 56 pixels, so larger ones are sought in smaller pictures.
INTERVAL: Nanos = 290 * MILLISECOND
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
class _Look:
    time: Nanos
    faces: list[Face]
    edges: tuple[Flags, Flags]  # between each pixel and the one to its left, and the one above


def find_faces(planes: Planes) -> list[Face]:
    """In a 4:2:0 picture. Faces narrower than 14 pixels are not found."""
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


class FaceFinder:
    """Is given frames in order, and asked about each when it has seen `HOLD` beyond it."""

    def __init__(self) -> None:
        self._looks: deque[_Look] = deque()
        self._heads: list[tuple[Nanos, Box]] = []
        # Each with the first and the last time at which it was there.
        self._insets: dict[Box, tuple[Nanos, Nanos]] = {}
        self._back = Placement()

    def add(self, time: Nanos, planes: Planes) -> None:
        if self._looks and time - self._looks[-1].time < INTERVAL:
            return
        small = planes.scaled(min(SIDE / min(planes.size), 2))
        self._back = Placement.scaling(small.size, planes.size)
        look = _Look(time, self._faces_in(small, planes), _edges(small))
        while len(self._looks) > 1 and self._looks[0].time < time - 2 * HOLD:
            self._looks.popleft()
        # An inset stays covered while its frame is there, also when the player turns away.
        for inset, (first, last) in self._insets.items():
            if time - last <= 2 * HOLD and np.mean(_support(look.edges, inset)) > EDGE_SHARE:
                self._insets[inset] = first, time
        self._looks.append(look)
        for face in look.faces:
            self._follow(face, time)

    def boxes_at(self, time: Nanos) -> list[Box]:
        self._heads = [(seen, box) for seen, box in self._heads if seen >= time - 2 * HOLD]
        self._insets = {
            box: span for box, span in self._insets.items() if span[1] >= time - 2 * HOLD
        }
        boxes = [
            box
            for box, (first, last) in self._insets.items()
            if first - HOLD <= time <= last + HOLD
        ]
        for seen, head in self._heads:
            if abs(seen - time) <= HOLD and not any(box.holds(head) for box in boxes):
                boxes.append(head)
        return [self._back.cover(box) for box in boxes]

    def _faces_in(self, small: Planes, planes: Planes) -> list[Face]:
        faces = sorted(find_faces(small), key=lambda face: -face.score)
        before = [face.box for look in list(self._looks)[-2:] for face in look.faces]
        known, tried = [head for _, head in self._heads], 0
        for index, face in enumerate(faces):
            stays = not self._looks or any(_same_head(face.box, box) for box in before)
            if stays and tried < CANDIDATES and not any(_same_head(face.box, box) for box in known):
                tried += 1
                known.append(face.box)
                if _is_face(planes, self._back.cover(face.box)):
                    faces[index] = Face(face.box, face.score, confirmed=True)
        return faces

    def _follow(self, face: Face, time: Nanos) -> None:
        earlier = [
            (look.time, other)
            for look in list(self._looks)[:-1]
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
            looks = [look for look in self._looks if look.time >= first]
            # The game's own edges move on, and the inset's stay.
            upright, level = (
                np.mean([look.edges[i] for look in looks], axis=0) > 0.55 for i in (0, 1)
            )
            if inset := _inset_around((upright, level), face.box):
                self._insets[inset] = first, time


def _is_face(planes: Planes, head: Box) -> bool:
    """The detector also marks dials and muzzles, and the cascade is too slow for whole frames."""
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
    """A face is one in a mirror too, and most scenery that looks like one is not."""
    logit = run_detector("face_detector", close)[0].max()
    if logit > 0:
        blue, red = (np.fliplr(plane) for plane in close.chroma)
        mirrored = Planes(np.fliplr(close.luma), (blue, red))
        logit = (logit + run_detector("face_detector", mirrored)[0].max()) / 2
    return float(sigmoid(logit))


def _same_head(one: Box, other: Box) -> bool:
    return one.shared_area(other) > 0.4 * max(one.area, other.area)


def _edges(planes: Planes) -> tuple[Flags, Flags]:
    """Each with one more column or row for the picture's far border. Borders count as edges."""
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
    """For each side that is not the picture's border, the share along which there is an edge."""
    (upright, level), (rows, columns) = edges, box.slices
    sides = [upright[rows, x] for x in (box.x, box.right) if 0 < x < level.shape[1]]
    sides += [level[y, columns] for y in (box.y, box.bottom) if 0 < y < upright.shape[0]]
    return [float(side.mean()) for side in sides] or [0.0]


def _inset_around(edges: tuple[Flags, Flags], head: Box) -> Box | None:
    """The rectangle about a head whose sides are edges from end to end, if there is one."""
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
