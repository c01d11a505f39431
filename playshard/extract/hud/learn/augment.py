"""Augmenting the examples of a control, so that a learned gauge also reads other videos.

Examples from one video go in. Copies come out that are shifted, blurred, compressed, laid over
other scenery or covered. For that, this module also estimates where the game shows through the
control.

Cells are YCC, `[3, frames, rows, columns]`, on the grid of a learned gauge.
"""

import io
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Indices
from playshard.extract.hud.colours import to_rgb
from playshard.extract.hud.gauges.learned import interpolation, mixed, pooled, pooling
from playshard.extract.hud.learn.examples import Examples
from playshard.media.patches import Cutter
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.writer import Encoding, VideoWriter
from playshard.schemas.channels import Kind
from playshard.schemas.geometry import Box, Placement, Size

# The scale and the crf of each copy that goes through H.264. A button needs only the first.
COPIES = ((0.8, 29), (1, 30), (1.3, 32))
# Pixels around the box, for it to be shifted in.
MARGIN = 3
# So many examples share one shift, size and blur.
GROUP = 48
# How far off a placement may be, as a standard deviation in pixels.
SHIFT = 0.15
# How far off its size may be, as a share.
GROWTH = 0.002
# Scaling to half the size and heavy compression blur by up to this many pixels.
BLUR = 1.0
# Noise of compression in a cell, in levels.
NOISE = 4.0
# A streamer may let up to this much more of the game show through.
MORE_TRANSLUCENT = 0.15
# Another video's contrast differs by about this share.
GAIN = 0.04
# Its brightness differs by about this many levels.
OFFSET = 4.0
# This share of the examples for the cover network gets a cover.
COVERED_EXAMPLES = 0.55
# This share of the made-up scenery has the control's own colour. Without it, a control that blends
# into the game is taken to be covered.
BLENDING = 0.4
# That colour varies by about this many levels.
BLENDING_SPREAD = 10.0
# A control with less than this share under a cover is still in sight.
STILL_IN_SIGHT = 0.03
# With more than this share covered, it must not be read.
HIDDEN = 0.3
# A cover cannot be told if it leaves the overlay within this many levels of some real frame.
FAINTEST_COVER = 14.0

# Two frames have different scenery if they are this share of the examples apart.
APART = 0.05
# Between two such frames, compression changes an opaque pixel by this many levels.
OPAQUE_CHANGE = 1.0
# Scenery changes by this many levels: (in a dull game, at most in a lively one).
SCENERY_CHANGE = (14.0, 55.0)
# A place may hold no bare scenery, so scenery is also taken to change this many times as much as
# the quietest pixels.
CONTRAST = 5.0
# The game is bare, with nothing drawn over it, where a pixel changes this share as much as scenery.
BARE = 0.45
# On a stick it takes more, since a stick is seldom twice in just the same position.
BARE_ON_STICK = 0.7
# Where the game is not bare, more change than this is the control's own, or brighter scenery.
MOST_THROUGH = 0.2
# Fewer pairs of frames tell nothing of a button's one state.
LEAST_PAIRS = 20
GREY = (128, 0, 0)


class Translucency(NamedTuple):
    """How much of the game shows through each pixel around a control."""

    through: Floats  # of each pixel: 1 where the game is bare, and else up to MOST_THROUGH
    scenery: Floats  # the game's usual colour


def translucency(examples: Examples) -> Translucency:
    """Estimate how much of the game shows through each pixel of the examples."""
    # The median takes out the thin outlines of other controls that move.
    change = (cv2.medianBlur(_scenery_change(examples.few(500)), 3) - OPAQUE_CHANGE).clip(0)
    quiet, busy = np.quantile(change, [0.1, 0.9])
    through = change / np.clip(max(busy, CONTRAST * quiet), *SCENERY_CHANGE)
    on_stick = (examples.control > 0) & (examples.positions.shape[1] > 1)
    bare = through > np.where(on_stick, BARE_ON_STICK, BARE)
    through = np.where(bare, 1, through.clip(max=MOST_THROUGH))
    some = examples.patches[:, ::16]
    colour = np.median(some[..., bare], axis=(1, 2)) if bare.mean() > 0.2 else GREY
    return Translucency(through.astype(np.float32), np.array(colour, np.float32))


def _scenery_change(examples: Examples) -> Floats:
    """Return how much each pixel differs between frames with the control in the same position.

    The effect of neighbouring buttons is taken off, so what remains is the game's own change.
    """
    positions, order = examples.positions, np.arange(len(examples.values))
    unlike = np.abs(positions[:, None] - positions).sum(axis=2)
    # Among equal positions, any other moment will do, so long as not all choose the same.
    unlike += np.random.default_rng(0).random(unlike.shape) / 100
    unlike[np.abs(order[:, None] - order) <= APART * len(order)] = np.inf
    first = order[unlike.min(axis=1) <= np.median(unlike.min(axis=1))]
    second = unlike.argmin(axis=1)[first]
    luma = examples.patches[0].reshape(len(order), -1)
    changes, pressed = (rows[first] - rows[second] for rows in (luma, examples.others))
    changes -= pressed @ (np.linalg.pinv(pressed) @ changes)
    # A key may be solid while it is down, and only an outline while it is up.
    values = examples.values[first]
    states = np.unique(values) if examples.kind is Kind.BUTTON else ()
    parts = [changes[values == one] for one in states if (values == one).sum() >= LEAST_PAIRS]
    most = np.max([(part**2).mean(axis=0) for part in (changes, *parts)], axis=0)
    return np.asarray(np.sqrt(most).reshape(examples.patches.shape[2:]))


