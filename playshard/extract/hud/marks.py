"""Choosing and matching marks: small pieces of a HUD that never change, and so show it is there.

Sample frames go in and marks come out. Later, patches go in, and which frames show the HUD comes
out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Indices
from playshard.extract.hud.colours import from_png, to_png
from playshard.schemas.geometry import Box, Size
from playshard.schemas.profile import Mark
from playshard.vision.networks import GREY, Planes
from playshard.vision.text_lines import find_lines

# A mark is there at this correlation. Heavy compression leaves 0.8; other pictures stay below 0.5.
MATCH = 0.6
# With less or more contrast than the profile's, the HUD is fading, or dimmed under a menu.
GAINS = (0.6, 1.6)
# Brightness is compared between blocks of this size, which blur does not change.
BLOCK = 4

MARK_SIZE = Size(32, 24)
MARKS = 4
# A piece of the picture can be a mark if it matches this well in most frames.
STEADY = 0.85
# It also needs this much contrast, in grey levels a pixel, in its weaker direction.
DETAIL = 6.0
# One that reaches into a gauge must match this well wherever the control is.
ALWAYS = 0.75
# A mark may be three times as far from the gauges as the nearest one, plus this share of the
# picture.
FURTHER = 0.1
# It is never further from them than this share of the picture.
FURTHEST = 0.3
# The game is bare in a pixel that changes this share as much as most do.
BARE = 0.6
# A solid mark has less than this share of such pixels.
SOLID = 0.08
# The text detector is this sure of a real line.
TEXT = 0.6
# Two digits are this much wider than high, and a round button is not.
TEXT_SHAPE = 1.2


class Overlay(NamedTuple):
    """The area of gauges that may be drawn over another game next time.

    Marks should lie on it, and not on the HUD of the game beneath.
    """

    extent: Box
    # Those of the gauges whose boxes also hold pixels that never change, such as a frame.
    roomy: Sequence[Box]


class Marks:
    """A profile's marks, with their pictures decoded for matching."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self.boxes = [mark.box for mark in marks]
        self.centres = np.array([(b.x + b.width / 2, b.y + b.height / 2) for b in self.boxes])
        self.pictures = [
            from_png(mark.picture or "", f"marks.{index}", (mark.box.height, mark.box.width))
            for index, mark in enumerate(marks)
        ]

    def enough(self, matching: Flags) -> Flags:
        """Return whether at least half the marks match, given flags with marks as the first axis.

        Half will do, since a pop-up or a webcam may hide the others.
        """
        return np.asarray(2 * matching.sum(axis=0) >= len(self.boxes))

    def look(self, patches: Sequence[Floats]) -> tuple[Flags, float, float]:
        """Return which frames show the HUD, and its luma's gain and offset against the profile.

        `patches` has each mark's luma as `[frames, height, width]`.
        """
        fits = np.array([_fit(*pair) for pair in zip(patches, self.pictures, strict=True)])
        scores, gains = fits[:, 0], fits[:, 1]
        shown = self.enough((scores > MATCH) & (gains > GAINS[0]) & (gains < GAINS[1]))
        if not shown.any():
            return shown, 1.0, 0.0
        _, gain, offset = np.median(fits[scores[:, shown].mean(axis=1).argmax()][:, shown], axis=1)
        return shown, float(np.clip(gain, *GAINS)), float(offset)


def _fit(patches: Floats, picture: Floats) -> Floats:
    """Compare luma patches with a mark's picture: `[3, frames]` of correlation, gain, offset."""
    seen, centred = patches.reshape(len(patches), -1), picture - picture.mean()
    mean = seen.mean(axis=1)
    spread = np.maximum(np.einsum("ij,ij->i", seen, seen) - mean**2 * picture.size, 0)
    # The extra term keeps the noise in a flat patch from correlating by chance.
    score = seen @ centred.ravel() / np.sqrt((spread + picture.size) * (centred**2).sum() + 1)
    coarse = cv2.blur(centred, (BLOCK + 1, BLOCK + 1))
    coarse -= coarse.mean()
    gain = seen @ coarse.ravel() / max(float((coarse * centred).sum()), 1)
    return np.stack([score, gain, mean - gain * picture.mean()])


def mark_at(box: Box, usual: Floats) -> Mark:
    """Make a mark from the part of the luma picture `usual` that lies in `box`."""
    # Sixteen greys match as well as all, in a third of the text.
    return Mark(box=box, picture=to_png(np.rint(usual[box.slices] / 17) * 17))


