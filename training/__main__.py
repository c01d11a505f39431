"""Train the shipped text detector: python -m training."""

import argparse
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from platformdirs import user_cache_path
from torch.utils.data import DataLoader, IterableDataset

from training import text_detector
from training.backgrounds import Backgrounds
from training.fit import Batch, export, fit

SHIPPED = Path(__file__).parent.parent / "playshard" / "vision" / "models"


@dataclass
class _Examples(IterableDataset[Batch]):
    """They are drawn in a second process, while the first learns."""

    seed: int
    backgrounds: Path

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        backgrounds = Backgrounds.load(self.backgrounds)
        yield from text_detector.batches(random.Random(self.seed), backgrounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=text_detector.STEPS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=SHIPPED, help="A folder.")
    parser.add_argument("--backgrounds", type=Path, default=user_cache_path("playshard-training"))
    options = parser.parse_args()
    # On one thread the result does not depend on the number of cores.
    torch.set_num_threads(1)
    torch.backends.mkldnn.enabled = False  # It is slower for networks this small.
    torch.manual_seed(options.seed)
    network = text_detector.network()
    examples = _Examples(options.seed, options.backgrounds)
    batches = map(tuple, DataLoader(examples, batch_size=None, num_workers=1, prefetch_factor=32))
    fit(network, batches, text_detector.loss, options.steps)
    options.output.mkdir(parents=True, exist_ok=True)
    export(network, batches, options.output / "text_detector.onnx")


if __name__ == "__main__":
    main()
