"""Proposing learned gauges: a model of the pixels that follow a channel, whatever they draw."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.gauges.learned import inputs_of, layer_numbers, pooled
from playshard.extract.hud.learn.augment import Variants, translucency
from playshard.extract.hud.learn.examples import Examples, bounds
from playshard.extract.hud.learn.network import fit_classifier, stored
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

# A look is a sum of bumps over the positions: so many along one channel, or along each of two.
BUMPS = (17, 12)
# A bump's width, in steps between two of them.
WIDTH = 1.3
RIDGE = 0.2
# Scenery lasts from frame to frame, so the fit looks at changes: this much of a frame is taken
# off the next.
LASTING = 0.85
# The variance, in squared levels, that any cell may have beyond what the examples show.
UNSEEN = 60.0
# A sum is kept if the position moves it by this share of its noise, in variance.
TELLING, MOST_SUMS = 0.02, 48


@dataclass(frozen=True)
class Looks:
    positions: Floats  # [frames, 1 or 2]: those that were seen
    mean: Floats  # [inputs]
    weights: Floats  # [bumps, inputs]

    @classmethod
    def fit(cls, inputs: Floats, positions: Floats) -> "Looks":
        """`inputs` are those of successive frames."""
        bumps, mean = _bumps(positions, positions), inputs.mean(axis=0)
        steps, changes = (rows[1:] - LASTING * rows[:-1] for rows in (bumps, inputs - mean))
        normal = steps.T @ steps + RIDGE * np.eye(steps.shape[1])
        return cls(positions, mean, (np.linalg.solve(normal, steps.T) @ changes).astype(np.float32))

    def noise(self, inputs: Floats, positions: Floats) -> Floats:
        """The covariance of what the looks leave unexplained in these examples."""
        rest = inputs - self.mean - _bumps(positions, self.positions) @ self.weights
        return np.asarray(rest.T @ rest / len(rest))

    def telling_sums(self, noise: Floats) -> Floats:
        """`[inputs, sums]`. The noise moves each sum by about 1."""
        bumps = _bumps(self.positions, self.positions)
        spreads, directions = np.linalg.eigh(np.cov(bumps.T))
        signal = (directions * np.sqrt(spreads.clip(0))).T @ self.weights
        filters = np.linalg.solve(noise + UNSEEN * np.eye(len(noise)), signal.T)
        ratios, mixtures = np.linalg.eigh(signal @ filters)
        count = int(np.clip((ratios > TELLING).sum(), 1, MOST_SUMS))
        sums = filters @ mixtures[:, -count:] / np.sqrt(ratios[-count:].clip(1e-9))
        return np.asarray(sums, np.float32)

    def on_grid(self, counts: tuple[int, int]) -> Floats:
        """`[positions, inputs]`, less the mean look, at even steps over those that were seen."""
        axes = [
            np.linspace(seen.min(), seen.max(), count)
            for seen, count in zip(self.positions.T, counts, strict=False)
        ]
        return _bumps(np.array(list(product(*axes))), self.positions) @ self.weights


def _bumps(positions: Floats, seen: Floats) -> Floats:
    """`[frames, bumps]`, with a slope for each channel and a constant as the last ones."""
    shares = (positions - seen.min(axis=0)) / np.maximum(np.ptp(seen, axis=0), 1e-3)
    count = BUMPS[shares.shape[1] - 1]
    centres = np.array(list(product(np.linspace(-0.05, 1.05, count), repeat=shares.shape[1])))
    away = ((shares[:, None] - centres) ** 2).sum(axis=2) * ((count - 1) / WIDTH) ** 2
    columns = [np.exp(-away / 2), 4 * shares - 2, np.full(len(shares), 5)]
    return np.column_stack(columns).astype(np.float32)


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
