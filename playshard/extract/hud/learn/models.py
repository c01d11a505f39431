"""Proposing learned gauges: examples of a channel go in, and a model of its control comes out.

The model holds how the control looks in each position, and the few weighted sums of pixels that
tell positions apart. Twenty seconds hold few positions, each before one piece of scenery, and a
network would learn those by heart. So the looks are fitted by linear regression, and all else that
changes the picture counts as noise.
"""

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
CELLS, CELLS_OF_KIND = 300, {Kind.AXIS: 600, Kind.BUTTON: 120}
SIGHT_CELLS = 110
# The positions that are stored along one channel, or along each of two.
POSITIONS = ((33, 1), (15, 15))
EXAMPLES = 4000
# The cover network's (examples, hidden units) for a control that lies on its overlay alone.
SIGHT_ON_OVERLAY = (8000, (14, 12))
# The same for a control amid scenery, which can look like anything.
SIGHT_AMID_SCENERY = (15_000, (32, 16))
# A box that has this share of bare scenery lies amid it.
AMID_SCENERY = 0.2
# Such a box grows by this many pixels, towards the side that has least scenery.
ANCHOR = 14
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
TELLING = 0.02
# No more sums than this are kept.
MOST_SUMS = 48


@dataclass(frozen=True)
class Looks:
    """A regression from a control's position to its pixels, on Gaussian bumps of the position."""

    positions: Floats  # [frames, 1 or 2]: those that were seen
    mean: Floats  # [inputs]
    weights: Floats  # [bumps, inputs]

    @classmethod
    def fit(cls, inputs: Floats, positions: Floats) -> "Looks":
        """Fit the regression to `inputs`, `[frames, inputs]`, which must be successive frames."""
        bumps, mean = _bumps(positions, positions), inputs.mean(axis=0)
        steps, changes = (rows[1:] - LASTING * rows[:-1] for rows in (bumps, inputs - mean))
        normal = steps.T @ steps + RIDGE * np.eye(steps.shape[1])
        return cls(positions, mean, (np.linalg.solve(normal, steps.T) @ changes).astype(np.float32))

    def noise(self, inputs: Floats, positions: Floats) -> Floats:
        """Return the covariance of what the regression leaves unexplained in these examples."""
        rest = inputs - self.mean - _bumps(positions, self.positions) @ self.weights
        return np.asarray(rest.T @ rest / len(rest))

    def telling_sums(self, noise: Floats) -> Floats:
        """Return the weighted sums of inputs that best tell positions apart, `[inputs, sums]`.

        They are scaled so that noise of this covariance moves each by about 1.
        """
        bumps = _bumps(self.positions, self.positions)
        spreads, directions = np.linalg.eigh(np.cov(bumps.T))
        signal = (directions * np.sqrt(spreads.clip(0))).T @ self.weights
        filters = np.linalg.solve(noise + UNSEEN * np.eye(len(noise)), signal.T)
        ratios, mixtures = np.linalg.eigh(signal @ filters)
        count = int(np.clip((ratios > TELLING).sum(), 1, MOST_SUMS))
        sums = filters @ mixtures[:, -count:] / np.sqrt(ratios[-count:].clip(1e-9))
        return np.asarray(sums, np.float32)

    def on_grid(self, counts: tuple[int, int]) -> Floats:
        """Predict the inputs, less their mean, on an even grid of positions.

        The result is `[positions, inputs]`.
        """
        axes = [
            np.linspace(seen.min(), seen.max(), count)
            for seen, count in zip(self.positions.T, counts, strict=False)
        ]
        return _bumps(np.array(list(product(*axes))), self.positions) @ self.weights


