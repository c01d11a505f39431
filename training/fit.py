"""Training and exporting the text detector: batches of drawn examples go in, ONNX comes out.

The step itself is the labeller's `Optimizer`.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from playshard.extract.labeller.optimizer import Optimizer

# Luma, chroma, and then whatever the loss compares the output with.
Batch = tuple[Tensor, ...]
RATE, DECAY = 5e-3, 0.03
REPORTS = 20
CALIBRATION_BATCHES = 24


def stacked(examples: list[tuple[Any, ...]]) -> Batch:
    return tuple(torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))


def fit(
    network: nn.Module,
    batches: Iterator[Batch],
    loss_of: Callable[..., Tensor],
    steps: int,
) -> None:
    """Train the network on `steps` batches, and print the loss now and then.

    With Muon on all convolutions but the last, it needs far fewer steps than with Adam.
    """
    network.to(memory_format=torch.channels_last).train()
    convolutions = [one.weight for one in network.modules() if isinstance(one, nn.Conv2d)]
    optimizer = Optimizer(
        network,
        convolutions[:-1],
        steps=steps,
        rate=RATE,
        weight_decay=DECAY,
        warm_up=0.08,
        anneal="linear",
        clip=2,
    )
    losses, began = [], time.monotonic()
    for step, (luma, chroma, *truth) in enumerate(islice(batches, steps), 1):
        loss = loss_of(network(luma, chroma), *truth)
        optimizer.step(loss)
        losses.append(loss.item())
        if len(losses) == max(steps // REPORTS, 1):
            minutes = (time.monotonic() - began) / 60
            print(f"{step} of {steps}: loss {np.mean(losses):.4f}, {minutes:.1f} min", flush=True)
            losses = []


def export(network: nn.Module, batches: Iterator[Batch], path: Path) -> None:
    """Write the network as ONNX with 8-bit weights, which runs three times as fast."""
    examples = [batch[:2] for batch in islice(batches, CALIBRATION_BATCHES)]
    feeds = ({"luma": luma.numpy(), "chroma": chroma.numpy()} for luma, chroma in examples)

    class Calibration(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Any] | None:
            return next(feeds, None)

    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain.onnx")
        names = ["luma", "chroma"]
        torch.onnx.export(
            network.eval(),
            examples[0],
            plain,
            input_names=names,
            dynamic_axes={name: {0: "n", 2: f"{name}_h", 3: f"{name}_w"} for name in names},
            opset_version=17,
            dynamo=False,
        )
        last = [node.name for node in onnx.load(plain).graph.node if node.op_type == "Conv"][-1]
        quantization.quantize_static(
            plain,
            path,
            Calibration(),
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
            nodes_to_exclude=[last],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # With all 8 bits, sums overflow on x86 processors that lack VNNI.
            reduce_range=True,
        )
