"""Training the labeller's network: steps with true actions go in, and an ONNX model comes out.

Labelling imports none of this, and so needs no PyTorch. A channel's spread is its standard
deviation in the training data.
"""

import io
import warnings
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from playshard.arrays import Floats, Indices
from playshard.extract.labeller.examples import StepTable
from playshard.extract.labeller.motion import CAMERA_START, CHUNK, CONTEXT, WIDTH
from playshard.extract.labeller.network import Network, steadied_turn
from playshard.extract.labeller.optimizer import Optimizer
from playshard.extract.labeller.pictures import LONGEST_SPAN
from playshard.extract.labeller.scores import TOLERANCE
from playshard.progress import progress

# An update takes this many windows.
BATCH = 8
# A window has this many steps.
WINDOW = 64
# This many steps at each end of a window lack neighbours, and are left out of the loss.
MARGIN = 4
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.1
# This share of the windows is shown at a lower rate, as other videos will be.
SLOWER_SHARE = 0.25
# The camera's turn gives a first estimate of a channel if it explains this share of its variance.
LEAST_BY_TURN = 0.2


def fit(steps: StepTable, rows: Indices, spreads: Floats, updates: int) -> Network:
    """Train a new network on random windows around `rows`, for this many updates.

    Targets are divided by `spreads`. The same steps give the same network on one machine.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    rng = np.random.default_rng(0)
    buttons = torch.tensor(steps.is_binary, device=device)
    with torch.random.fork_rng(), progress("Training", updates, "updates") as advance:
        torch.manual_seed(0)
        network = Network(len(spreads))
        network.by_turn.copy_(_by_turn(steps, rows, spreads))
        network.to(device)
        optimizer = Optimizer(
            network,
            network.hidden_matrices(),
            steps=max(updates, 20),
            rate=LEARNING_RATE,
            weight_decay=WEIGHT_DECAY,
            warm_up=0.1,
            anneal="cos",
            clip=1.0,
        )
        for update in range(updates):
            windows = [_window(steps, row, rng) for row in rng.choice(rows, BATCH)]
            motion, span, wanted = (
                torch.from_numpy(np.stack(part)).to(device).float()
                for part in zip(
                    *((one.motion, one.span, one.per_period() / spreads) for one in windows),
                    strict=True,
                )
            )
            outputs = network.read(motion, span, mirrored=bool(update % 2))
            optimizer.step(_loss(outputs[:, MARGIN:-MARGIN], wanted[:, MARGIN:-MARGIN], buttons))
            advance(1)
    return network.cpu().eval()


@torch.no_grad()
def weigh_rest(network: Network, steps: StepTable, rows: Indices, spreads: Floats) -> None:
    """Set how much the network's heads add to each channel that follows the camera's turn.

    The share is fitted by least squares on `rows`, which must not have been trained on.
    """
    if not (turned := network.by_turn.any(dim=0)).any():
        return
    parts = []
    for chunk in np.unique(rows // CHUNK):
        start, own = max(chunk * CHUNK - CONTEXT, 0), rows[rows // CHUNK == chunk]
        near = steps.take(slice(start, (chunk + 1) * CHUNK + CONTEXT))
        outputs = network.read_both(torch.tensor(near.motion).float(), torch.tensor(near.span))
        parts.append(outputs[own - start])
    by_turn, rest, _ = torch.cat(parts).unbind(1)
    missing = torch.tensor(steps.per_period()[rows] / spreads) - by_turn
    share = (missing * rest).sum(0) / ((rest * rest).sum(0) + 1e-6)
    network.rest_share.copy_(torch.where(turned, share.clamp(0, 1), 1))


def _by_turn(steps: StepTable, rows: Indices, spreads: Floats) -> Tensor:
    """Fit each channel to the camera's turn by least squares, and return weights `[2, channels]`.

    They are 0 for a button, and for a channel of which the turn explains too little.
    """
    moved, span = (
        torch.tensor(part[None]).float() for part in (steps.motion[:, CAMERA_START:], steps.span)
    )
    turn = steadied_turn(moved, span)[0].numpy()[rows]
    wanted = np.nan_to_num(steps.per_period()[rows] / spreads)
    weights = np.linalg.lstsq(turn, wanted)[0]
    explains = (turn @ weights).var(axis=0) > LEAST_BY_TURN
    return torch.tensor(weights * (explains & ~steps.is_binary))


def _window(steps: StepTable, middle: int, rng: np.random.Generator) -> StepTable:
    """Cut a training window around row `middle`, at times resampled to a lower frame rate."""
    slower = rng.random() < SLOWER_SHARE
    # Mostly a little slower, as 30 frames a second are than 35.
    ratio = (
        min(LONGEST_SPAN ** (rng.random() ** 2), (len(steps.span) - 1) / WINDOW) if slower else 1
    )
    offsets = (np.arange(WINDOW + 1) * ratio + rng.random()).astype(np.intp)
    start = int(np.clip(middle - offsets[-1] // 2, 0, len(steps.span) - offsets[-1]))
    if not slower:
        return steps.take(slice(start, start + WINDOW))
    window = steps.merged(start + offsets)
    # A converter that drops frames gives the rest even times.
    even = np.where(window.span > 0, window.span / np.diff(offsets) * ratio, 0)
    return replace(window, span=even.astype(np.float32)) if rng.random() < 0.7 else window


def _loss(outputs: Tensor, wanted: Tensor, buttons: Tensor) -> Tensor:
    """Return the mean loss of the network's outputs on the steps whose actions are known."""
    known, wanted = ~wanted.isnan(), wanted.nan_to_num()
    by_turn, rest, logit = outputs.unbind(2)
    # The part from the turn must stand by itself, since the rest may overfit and be left out.
    value = by_turn.detach() + rest
    right = ((value.detach() - wanted).abs() < TOLERANCE).float()
    surprise = functional.binary_cross_entropy_with_logits(
        logit, torch.where(buttons, wanted, right), reduction="none"
    )
    error = functional.smooth_l1_loss(value, wanted, reduction="none", beta=0.5)
    error = error + functional.smooth_l1_loss(by_turn, wanted, reduction="none")
    # Where a value is concerned, being right matters more than knowing when.
    loss = torch.where(buttons, surprise, 2 * error + 0.2 * surprise)
    return (loss * known).sum() / known[..., 0].sum().clamp(min=1)


def exported(network: Network) -> bytes:
    """Return the network as an ONNX file that takes `CHUNK` steps at a time."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The newer exporter would need a further package.
        torch.onnx.export(
            network,
            (torch.zeros(CHUNK, WIDTH), torch.ones(CHUNK)),
            file,  # type: ignore[arg-type]
            input_names=["motion", "span"],
            output_names=["outputs"],
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()
