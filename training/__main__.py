"""Train one of the shipped models: python -m training text_detector."""

import argparse
import importlib
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from platformdirs import user_cache_path
from torch.utils.data import DataLoader, IterableDataset

from training.backgrounds import Backgrounds
from training.fit import Batch, export, fit

MODELS = ("text_detector", "number_reader", "face_detector")
SHIPPED = Path(__file__).parent.parent / "playshard" / "vision" / "models"


@dataclass
class _Examples(IterableDataset[Batch]):
    """They are drawn in a second process, while the first learns."""

    model: str
    seed: int
    backgrounds: Path

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        model = importlib.import_module(f"training.{self.model}")
        yield from model.batches(random.Random(self.seed), Backgrounds.load(self.backgrounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--steps", type=int, help="Default: as many as the shipped model had.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=SHIPPED, help="A folder.")
    parser.add_argument("--backgrounds", type=Path, default=user_cache_path("playshard-training"))
    options = parser.parse_args()
    # On one thread the result does not depend on the number of cores.
    torch.set_num_threads(1)
    torch.backends.mkldnn.enabled = False  # It is slower for networks this small.
    torch.manual_seed(options.seed)
    model = importlib.import_module(f"training.{options.model}")
    network = model.network()
    examples = _Examples(options.model, options.seed, options.backgrounds)
    batches = map(tuple, DataLoader(examples, batch_size=None, num_workers=1, prefetch_factor=32))
    fit(network, batches, model.loss, options.steps or model.STEPS, model.WITH_MUON)
    options.output.mkdir(parents=True, exist_ok=True)
    export(network, batches, options.output / f"{options.model}.onnx")


if __name__ == "__main__":
    main()