@dataclass(frozen=True)
class Variants:
    """One control's example patches, from which augmented examples are drawn."""

    box: Box  # in the pixels of the copies
    copies: list[Floats]  # the patches as they are, and compressed
    positions: Floats
    control: Floats  # of the box
    through: Floats  # how much of the game shows in each pixel of the box
    scenery: Floats  # the game's usual colour

    @classmethod
    def of(cls, examples: Examples, box: Box, game: Translucency) -> "Variants":
        """Cut `box` and a margin from the examples, and add copies that went through H.264."""
        around = box.grown(MARGIN).within(examples.size)
        patches = np.ascontiguousarray(examples.patches[(..., *around.slices)])
        settings = COPIES[:1] if examples.kind is Kind.BUTTON else COPIES
        return cls(
            box.moved(-around.x, -around.y),
            [patches, *(_compressed(patches, *setting) for setting in settings)],
            examples.positions,
            examples.control[box.slices],
            game.through[box.slices],
            game.scenery[:, None, None, None],
        )

    def plain(self, grid: Size) -> list[Floats]:
        """Return the cells of the original and of each compressed copy, with no other change."""
        return [pooled(copy[(..., *self.box.slices)], grid) for copy in self.copies]

    def disturbed(self, grid: Size, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """Draw about `count` uncovered examples with random shift, blur, scenery and brightness.

        Returns their cells, and the index of the frame that each was made from.
        """
        chances = _balanced(self.positions[:, 0])
        groups = rng.choice(len(chances), (count // GROUP, GROUP), p=chances)
        copies = cycle([self.copies[0], *self.copies])
        cells = np.concatenate(
            [_resampled(next(copies)[:, rows], self.box, grid, rng) for rows in groups], axis=1
        )
        count = groups.size

        def sometimes(share: float, amounts: Doubles) -> Floats:
            return np.asarray((rng.random(count) < share) * amounts, np.float32)[:, None, None]

        change = sometimes(0.6, rng.random(count)) * (
            _random_pictures(count, grid, rng) - self.scenery
        )
        cells += change * pooled(self.through, grid)
        fainter = sometimes(0.3, rng.uniform(0, MORE_TRANSLUCENT, count))
        cells += fainter * (self.scenery + change - cells)
        cells *= 1 + sometimes(0.5, rng.normal(0, GAIN, count))
        cells[0] += sometimes(0.5, rng.normal(0, OFFSET, count))
        return cells, groups.ravel()

    def covered(self, grid: Size, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draw examples for the cover network, many of them with something over the control.

        Returns their cells, and a label for each: 1 if the control is still in sight, else 0.
        """
        cells, rows = self.disturbed(grid, count, rng)
        count, control = len(rows), pooled(self.control, grid)
        if self.positions.shape[1] > 1:
            # A stick in a corner that the video never reached is in sight as well.
            usual = self.plain(grid)[0]
            moved = usual - usual.mean(axis=1, keepdims=True)
            for start, axes in enumerate([(2,), (3,), (2, 3)]):
                part = moved[:, rows[start::6]]
                cells[:, start::6] += np.flip(part, axes) - part
        bare = (pooled(self.through, grid) - MOST_THROUGH).clip(0) / (1 - MOST_THROUGH)
        games = _random_pictures(len(rows[::2]), grid, rng)
        own = (cells[:, ::2] * control).sum(axis=(2, 3), keepdims=True) / control.sum()
        games += _blending(own - games.mean(axis=(2, 3), keepdims=True), rng)
        cells[:, ::2] += bare * (games - cells[:, ::2])
        cover = _cover_masks(count, grid, rng) * (rng.random((count, 1, 1)) < COVERED_EXAMPLES)
        cells += cover * (_cover_pictures(cells, rng) - cells)
        shows = _unlikeness(cells, self.plain(grid)[0], bare < 0.1) > FAINTEST_COVER
        cells[0] += NOISE * rng.random((count, 1, 1)) * rng.standard_normal(cells.shape[1:])
        hidden = (cover * control).sum(axis=(1, 2)) / control.sum()
        clear = (hidden < STILL_IN_SIGHT) | ((hidden > HIDDEN) & shows)
        return cells[:, clear], (hidden[clear] < STILL_IN_SIGHT).astype(np.float32)


def _blending(towards: Floats, rng: np.random.Generator) -> Doubles:
    """Return colour offsets for random scenery: about `towards` for some pictures, else 0."""
    steps = towards + rng.normal(0, BLENDING_SPREAD, towards.shape)
    return steps * (rng.random((towards.shape[1], 1, 1)) < BLENDING)


def _unlikeness(cells: Floats, real: Floats, where: Flags) -> Floats:
    """Return each picture's RMS distance to the most similar real one, over the cells `where`."""
    ours, theirs = (np.hstack(list(one[..., where])) for one in (cells, real[:, ::2]))
    squares = (ours**2).sum(axis=1) + ((theirs**2).sum(axis=1) - 2 * ours @ theirs.T).min(axis=1)
    return np.asarray(np.sqrt(squares.clip(0) / max(where.sum(), 1)))


def _compressed(patches: Floats, scale: float, crf: int) -> Floats:
    """Return the patches after scaling them, encoding them as H.264 and decoding them again."""
    _, frames, height, width = patches.shape
    whole = Box(0, 0, width, height)
    size = Size(*(2 * max(round(side * scale / 2), 1) for side in whole.size))
    encoding = Encoding("libx264", "yuv420p", {"crf": str(crf), "preset": "veryfast"})
    file = io.BytesIO()
    with VideoWriter(file, size, 30, encoding) as writer:
        for frame in range(frames):
            writer.write(Picture.from_array(to_rgb(patches[:, frame])))
    pictures = [picture for _, picture in Video(file.getvalue()).frames()]
    cutter = Cutter(pictures[0], whole, Placement.scaling(whole.size, size), frames)
    for picture in pictures:
        cutter.add(picture.planes())
    return cutter.take()


def _balanced(values: Floats) -> Floats:
    """Return each frame's probability of being drawn, raised for frames with a rare value."""
    _, level, counts = np.unique(np.rint(4 * values), return_inverse=True, return_counts=True)
    weights = counts[level] ** -0.5
    return np.asarray(weights / weights.sum())


def _resampled(patches: Floats, box: Box, grid: Size, rng: np.random.Generator) -> Floats:
    """Pool the box onto `grid` after one random small shift, change of size and blur."""
    scale, blur = 1 + rng.normal(0, GROWTH), 0.35 + BLUR * rng.random() ** 2

    def weights(start: int, length: int, pixels: int, cells: int) -> Floats:
        middle = (length - 1) / 2
        source = start + middle + rng.normal(0, SHIFT) + scale * (np.arange(length) - middle)
        near = np.exp(
            -0.5 * ((source.clip(0, pixels - 1)[:, None] - np.arange(pixels)) / blur) ** 2
        )
        shares = near / near.sum(axis=1, keepdims=True)
        return np.asarray(pooling(length, cells) @ shares, np.float32)

    down = weights(box.y, box.height, patches.shape[2], grid.height)
    return mixed(patches, down, weights(box.x, box.width, patches.shape[3], grid.width))


def _random_pictures(count: int, grid: Size, rng: np.random.Generator) -> Floats:
    """Make `count` random pictures as cells: any colour, flat or shaded, with edges or grain."""

    def strength(most: float) -> Floats:
        return most * rng.random((count, 1, 1), np.float32) ** 2

    def clouds(side: int) -> Floats:
        noise = rng.standard_normal((3, count, side, side), np.float32)
        noise[1:] *= 0.35
        return mixed(noise, interpolation(side, grid.height), interpolation(side, grid.width))

    pictures = strength(60) * clouds(2) + strength(50) * clouds(7)
    pictures += strength(60) * np.tanh(4 * clouds(4)) + strength(60) * clouds(12)
    pictures *= rng.random((count, 1, 1)) < 0.75
    pictures[0] += rng.uniform(-25, 280, (count, 1, 1))
    pictures[1:] += strength(70) * rng.standard_normal((2, count, 1, 1), np.float32)
    pictures[0] = pictures[0].clip(0, 255)
    return pictures


def _cover_masks(count: int, grid: Size, rng: np.random.Generator) -> Floats:
    """Make random rectangular masks `[count, rows, columns]`, which may reach past any side."""

    def spans(cells: int) -> Floats:
        start, end = rng.uniform(-0.6, 0.6, (2, count, 1)) * cells
        start[::5], end[::5] = 0, 0
        start[1::3], end[1::3] = np.abs(start[1::3]) / 2.5, np.abs(end[1::3]) / 2.5
        edges = np.arange(cells)
        return np.asarray((edges + 1 - start).clip(0, 1) * (cells - end - edges).clip(0, 1))

    return (spans(grid.height)[:, :, None] * spans(grid.width)[:, None]).astype(np.float32)


def _cover_pictures(cells: Floats, rng: np.random.Generator) -> Floats:
    """Make the pictures that fill the covers: random ones, or the overlay itself displaced."""
    _, count, rows, columns = cells.shape
    pictures = _random_pictures(count, Size(columns, rows), rng)
    for part in np.array_split(rng.permutation(count)[: count // 6], 16):
        steps = rng.uniform(0.3, 0.7, 2) * (rows, columns)
        pictures[:, part] = np.roll(cells[:, part], np.rint(steps).astype(int), axis=(2, 3))
    return pictures