def _bumps(positions: Floats, seen: Floats) -> Floats:
    """Return the regression's features for each position, as `[frames, features]`.

    They are Gaussian bumps over the range of `seen`, then a slope for each channel and a constant.
    """
    shares = (positions - seen.min(axis=0)) / np.maximum(np.ptp(seen, axis=0), 1e-3)
    count = BUMPS[shares.shape[1] - 1]
    centres = np.array(list(product(np.linspace(-0.05, 1.05, count), repeat=shares.shape[1])))
    away = ((shares[:, None] - centres) ** 2).sum(axis=2) * ((count - 1) / WIDTH) ** 2
    columns = [np.exp(-away / 2), 4 * shares - 2, np.full(len(shares), 5)]
    return np.column_stack(columns).astype(np.float32)


def rough_models(examples: Examples) -> Iterator[Learned]:
    """Yield a quick learned gauge without augmentation, which holds for this video only.

    It tells whether a place shows the channel, and how late.
    """
    if examples.control.any():
        box = _box(examples)
        grid = _grid(box, CELLS)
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
    """Yield a learned gauge without its cover network, which would double the time to learn."""
    return models(examples, with_sight=False)


def models(examples: Examples, with_sight: bool = True) -> Iterator[Learned]:
    """Yield a learned gauge trained on augmented examples, if any pixels follow the channel.

    `with_sight` adds the network that tells whether the control is covered.
    """
    if examples.control.any():
        game, rng = translucency(examples), np.random.default_rng(0)
        box = _anchored(_box(examples), game.through)
        grid = _grid(box, CELLS_OF_KIND.get(examples.kind, CELLS))
        variants = Variants.of(examples, box, game)
        real = inputs_of(variants.plain(grid)[0])
        looks = Looks.fit(real, examples.positions)
        cells, rows = variants.disturbed(grid, EXAMPLES, rng)
        noise = DISTURBED * looks.noise(inputs_of(cells), examples.positions[rows])
        noise += (1 - DISTURBED) * looks.noise(real, looks.positions)
        sums = looks.telling_sums(noise)
        gauge = _gauge(examples.kind, box, grid, looks, sums)
        yield gauge.replace(sight=_sight(variants, rng)) if with_sight else gauge


def _sight(variants: Variants, rng: np.random.Generator) -> Sight:
    """Train the network that tells whether the control is covered."""
    grid = _grid(variants.box, SIGHT_CELLS)
    amid_scenery = (variants.through == 1).mean() >= AMID_SCENERY
    count, hidden = SIGHT_AMID_SCENERY if amid_scenery else SIGHT_ON_OVERLAY
    cells, in_sight = variants.covered(grid, count, rng)
    real = inputs_of(np.concatenate(variants.plain(grid), axis=1))
    inputs = np.vstack([inputs_of(cells), real])
    truths = np.append(in_sight, np.ones(len(real), np.float32))
    return Sight(grid=grid, layers=fit_classifier(inputs, truths, hidden, rng))


def _gauge(kind: Kind, box: Box, grid: Size, looks: Looks, sums: Floats) -> Learned:
    """Pack the fitted looks and sums into a profile's learned gauge."""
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
    """Return the box around the control, with room to see a cover."""
    return bounds(examples.control > 0).grown(LEARNED_ROOM).within(examples.size)


def _anchored(box: Box, through: Floats) -> Box:
    """Extend a box that lies amid scenery, so that it takes in more of the overlay.

    Otherwise a control would look covered whenever the scenery has its colour.
    """

    def bare(part: Box) -> float:
        return float((through[part.slices] == 1).mean())

    if bare(box) < AMID_SCENERY:
        return box
    steps = ((0, ANCHOR), (0, -ANCHOR), (ANCHOR, 0), (-ANCHOR, 0))
    larger = [box.joined(box.moved(*step)).within(Size(*through.shape[::-1])) for step in steps]
    return min([box, *larger], key=bare)


def _grid(box: Box, cells: int) -> Size:
    """Return a grid of about `cells` square cells over the box."""
    side = max((box.area / cells) ** 0.5, 1)
    return Size(*(int(np.clip(round(pixels / side), 2, MAX_CELLS_ACROSS)) for pixels in box.size))
