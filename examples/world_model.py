"""Train a small next-frame model on ViZDoom, and save a rollout beside the real game as a GIF.

pip install ".[vizdoom,torch]" pillow
python examples/world_model.py doom
python examples/world_model.py doom --compare

With --dataset it trains on that one, such as a mix of games, and judges on its val split.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

import playshard
from playshard.progress import progress

Batch = dict[str, Any]

# A sample is three frames: two that the model sees, and the one that it predicts.
# actions[1] is what was done after the second, so it is the action that made the third.
WINDOW = 3
ACTION_ROWS = {"true": 1, "shuffled": 1, "a step early": 0, "a step late": 2}

FRAMES = {"train": 8000, "held-out": 2000}
SEEDS = (0, 1, 2)
BATCH, WIDTH, LEARNING_RATE = 32, 32, 3e-3
ROLLOUT_FRAMES, GIF_ZOOM = 24, 8

# The model only moves pixels, so it looks at the real game again after this many steps.
DREAM_STEPS = 6


class NextFrame(nn.Module):
    """Predicts where each pixel of the next frame comes from in the last one."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.see = nn.Sequential(
            nn.Conv2d(8, WIDTH // 2, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(WIDTH // 2, WIDTH, 4, 2, 1),
            nn.ReLU(),
        )
        self.act = nn.Sequential(nn.Linear(channels, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2 * WIDTH))
        self.move = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH, 3, 1, 1), nn.ReLU(), nn.Conv2d(WIDTH, 2, 1)
        )

    def forward(self, before: Tensor, now: Tensor, action: Tensor) -> Tensor:
        """Frames are `[batch, 3, H, W]` from 0 to 1, and `action` is `[batch, channels]`."""
        unmoved = torch.eye(2, 3).expand(len(now), 2, 3)
        grid = functional.affine_grid(unmoved, list(now.shape), align_corners=False)
        seen = self.see(torch.cat([4 * now - 1, 8 * (now - before), grid.permute(0, 3, 1, 2)], 1))
        gain, shift = self.act(action)[..., None, None].chunk(2, 1)
        flow = 0.2 * self.move(seen * (1 + gain) + shift)
        flow = functional.interpolate(flow, now.shape[2:], mode="bilinear").permute(0, 2, 3, 1)
        return functional.grid_sample(now, grid + flow, padding_mode="border", align_corners=False)


def make_data(folder: Path) -> None:
    """Two datasets of different episodes. A second run finds the work done."""
    for seed, (name, frames) in enumerate(FRAMES.items()):
        recordings = folder / f"{name}-recordings"
        play = f"--size 160x120 --repeat 4 --frames {frames} --episode-frames 500 --seed {seed}"
        for command in (
            ["generate", "vizdoom:my_way_home", *play.split(), "-o", str(recordings)],
            ["build", str(recordings), "--size=32x24", "--codec=npy", "-o", str(folder / name)],
        ):
            arguments = [sys.executable, "-m", "playshard", *command]
            subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)


def pictures(frames: Tensor) -> Tensor:
    """uint8 `[..., views, H, W, 3]` as the first view's `[..., 3, H, W]` from 0 to 1."""
    return frames[..., 0, :, :, :].movedim(-1, -3) / 255


def error(model: NextFrame, batch: Batch, labels: str) -> Tensor:
    before, now, after = pictures(batch["frames"]).unbind(1)
    action = batch["actions"][:, ACTION_ROWS[labels], 0]
    if labels == "shuffled":
        action = action[torch.randperm(len(action))]
    return functional.mse_loss(model(before, now, action), after)


def batches(dataset: Path, seed: int, epochs: Iterator[int], **options: Any) -> Iterator[Batch]:
    data = playshard.load(dataset, window=WINDOW, stride=1, shuffle=True, seed=seed, **options)
    for epoch in epochs:
        data.set_epoch(epoch)
        yield from DataLoader(data, batch_size=BATCH)  # type: ignore[arg-type]


def train(dataset: Path, labels: str, seed: int, steps: int) -> NextFrame:
    torch.manual_seed(seed)
    model = NextFrame(len(playshard.load(dataset).manifest.channels))
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps)
    with progress(f"Training with {labels} actions", steps, "steps") as advance:
        for batch in islice(batches(dataset, seed, count(), weights="game"), steps):
            optimizer.zero_grad()
            error(model, batch, labels).backward()
            optimizer.step()
            schedule.step()
            advance(1)
    return model


@torch.no_grad()
def held_out_error(model: NextFrame, dataset: Path, labels: str, split: str = "all") -> float:
    """Mean squared error in levels of 0 to 255, with the kind of labels that it was trained on."""
    errors = [
        (error(model, b, labels), len(b["key"]))
        for b in batches(dataset, 0, iter([0]), split=split)
    ]
    return 255**2 * sum(float(e) * size for e, size in errors) / sum(size for _, size in errors)


@torch.no_grad()
def save_rollout(model: NextFrame, dataset: Path, gif: Path, split: str = "all") -> None:
    """The game on the left; on the right the model, fed its own frames and the real actions."""
    sample = playshard.load(dataset, window=ROLLOUT_FRAMES, split=split)[0]
    real = pictures(torch.from_numpy(sample["frames"]))[:, None]
    actions = torch.from_numpy(sample["actions"])
    dreamt = list(real[:2])
    for step in range(1, ROLLOUT_FRAMES - 1):
        if (step - 1) % DREAM_STEPS == 0:
            before, now = real[step - 1], real[step]
        before, now = now, model(before, now, actions[step])
        dreamt.append(now)
    pairs = torch.cat([real[:, 0], torch.cat(dreamt)], -1)
    pairs = functional.interpolate(255 * pairs, scale_factor=GIF_ZOOM).byte().movedim(1, -1)
    first, *rest = (Image.fromarray(pair.numpy()) for pair in pairs)
    first.save(
        gif, save_all=True, append_images=rest, duration=1000 / sample["json"]["fps"], loop=0
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the recordings, datasets and rollout.gif")
    parser.add_argument("--dataset", type=Path, help="your own, in place of ViZDoom's")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--compare", action="store_true", help="train on wrong actions too")
    options = parser.parse_args()
    # The model is too small for a second thread to pay.
    torch.set_num_threads(1)
    if options.dataset:
        options.folder.mkdir(parents=True, exist_ok=True)
        training, held_out, split = options.dataset, options.dataset, "val"
    else:
        make_data(options.folder)
        training, held_out, split = options.folder / "train", options.folder / "held-out", "all"
    if options.compare:
        for labels in ACTION_ROWS:
            models = (train(training, labels, seed, options.steps) for seed in SEEDS)
            errors = [held_out_error(model, held_out, labels, split) for model in models]
            print(f"{labels}: {mean(errors):.1f} ({', '.join(f'{e:.1f}' for e in errors)})")
    else:
        model = train(training, "true", SEEDS[0], options.steps)
        print(f"held-out error: {held_out_error(model, held_out, 'true', split):.1f}")
        save_rollout(model, held_out, options.folder / "rollout.gif", split)
        print(options.folder / "rollout.gif")


if __name__ == "__main__":
    main()
