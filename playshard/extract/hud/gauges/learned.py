"""The learned gauge: patches of any drawn control go in, and its position comes out.

A patch is reduced to a few weighted sums of its pixels, which are compared with the stored sums of
each position. A small network says whether something covers the control.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from playshard.arrays import Doubles, Flags, Floats
from playshard.extract.hud.gauges.interface import Gauge, Reading, scaled
from playshard.schemas.channels import Kind
from playshard.schemas.gauges import Layer, Learned, chroma_grid
from playshard.schemas.geometry import Size
from playshard.vision.networks import sigmoid

# Between two stored positions, so many steps are tried.
STEPS = 4
# The variance of real noise in a sum. It is 1 on the examples, but the sums were chosen on those.
NOISE = 3.0
# A control is unknown if its sums are further than this, as a mean square, from those of the
# likeliest position. Scenery has then changed them, and may have moved the reading too.
UNLIKE = 3 * NOISE
# A frame is doubtful if the logit that its control is uncovered is within this of 0.
DOUBTFUL = 5.0
# This many frames on each side decide a doubtful one. A cover lasts, and scenery that looks like
# one passes.
NEIGHBOURS = 6
# A value is unknown if the likely ones spread over this share of the range, as a deviation.
VAGUE = 0.25
# How far a button looks from halfway between up and down, as shares of the whole way: (unknown
# below, sure above). A clear key over scenery of its lit colour looks halfway.
HALFWAY = (0.2, 0.3)
# A value this close to rest or to an end of the range is set to it.
SNAP = 0.025
# A control is at rest, and at each end, this share as often as anywhere between. Without that
# knowledge, noise would draw those readings inwards.
AT_STOP = 0.1

# Each layer's weights, `[inputs, outputs]`, and its bias.
Layers = Sequence[tuple[Floats, Floats]]


class LearnedGauge(Gauge):
    """Reads a control by finding the stored position that looks most like the box."""

    names = ("learned",)
    spec: Learned

    def __init__(self, spec: Learned) -> None:
        super().__init__(spec)
        self._sums = [layer_numbers(spec.sums)]
        self._sight = [layer_numbers(layer) for layer in spec.sight.layers] if spec.sight else []
        looks, bias = layer_numbers(spec.looks)
        steps = 1 if spec.kind is Kind.BUTTON else STEPS
        own, other = (interpolation(count, (count - 1) * steps + 1) for count in spec.positions)
        by_sum = mixed((looks + bias).T.reshape(-1, *spec.positions), own, other)
        self._looks = by_sum.reshape(len(by_sum), -1)
        self._shares = np.linspace(0, 1, len(own), dtype=np.float32).repeat(len(other))
        usual = np.log(_frequencies(len(own), spec)).repeat(len(other))
        self._base = (usual - (self._looks**2).sum(axis=0) / 2 / NOISE).astype(np.float32)

    def read(self, patches: Floats) -> Reading:
        sums = _run(self._sums, self.spec.grid, patches)
        likeness = sums @ self._looks / NOISE + self._base
        # The floor keeps the exponential from numbers so small that they are slow.
        chances = np.exp((likeness - likeness.max(axis=1, keepdims=True)).clip(-30))
        chances /= chances.sum(axis=1, keepdims=True)
        share = chances @ self._shares
        spread = np.sqrt(np.maximum(chances @ self._shares**2 - share**2, 0))
        value = scaled(share.round() if self.spec.kind is Kind.BUTTON else share, self.spec.range)
        for stop in (0, *self.spec.kind.limits):
            value[np.abs(value - stop) < SNAP] = stop
        odds = self.odds_in_sight(patches)
        clarity = 1 - spread / VAGUE
        if self.spec.kind is Kind.BUTTON:
            clarity *= self._decided(sums)
        else:
            clarity *= ((sums - self._looks.T[likeness.argmax(axis=1)]) ** 2).mean(axis=1) < UNLIKE
        return Reading.where(in_sight(odds) & (clarity > 0), value, sigmoid(odds) * clarity)

    def _decided(self, sums: Floats) -> Doubles:
        """Return how clearly a button is up or down: from 0 if it looks half pressed, to 1."""
        up, down = self._looks[:, 0], self._looks[:, -1]
        along = (sums - up) @ (down - up) / max(((down - up) ** 2).sum(), 1e-6)
        return np.asarray(np.interp(np.abs(along - 0.5), HALFWAY, (0, 1)))

    def odds_in_sight(self, patches: Floats) -> Floats:
        """Return for each frame the odds, as a logit, that nothing covers the control."""
        if not self.spec.sight:
            return np.full(patches.shape[1], 2 * DOUBTFUL, np.float32)
        return _run(self._sight, self.spec.sight.grid, patches)[:, 0]


def _frequencies(steps: int, spec: Learned) -> Doubles:
    """Return the prior weight of each of `steps` values: 1, and more at rest and at the ends."""
    values, frequencies = np.linspace(*spec.range, steps), np.ones(steps)
    for stop in {0, *spec.kind.limits}:
        if (away := np.abs(values - stop)).min() < SNAP:
            frequencies[away.argmin()] += AT_STOP * steps
    return frequencies


def in_sight(odds: Floats) -> Flags:
    """Decide on which frames a control is uncovered, from the logits of successive frames.

    A doubtful frame follows the median of its neighbours. The first and last logits are taken to go
    on beyond the ends.
    """
    around = sliding_window_view(np.pad(odds, NEIGHBOURS, "edge"), 2 * NEIGHBOURS + 1)
    return np.asarray(np.where(np.abs(odds) < DOUBTFUL, np.median(around, axis=1), odds) > 0)


def _run(layers: Layers, grid: tuple[int, int], patches: Floats) -> Floats:
    """Pool YCC patches onto `grid`, run the layers, and return `[frames, outputs]`."""
    return activations(layers, inputs_of(pooled(patches, Size(*grid))))[-1]


def layer_numbers(layer: Layer) -> tuple[Floats, Floats]:
    """Decode a profile's layer into its weights, `[inputs, outputs]`, and its bias."""
    whole = np.array(layer.weights.split(), np.float32).reshape(len(layer.bias), -1).T
    return whole * np.array(layer.scales, np.float32), np.array(layer.bias, np.float32)


