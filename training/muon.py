"""The Muon optimizer, by Keller Jordan and others: momentum, with each step made orthogonal.

PyTorch's own takes no convolutions, and works in a 16-bit type that is slow on most CPUs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.95
# A step of this size for each weight is as large as Adam's, so that both take the same rate.
STEP = 0.2
# A direction that is weaker than this share of the strongest is noise, and is not raised in full.
WEAKEST = 1e-3


class Muon:
    def __init__(self, weights: Sequence[Tensor], decay: float) -> None:
        self._weights, self._decay = weights, decay
        self._momenta = [torch.zeros_like(weight) for weight in weights]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in zip(self._weights, self._momenta, strict=True):
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            rows = weight.grad.lerp(momentum, MOMENTUM).flatten(1)
            squares, axes = torch.linalg.eigh(rows @ rows.T)
            strengths = squares.clamp(min=WEAKEST**2 * squares[-1]).sqrt()
            orthogonal = (axes / strengths) @ axes.T @ rows
            weight.mul_(1 - rate * self._decay)
            weight.sub_(orthogonal.view(weight.shape), alpha=rate * STEP * rows.shape[1] ** 0.5)
