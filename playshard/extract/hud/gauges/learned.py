"""Learned gauges: the position whose look is most like the box, if a network finds it uncovered."""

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
# The examples flatter the sums that were chosen on them: real noise has this variance.
NOISE = 3.0
# A cover lasts, and scenery that looks like one passes. So where the odds that the control is in
# sight are within this logit of even, the frames up to so far before and after decide.
DOUBTFUL, NEIGHBOURS = 5.0, 6
# A value is unknown if the likely ones spread over this share of the range, as a deviation.
VAGUE = 0.25
# A button that looks within the first of these shares of halfway between up and down is unknown,
# as a clear key over scenery of its lit colour does. Beyond the second it is sure.
HALFWAY = (0.2, 0.3)
# Closer than this to rest or to an end is there.
SNAP = 0.025
# A control is at rest, and at each end, this share as often as anywhere between. Without that
# knowledge, noise would draw those readings inwards.
AT_STOP = 0.1

# Each layer's weights, `[inputs, outputs]`, and its bias.
Layers = Sequence[tuple[Floats, Floats]]


class LearnedGauge(Gauge):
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
        return Reading.where(in_sight(odds) & (clarity > 0), value, sigmoid(odds) * clarity)

    def _decided(self, sums: Floats) -> Doubles:
        """From 0 for a button that looks half pressed, to 1."""
        up, down = self._looks[:, 0], self._looks[:, -1]
        along = (sums - up) @ (down - up) / max(((down - up) ** 2).sum(), 1e-6)
        return np.asarray(np.interp(np.abs(along - 0.5), HALFWAY, (0, 1)))

    def odds_in_sight(self, patches: Floats) -> Floats:
        """The odds on each frame, as a logit, that nothing covers the control."""
        if not self.spec.sight:
            return np.full(patches.shape[1], 2 * DOUBTFUL, np.float32)
        return _run(self._sight, self.spec.sight.grid, patches)[:, 0]


def _frequencies(steps: int, spec: Learned) -> Doubles:
    """How often each step along the value is expected, where any one in between counts 1."""
    values, frequencies = np.linspace(*spec.range, steps), np.ones(steps)
    for stop in {0, *spec.kind.limits}:
        if (away := np.abs(values - stop)).min() < SNAP:
            frequencies[away.argmin()] += AT_STOP * steps
    return frequencies


def in_sight(odds: Floats) -> Flags:
    """From the logits of successive frames. A cover at either end may go on beyond it."""
    around = sliding_window_view(np.pad(odds, NEIGHBOURS, "edge"), 2 * NEIGHBOURS + 1)
    return np.asarray(np.where(np.abs(odds) < DOUBTFUL, np.median(around, axis=1), odds) > 0)


def _run(layers: Layers, grid: tuple[int, int], patches: Floats) -> Floats:
    return activations(layers, inputs_of(pooled(patches, Size(*grid))))[-1]


def layer_numbers(layer: Layer) -> tuple[Floats, Floats]:
    whole = np.array(layer.weights.split(), np.float32).reshape(len(layer.bias), -1).T
    return whole * np.array(layer.scales, np.float32), np.array(layer.bias, np.float32)


def activations(layers: Layers, inputs: Floats) -> list[Floats]:
    """The inputs, and then what each layer gives. All but the last are rectified."""
    results = [inputs]
    for number, (weights, bias) in enumerate(layers, 1):
        outputs = results[-1] @ weights + bias
        results.append(np.maximum(outputs, 0) if number < len(layers) else outputs)
    return results


def inputs_of(cells: Floats) -> Floats:
    """From YCC `[3, frames, rows, columns]` to `[frames, inputs]`: luma, blue, red, row by row."""
    _, frames, rows, columns = cells.shape
    chroma = pooled(cells[1:], chroma_grid(Size(columns, rows)))
    return np.hstack([plane.reshape(frames, -1) for plane in (cells[0], *chroma)])


def pooled(planes: Floats, grid: Size) -> Floats:
    """The mean of each cell of a grid over the last two axes."""
    height, width = planes.shape[-2:]
    return mixed(planes, pooling(height, grid.height), pooling(width, grid.width))


def mixed(planes: Floats, down: Floats, across: Floats) -> Floats:
    """With new rows and columns that are these mixtures of the old ones."""
    narrow = planes.reshape(-1, planes.shape[-1]) @ across.T
    return np.asarray(down @ narrow.reshape(*planes.shape[:-1], len(across)))


@cache
def pooling(pixels: int, cells: int) -> Floats:
    """`[cells, pixels]`: each pixel's share in each cell."""
    identity = np.eye(pixels, dtype=np.float32)
    return np.asarray(cv2.resize(identity, (pixels, cells), interpolation=cv2.INTER_AREA))


def interpolation(known: int, wanted: int) -> Floats:
    """`[wanted, known]`: linear, from the first to the last."""
    away = np.abs(np.linspace(0, known - 1, wanted)[:, None] - np.arange(known))
    return np.asarray(np.maximum(1 - away, 0), np.float32)