def activations(layers: Layers, inputs: Floats) -> list[Floats]:
    """Run a dense network, and return its inputs followed by each layer's outputs.

    Every layer but the last has a ReLU.
    """
    results = [inputs]
    for number, (weights, bias) in enumerate(layers, 1):
        outputs = results[-1] @ weights + bias
        results.append(np.maximum(outputs, 0) if number < len(layers) else outputs)
    return results


def inputs_of(cells: Floats) -> Floats:
    """Flatten YCC cells `[3, frames, rows, columns]` into a network's `[frames, inputs]`.

    Luma comes first, then blue and red on a coarser grid, each row by row.
    """
    _, frames, rows, columns = cells.shape
    chroma = pooled(cells[1:], chroma_grid(Size(columns, rows)))
    return np.hstack([plane.reshape(frames, -1) for plane in (cells[0], *chroma)])


def pooled(planes: Floats, grid: Size) -> Floats:
    """Shrink the last two axes to `grid` by taking the mean of each cell."""
    height, width = planes.shape[-2:]
    return mixed(planes, pooling(height, grid.height), pooling(width, grid.width))


def mixed(planes: Floats, down: Floats, across: Floats) -> Floats:
    """Resample the last two axes with weights: `down @ plane @ across.T` for each plane."""
    narrow = planes.reshape(-1, planes.shape[-1]) @ across.T
    return np.asarray(down @ narrow.reshape(*planes.shape[:-1], len(across)))


@cache
def pooling(pixels: int, cells: int) -> Floats:
    """Return the matrix `[cells, pixels]` that averages a line of pixels into cells."""
    identity = np.eye(pixels, dtype=np.float32)
    return np.asarray(cv2.resize(identity, (pixels, cells), interpolation=cv2.INTER_AREA))


def interpolation(known: int, wanted: int) -> Floats:
    """Return the matrix `[wanted, known]` that interpolates evenly spaced values linearly."""
    away = np.abs(np.linspace(0, known - 1, wanted)[:, None] - np.arange(known))
    return np.asarray(np.maximum(1 - away, 0), np.float32)
