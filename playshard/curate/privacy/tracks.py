"""Following a line of text from frame to frame, and telling an overlay from a part of the scene."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import cv2
import numpy as np

from playshard.arrays import Floats, Pixels
from playshard.recordings.scans import Layer
from playshard.schemas.geometry import Box, Size
from playshard.schemas.time import MILLISECOND, Nanos

# Correlations with the line as it was found: it is still there, and it is there unchanged.
THERE, UNCHANGED = 0.4, 0.8
# Mean difference in luma below which nothing happened in the box.
STILL = 2.5
# As shares of the picture's height: how far a line is looked for from where it is expected, and
# how far when its speed is not yet known.
REACH, FIRST_REACH = 0.025, 0.09
# A line is carried on through this many frames in which something hides it.
COAST = 4
# Its surroundings are compared over this many frames.
CONTEXT_FRAMES = 4
# Nobody draws a name for less than this. A passing sign changes shape as fast.
BRIEF: Nanos = 150 * MILLISECOND

Point = tuple[int, int]


@dataclass(frozen=True)
class Frame:
    time: Nanos
    planes: Sequence[Pixels]  # the first at full size, the others at half

    def crop(self, box: Box, plane: int = 0) -> Pixels:
        pixels = self.planes[plane]
        height, width = pixels.shape
        if box.x >= 0 and box.y >= 0 and box.right <= width and box.bottom <= height:
            return pixels[box.slices]
        rows = np.arange(box.y, box.bottom).clip(0, height - 1)
        return np.asarray(pixels[rows[:, None], np.arange(box.x, box.right).clip(0, width - 1)])

    def detail(self, box: Box, colour: bool) -> Floats:
        """The strokes in a box, without the shading behind them."""
        wide = box.grown(3)
        patch = self.crop(wide).astype(np.float32)
        if colour:
            half = Box(wide.x // 2, wide.y // 2, wide.width // 2 + 2, wide.height // 2 + 2)
            inner = Box(wide.x % 2, wide.y % 2, wide.width, wide.height).slices
            others = [cv2.resize(self.crop(half, p), None, fx=2, fy=2)[inner] for p in (1, 2)]
            patch = np.dstack([patch, *others])
        return np.asarray((patch - cv2.blur(patch, (7, 7)))[3:-3, 3:-3], np.float32)


@dataclass
class Track:
    box: Box  # as it was found
    template: Floats
    places: dict[Nanos, Point] = field(default_factory=dict)
    # Comparisons in which the surroundings moved with the line, and in which they did not.
    together: int = 0
    apart: int = 0
    deformed: bool = False

    @classmethod
    def found(cls, frame: Frame, box: Box) -> "Track":
        # Red or blue on a dark ground has next to no luma.
        full = frame.detail(box, colour=True)
        colour = bool(full[..., 0].var() < 2 * full[..., 1:].var(axis=(0, 1)).sum())
        return cls(box, full if colour else frame.detail(box, False), {frame.time: (box.x, box.y)})

    def at(self, place: Point) -> Box:
        return Box(*place, self.box.width, self.box.height)

    def spans(self) -> list[tuple[Nanos, Nanos, Box]]:
        runs = (list(run) for _, run in groupby(sorted(self.places), self.places.__getitem__))
        return [(run[0], run[-1], self.at(self.places[run[0]])) for run in runs]

    def layer(self, lifetime: Nanos) -> Layer:
        xs = [x for x, _ in self.places.values()]
        # Chat scrolls together with its panel, but only up or down, and it keeps its shape.
        attached = self.together > 2 * self.apart and self.deformed and max(xs) - min(xs) >= 2
        if attached or lifetime < BRIEF:
            return Layer.SCENERY
        return Layer.FIXED if len(self.spans()) <= 1 + len(self.places) / 10 else Layer.MOVING


class Follower:
    """Takes a track through frames in one direction of time."""

    def __init__(self, track: Track, frame: Frame) -> None:
        self.track, self.score = track, 1.0
        self._place = self._context_place = track.places[frame.time]
        self._speed: tuple[float, float] | None = None
        self._seen, self._context = frame.crop(track.box).copy(), self._surroundings(frame)
        self._unseen: list[Nanos] = []
        self._steps = 0

    @property
    def box(self) -> Box:
        return self.track.at(self._place)

    def step(self, frame: Frame) -> bool:
        """Whether the line may still be there."""
        resting = not self._unseen and not any(self._speed or ())
        if (
            resting
            and cv2.norm(frame.crop(self.box), self._seen, cv2.NORM_L1) < STILL * self.box.area
        ):
            self.track.places[frame.time], self._speed = self._place, (0, 0)
            return True
        frames, (dx, dy) = len(self._unseen) + 1, self._speed or (0, 0)
        expected = round(self._place[0] + dx * frames), round(self._place[1] + dy * frames)
        height, width = frame.planes[0].shape
        if not self.track.at(expected).within(Size(width, height)).area:
            return False
        score, place = self._look(frame, expected, 0) if resting else (0, expected)
        if score < UNCHANGED:
            share = FIRST_REACH if self._speed is None or self._unseen else REACH
            reach = round(min(share * height + max(abs(dx), abs(dy)) / 2, FIRST_REACH * height))
            # Far from where it was, a fair match is as likely some other line.
            nearby, there = self._look(frame, expected, reach)
            if nearby > score + 0.1 and (nearby > THERE + 0.15 or self._near(there, expected)):
                score, place = nearby, there
        self.score = score
        if score < THERE:
            if not self._unseen:
                self.track.places[frame.time] = expected  # It may be fading out.
            self._unseen.append(frame.time)
            return len(self._unseen) <= COAST
        self._arrive(frame, place)
        return True

    def _near(self, a: Point, b: Point) -> bool:
        return max(abs(a[0] - b[0]), abs(a[1] - b[1])) <= max(3, self.box.height // 3)

    def _look(self, frame: Frame, around: Point, reach: int) -> tuple[float, Point]:
        template = self.track.template
        area = frame.detail(self.track.at(around).grown(reach), colour=template.ndim == 3)
        if not reach:
            energy = float(np.vdot(area, area) * np.vdot(template, template))
            return float(np.vdot(area, template)) / (energy**0.5 + 1), around
        _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(area, template, cv2.TM_CCORR_NORMED))
        # The library's score for a flat area is noise.
        best = area[y : y + len(template), x : x + template.shape[1]]
        faint = np.vdot(best, best) < 0.02 * np.vdot(template, template)
        return 0.0 if faint else score, (around[0] + x - reach, around[1] + y - reach)

    def _arrive(self, frame: Frame, place: Point) -> None:
        frames = len(self._unseen) + 1
        dx, dy = ((new - old) / frames for new, old in zip(place, self._place, strict=True))
        for count, time in enumerate([*self._unseen, frame.time], 1):
            self.track.places[time] = (
                round(self._place[0] + dx * count),
                round(self._place[1] + dy * count),
            )
        self._place, self._speed, self._unseen = place, (dx, dy), []
        self._seen = frame.crop(self.box).copy()
        self.track.deformed |= self.score < UNCHANGED
        self._steps += 1
        if self._steps % CONTEXT_FRAMES == 0 or self.score < UNCHANGED:
            self._compare_surroundings(frame)

    def _surroundings(self, frame: Frame) -> Floats:
        """Eight blocks around the line, clear of any plate behind it, as `[blocks, pixels]`."""
        box = self.box
        side = max(box.height, 12)
        clear = box.grown(side // 3)
        xs = clear.x - side, box.x + (box.width - side) // 2, clear.right
        ys = clear.y - side, box.y + (box.height - side) // 2, clear.bottom
        blocks = [frame.crop(Box(x, y, side, side)).ravel() for y in ys for x in xs]
        del blocks[4]
        pixels = np.array(blocks, np.float32)
        return np.asarray(pixels - pixels.mean(axis=1, keepdims=True))

    def _compare_surroundings(self, frame: Frame) -> None:
        now, before = self._surroundings(frame), self._context
        if self._place != self._context_place:
            energy = (now**2).mean(axis=1) + (before**2).mean(axis=1)
            alike = ((now - before) ** 2).mean(axis=1) < 0.35 * energy
            # A flat block, with a spread of under five levels, says nothing.
            textured = energy > 50
            if (alike & textured).sum() >= max(3, (~alike & textured).sum()):
                self.track.together += 1
            else:
                self.track.apart += 1
        self._context, self._context_place = now, self._place
