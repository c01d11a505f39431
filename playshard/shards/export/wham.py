"""WHAM's npz files: `images`, uint8 `[T, 3, 180, 300]` RGB, and `actions`, float32 `[T, 16]`."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from playshard.errors import UsageError
from playshard.schemas.channels import GAMEPAD, Kind
from playshard.shards.encoders import Bins
from playshard.shards.export.columns import PRESSED, ChannelFinder, Columns, as_buttons
from playshard.shards.export.interface import Exporter, ExportOptions
from playshard.shards.loader.clip_cache import Sample

# WHAM's own order is unpublished. These are the twelve controls of a pad that act in play.
BUTTONS = (
    *("a", "b", "x", "y", "left_bumper", "right_bumper", "left_trigger", "right_trigger"),
    *("dpad_up", "dpad_down", "dpad_left", "dpad_right"),
)
STICKS = tuple(channel for channel in GAMEPAD if channel.kind is Kind.AXIS)
STICK_BINS = Bins((-1.05, -0.95, -0.75, -0.5, -0.25, -0.05, 0.05, 0.25, 0.5, 0.75, 0.95, 1.05))


class Wham(Exporter):
    preset, options = "wham", ("channels", "buttons")
    file_name = "piece_{:06d}.npz"
    shortest = 20
    # An npz is written and read whole, and this is 81 MB of pictures.
    longest = 500

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:
        buttons = options.buttons
        if buttons and len(buttons) != len(BUTTONS):
            remedy = "Name twelve, with 0 for a column that stays empty."
            raise UsageError("--buttons", f"WHAM has 12 buttons, not {len(buttons)}", remedy)
        needed = [*as_buttons(buttons or BUTTONS), *STICKS]
        finder.only([channel.name for channel in needed])
        found = finder.channels(needed).indices
        self.buttons, self.sticks = Columns(found[: len(BUTTONS)]), Columns(found[len(BUTTONS) :])

    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        parts = [(page["frames"][:, 0], page["actions"][:, 0]) for page in pages]
        frames, raw = map(np.concatenate, zip(*parts, strict=True))
        actions = [self.buttons.of(raw) >= PRESSED, STICK_BINS.encode(self.sticks.of(raw))]
        images = np.ascontiguousarray(frames.transpose(0, 3, 1, 2))
        np.savez(file, images=images, actions=np.hstack(actions).astype(np.float32))
