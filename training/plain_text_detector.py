"""The detector of plain letters: python -m training.plain_text_detector.

The text detector saw mostly pale letters with an edge, over dark games. This one starts from its
weights, and sees more plain ones, black or of a pure colour, and brighter scenes.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

import cv2
import onnx
import torch
from onnx.numpy_helper import to_array
from platformdirs import user_cache_path
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from training import text_detector
from training.__main__ import SHIPPED
from training.backgrounds import Backgrounds
from training.fit import Batch, export, fit

STEPS, RATE, PLAIN_SHARE = 6000, 2e-3, 0.4
# The length of a channel's weights, which sets how far a step turns them.
WEIGHT_NORM = 1.5


class _Examples(IterableDataset[Batch]):
    def __init__(self, seed: int, backgrounds: Path) -> None:
        self._seed, self._backgrounds = seed, backgrounds

    def __iter__(self) -> Iterator[Batch]:
        backgrounds = Backgrounds.load(self._backgrounds)
        return text_detector.batches(random.Random(self._seed), backgrounds, PLAIN_SHARE)


def _convolutions(path: Path) -> Iterator[tuple[Tensor, Tensor]]:
    """The weights and bias of each, in the order in which they run."""
    graph = onnx.load(path).graph
    stored = {one.name: torch.tensor(to_array(one)).float() for one in graph.initializer}
    for node in graph.node:
        inputs = [stored.get(name, torch.zeros(())) for name in node.input]
        if node.op_type == "Conv":
            yield inputs[1], inputs[2]
        elif node.op_type == "QLinearConv":
            _, input_scale, _, weights, scale, _, _, _, bias = inputs
            yield weights * scale.view(-1, 1, 1, 1), bias * input_scale * scale


@torch.no_grad()
def _restore(network: nn.Module, path: Path, batch: Batch) -> None:
    """An export folds each batch norm into its convolution. The batch's figures part them again."""
    *folded, (last_weights, last_bias) = _convolutions(path)
    *convolutions, last = (one for one in network.modules() if isinstance(one, nn.Conv2d))
    norms = (one for one in network.modules() if isinstance(one, nn.BatchNorm2d))
    last.load_state_dict({"weight": last_weights, "bias": last_bias})
    gains = {}
    for convolution, norm, (weights, bias) in zip(convolutions, norms, folded, strict=True):
        gain = weights.flatten(1).norm(dim=1).clamp(min=1e-9) / WEIGHT_NORM
        convolution.weight.copy_(weights / gain.view(-1, 1, 1, 1))
        gains[norm] = gain, bias

    def undo_norm(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        (gain, bias), (deviation, mean) = gains[norm], torch.std_mean(inputs[0], (0, 2, 3))
        norm.weight.copy_(gain * deviation)
        norm.bias.copy_(bias + gain * mean)

    hooks = [norm.register_forward_pre_hook(undo_norm) for norm in gains]
    network.train()(*batch[:2])
    for hook in hooks:
        hook.remove()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--output", type=Path, default=SHIPPED, help="A folder.")
    parser.add_argument("--backgrounds", type=Path, default=user_cache_path("playshard-training"))
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    torch.backends.mkldnn.enabled = False
    examples = _Examples(options.seed, options.backgrounds)
    batches = map(tuple, DataLoader(examples, batch_size=None, num_workers=1, prefetch_factor=16))
    network, first = text_detector.network(), [next(batches) for _ in range(8)]
    joined = tuple(map(torch.cat, zip(*first, strict=True)))
    _restore(network, SHIPPED / "text_detector.onnx", joined)
    fit(network, batches, text_detector.loss, options.steps, RATE)
    options.output.mkdir(parents=True, exist_ok=True)
    export(network, batches, options.output / "plain_text_detector.onnx")


if __name__ == "__main__":
    main()
