"""Training a small classifier: inputs and labels go in, and layers for a profile come out.

This loop is apart from the PyTorch one in `labeller/optimizer.py` because it uses NumPy alone, so
that `hud learn` needs no PyTorch.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.gauges.learned import Layers, activations
from playshard.schemas.gauges import LARGEST_WEIGHT, Layer
from playshard.vision.networks import sigmoid

# Training sees each example about this many times.
PASSES = 28
BATCH = 128
# The peak learning rate.
RATE = 0.015
# The rate rises over this many steps.
WARM_UP = 50
# The weight decay.
DECAY = 0.02
# Adam's usual memories of the gradient and of its square.
MOMENTUM, SQUARES = 0.9, 0.99
# A wrong 0 costs this many times as much as a wrong 1, which the examples make far too common.
CAUTION = 4
# Whitening makes the fit quick. It leaves alone what varies by less than this many levels.
FLOOR = 25.0


def fit_classifier(
    inputs: Floats, truths: Floats, hidden: Sequence[int], rng: np.random.Generator
) -> tuple[Layer, ...]:
    """Train a dense network on labels of 0 and 1, and return its layers for a profile.

    `inputs` is `[examples, inputs]`, and `hidden` has the width of each hidden layer. The output is
    the logit of a 1.
    """
    mean = inputs.mean(axis=0)
    centred = inputs - mean
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    whitening = directions / np.sqrt(variances + FLOOR**2)
    (weights, bias), *later = _by_adam(centred @ whitening, truths, hidden, rng)
    return stored(whitening @ weights, bias, mean), *(stored(*layer) for layer in later)


def _by_adam(
    inputs: Floats, truths: Floats, hidden: Sequence[int], rng: np.random.Generator
) -> Layers:
    """Train a dense ReLU network with Adam, and return its weights and biases."""
    sizes = list(pairwise((inputs.shape[1], *hidden, 1)))
    flat = np.zeros(sum((before + 1) * after for before, after in sizes), np.float32)
    slope, moment, squares = (np.zeros_like(flat) for _ in range(3))
    steps = PASSES * len(inputs) // BATCH
    costs = 1 + (CAUTION - 1) * truths
    layers, slopes = _views(flat, sizes), _views(slope, sizes)
    for weights, _ in layers:
        weights[:] = rng.normal(0, len(weights) ** -0.5, weights.shape)
    for step, rows in enumerate(rng.integers(len(inputs), size=(steps, BATCH)), 1):
        results = activations(layers, inputs[rows])
        error = (sigmoid(results[-1]) - truths[rows, None]) * costs[rows, None]
        for index in reversed(range(len(layers))):
            slopes[index][0][:], slopes[index][1][:] = results[index].T @ error, error.sum(axis=0)
            if index:
                error = error @ layers[index][0].T * (results[index] > 0)
        moment += (1 - MOMENTUM) * (slope - moment)
        squares += (1 - SQUARES) * (slope**2 - squares)
        rate = RATE * min(step / WARM_UP, 1 - step / steps)
        flat -= rate * (moment / (np.sqrt(squares) + 1e-4) + DECAY * flat)
    return layers


def stored(weights: Floats, bias: Floats, centre: Floats | None = None) -> Layer:
    """Round weights `[inputs, outputs]` to whole numbers, and return them as a profile's layer.

    If `centre` was subtracted from the inputs in training, the bias takes it in.
    """
    largest = np.maximum(np.abs(weights).max(axis=0), 1e-9)
    scales = np.array([float(f"{scale:.4g}") for scale in largest / LARGEST_WEIGHT])
    whole = np.rint(weights / scales).astype(int)
    if centre is not None:
        bias = bias - centre @ (whole * scales)
    return Layer.of(whole.T.tolist(), scales.tolist(), np.round(bias.astype(float), 5).tolist())


def _views(flat: Floats, sizes: list[tuple[int, int]]) -> Layers:
    """Return each layer's weights and bias as views of `flat`, so one operation updates all."""
    ends = np.cumsum([(before + 1) * after for before, after in sizes])
    blocks = (
        block.reshape(-1, after)
        for block, (_, after) in zip(np.split(flat, ends[:-1]), sizes, strict=True)
    )
    return [(block[:-1], block[-1]) for block in blocks]
