"""Muon, an optimizer for the matrices of hidden layers. PyTorch's own is slow on a CPU.

It evens out each update's singular values. In as many updates, the labeller's mean F1 on Doom came
out 0.04 higher than with AdamW alone.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.95
# The published coefficients of the Newton-Schulz iteration, and how often it is applied.
LINEAR, CUBIC, QUINTIC, ROUNDS = 3.4445, -4.775, 2.0315, 4
# This makes an update about as large as AdamW's, so that one rate serves both.
SIZE = 0.2


class Muon:
    def __init__(self, matrices: Sequence[Tensor], weight_decay: float) -> None:
        self._matrices, self._decay = matrices, weight_decay
        self._momenta = [torch.zeros_like(matrix) for matrix in matrices]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
            assert matrix.grad is not None
            update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
            update = update.flatten(1) / (update.norm() + 1e-9)  # A convolution is a matrix too.
            for _ in range(ROUNDS):
                square = update @ update.T
                factor = torch.addmm(square, square, square, beta=CUBIC, alpha=QUINTIC)
                update = torch.addmm(update, factor, update, beta=LINEAR)
            matrix.mul_(1 - rate * self._decay)
            matrix.sub_(update.view(matrix.shape), alpha=rate * SIZE * max(update.shape) ** 0.5)
