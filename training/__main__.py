"""Train one of the shipped models: python -m training text_detector."""

import argparse
import importlib
import random
from pathlib import Path

import cv2
import torch
from platformdirs import user_cache_path

from training.backgrounds import Backgrounds
from training.fit import export, fit

MODELS = ("text_detector", "number_reader", "face_detector")
SHIPPED = Path(__file__).parent.parent / "playshard" / "vision" / "models"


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
    cv2.setNumThreads(0)
    torch.backends.mkldnn.enabled = False  # It is slower for networks this small.
    torch.manual_seed(options.seed)
    model = importlib.import_module(f"training.{options.model}")
    network = model.network()
    batches = model.batches(random.Random(options.seed), Backgrounds.load(options.backgrounds))
    fit(network, batches, model.loss, options.steps or model.STEPS)
    options.output.mkdir(parents=True, exist_ok=True)
    export(network, batches, options.output / f"{options.model}.onnx")


if __name__ == "__main__":
    main()
