"""Proposing learned gauges: a model of the pixels that follow a channel, whatever they draw."""

from collections.abc import Iterator

import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.gauges.learned import inputs_of, layer_numbers, pooled
from playshard.extract.hud.learn.augment import Variants
from playshard.extract.hud.learn.examples import Examples, bounds
from playshard.extract.hud.learn.looks import Looks
from playshard.extract.hud.learn.network import fit_classifier, stored
from playshard.extract.hud.learn.translucency import translucency
from playshard.schemas.channels import Kind
from playshard.schemas.gauges import LEARNED_ROOM, MAX_CELLS_ACROSS, Learned, Sight
from playshard.schemas.geometry import Box, Size

# A stick needs cells of about two pixels. Anything else, and a cover, shows in fewer.
CELLS = {Kind.AXIS: 600, Kind.TRIGGER: 300, Kind.BUTTON: 120}
SIGHT_CELLS = 110
# The positions that are stored along one channel, or along each of two.
POSITIONS = ((33, 1), (15, 15))
EXAMPLES = 4000
# The examples and the hidden units that tell a cover: on the overlay alone, and amid scenery, which
# can look like anything.
SIGHT_ON_OVERLAY, SIGHT_AMID_SCENERY = (8000, (14, 12)), (15_000, (32, 16))
# A box that has this share of bare scenery lies amid it. It grows by so many pixels, to the side
# that has least.
AMID_SCENERY, ANCHOR = 0.2, 14
# How much the disturbed examples count beside the real ones, whose precision they cost.
DISTURBED = 0.3


def rough_models(examples: Examples) -> Iterator[Learned]:
    """Quick, and good for this video only: whether a place shows the channel, and how late."""
    if examples.control.any():
        box = _box(examples)
        grid = _grid(box, CELLS[Kind.TRIGGER])
        inputs = inputs_of(pooled(examples.patches[(..., *box.slices)], grid))
        looks = Looks.fit(inputs, examples.positions)
        yield _gauge(
            examples.kind,
            box,
            grid,
            looks,
            looks.telling_sums(looks.noise(inputs, looks.positions)),
        )


def trial_models(examples: Examples) -> Iterator[Learned]:
    """They cannot tell a cover, which takes as long to learn as all the rest."""
    return models(examples, with_sight=False)


def models(examples: Examples, with_sight: bool = True) -> Iterator[Learned]:
    if examples.control.any():
        game, rng = translucency(examples), np.random.default_rng(0)
        box = _anchored(_box(examples), game.through)
        grid, variants = _grid(box, CELLS[examples.kind]), Variants.of(examples, box, game)
        real = inputs_of(variants.plain(grid)[0])
        looks = Looks.fit(real, examples.positions)
        cells, rows = variants.disturbed(grid, EXAMPLES, rng)
        noise = DISTURBED * looks.noise(inputs_of(cells), examples.positions[rows])
        noise += (1 - DISTURBED) * looks.noise(real, looks.positions)
        sums = looks.telling_sums(noise)
        gauge = _gauge(examples.kind, box, grid, looks, sums)
        yield gauge.replace(sight=_sight(variants, rng)) if with_sight else gauge


def _sight(variants: Variants, rng: np.random.Generator) -> Sight:
    grid = _grid(variants.box, SIGHT_CELLS)
    amid_scenery = (variants.through == 1).mean() >= AMID_SCENERY
    count, hidden = SIGHT_AMID_SCENERY if amid_scenery else SIGHT_ON_OVERLAY
    cells, in_sight = variants.covered(grid, count, rng)
    real = inputs_of(np.concatenate(variants.plain(grid), axis=1))
    inputs = np.vstack([inputs_of(cells), real])
    truths = np.append(in_sight, np.ones(len(real), np.float32))
    return Sight(grid=grid, layers=fit_classifier(inputs, truths, hidden, rng))


def _gauge(kind: Kind, box: Box, grid: Size, looks: Looks, sums: Floats) -> Learned:
    counts = (2, 1) if kind is Kind.BUTTON else POSITIONS[looks.positions.shape[1] - 1]
    none, values = np.zeros(sums.shape[1], np.float32), looks.positions[:, 0]
    rounded = stored(sums, none, looks.mean)
    return Learned(
        gauge="learned",
        box=box,
        kind=kind,
        range=(round(float(values.min()), 4), round(float(values.max()), 4)),
        positions=counts,
        grid=grid,
        sums=rounded,
        looks=stored(looks.on_grid(counts) @ layer_numbers(rounded)[0], none),
    )


def _box(examples: Examples) -> Box:
    return bounds(examples.control > 0).grown(LEARNED_ROOM).within(examples.size)


def _anchored(box: Box, through: Floats) -> Box:
    """A control amid scenery looks like a cover when the two are alike, so the box takes in more
    of the overlay."""

    def bare(part: Box) -> float:
        return float((through[part.slices] == 1).mean())

    if bare(box) < AMID_SCENERY:
        return box
    steps = ((0, ANCHOR), (0, -ANCHOR), (ANCHOR, 0), (-ANCHOR, 0))
    larger = [box.joined(box.moved(*step)).within(Size(*through.shape[::-1])) for step in steps]
    return min([box, *larger], key=bare)


def _grid(box: Box, cells: int) -> Size:
    side = max((box.area / cells) ** 0.5, 1)
    return Size(*(int(np.clip(round(pixels / side), 2, MAX_CELLS_ACROSS)) for pixels in box.size))