def choose_marks(
    frames: Floats, gauges: Sequence[Box], avoid: Sequence[Box], overlay: Overlay | None = None
) -> tuple[Mark, ...]:
    """Choose steady, detailed pieces near the gauges as marks, outside the boxes in `avoid`.

    `frames` is luma, `[frames, height, width]`.

    What lies far from the gauges may be a logo or a crosshair, and a line of text anywhere may be a
    name or a counter that the next player has switched off.
    """
    usual = np.median(frames, axis=0).astype(np.float32)

    def mean(plane: Floats) -> Floats:
        """Average the plane over a mark whose top left corner is at every second pixel."""
        means = cv2.blur(plane, MARK_SIZE, anchor=(0, 0))
        return np.asarray(means[: 1 - MARK_SIZE.height, : 1 - MARK_SIZE.width][::2, ::2])

    if min(usual.shape) <= max(MARK_SIZE):
        return ()
    centre, spread = mean(usual), mean(usual**2) - mean(usual) ** 2
    scores = [
        (mean(f * usual) - mean(f) * centre) / np.sqrt((mean(f**2) - mean(f) ** 2) * spread + 100)
        for f in frames
    ]
    down, across = np.array(np.gradient(usual), np.float32)
    xx, yy, xy = mean(across**2), mean(down**2), mean(across * down)
    weaker = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    steadiness = np.quantile(scores, 0.3, axis=0)

    change = np.median(np.abs(frames - usual), axis=0)
    bare = mean((change > BARE * max(float(np.median(change)), 1)).astype(np.float32))

    places = np.argwhere((steadiness > STEADY) & (weaker > DETAIL**2))
    if not len(places):
        return ()
    corners, at, side = 2 * places[:, ::-1], tuple(places.T), max(usual.shape)
    # A row of round buttons can pass for text, and a gauge's own label belongs to it.
    text = [
        line
        for line in _lines_of_text(usual)
        if not any(2 * line.shared_area(gauge) > gauge.area for gauge in gauges)
    ]
    free = _gaps(corners, [*gauges, *avoid, *text]) > 0
    on_overlay: Flags = np.zeros(len(corners), bool)
    if overlay:
        middles = corners + np.divide(MARK_SIZE, 2) - overlay.extent[:2]
        on_overlay = np.asarray(((middles >= 0) & (middles <= overlay.extent.size)).all(axis=1))
        tight = [gauge for gauge in gauges if gauge not in overlay.roomy]
        always = np.quantile(scores, 0.05, axis=0)[at] > ALWAYS
        free |= on_overlay & always & (_gaps(corners, [*tight, *avoid, *text]) > 0)
    reach = _gaps(corners, gauges) / side if gauges else np.zeros(len(corners))
    free &= reach <= min(3 * reach[free].min(initial=1) + FURTHER, FURTHEST)
    # A tenth of the picture further away costs as much as 0.02 of correlation. Rich detail
    # tells a drawn dial from a plain road that merely stayed the same for a while.
    worth = steadiness[at] - 0.2 * reach + 0.03 * np.log(weaker[at])
    # One that reaches into a gauge comes last.
    worth -= _gaps(corners, gauges) == 0
    # An outline against the game can vanish in another game, so half of the marks must do without.
    solid = bare[at] < SOLID
    chosen: list[Box] = []
    while len(chosen) < MARKS and free.any():
        wanted = _preferring(free, on_overlay)
        if 2 * len(chosen) < MARKS:
            wanted = _preferring(wanted, solid)
        x, y = corners[np.where(wanted, worth, -np.inf).argmax()].tolist()
        chosen.append(Box(x, y, *MARK_SIZE))
        free &= _gaps(corners, chosen[-1:]) > 0
    return tuple(mark_at(box, usual) for box in chosen)


def _preferring(among: Flags, better: Flags) -> Flags:
    """Narrow `among` to those that are also `better`, unless that leaves none."""
    return among & better if (among & better).any() else among


def _lines_of_text(luma: Floats) -> list[Box]:
    grey = np.full(luma.shape, GREY, np.uint8)
    lines = find_lines(Planes(luma.clip(0, 255).astype(np.uint8), (grey, grey)), scale=1)
    likely = (line.outline for line in lines if line.score > TEXT)
    # A cluster of round buttons is taken for a few large letters.
    return [
        one.box for one in likely if one.aspect > TEXT_SHAPE * max(one.height / MARK_SIZE.height, 1)
    ]


def _gaps(corners: Indices, boxes: Sequence[Box]) -> Doubles:
    """Return the pixels between a mark at each top left corner and the nearest of the boxes."""
    gaps = np.full(len(corners), np.inf)
    for box in boxes:
        apart = np.maximum(box[:2] - (corners + MARK_SIZE), corners - (box.right, box.bottom))
        gaps = np.minimum(gaps, np.hypot(*apart.clip(0).T))
    return gaps
