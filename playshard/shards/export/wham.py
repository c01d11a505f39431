"""Export the npz files that WHAM trains on."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from playshard.errors import UsageError
from playshard.schemas.channels import GAMEPAD, Kind
from playshard.shards.encoders import Bins
from playshard.shards.export.columns import PRESSED, ChannelFinder, ColumnSelection, as_buttons
from playshard.shards.export.interface import Exporter, ExportOptions
from playshard.shards.export.mouse import STATE_IT, STICK_STEPS, mouse_bins, mouse_steps
from playshard.shards.loader.clip_cache import Sample

# WHAM's own order is unpublished. These are the twelve controls of a pad that act in play.
BUTTONS = (
    *("a", "b", "x", "y", "left_bumper", "right_bumper", "left_trigger", "right_trigger"),
    *("dpad_up", "dpad_down", "dpad_left", "dpad_right"),
)
STICKS = tuple(channel for channel in GAMEPAD if channel.kind is Kind.AXIS)
STICK_BINS = Bins((-1.05, -0.95, -0.75, -0.5, -0.25, -0.05, 0.05, 0.25, 0.5, 0.75, 0.95, 1.05))
CAMERA = {"right_x": "mouse_dx", "right_y": "mouse_dy"}


class Wham(Exporter):
    """Writes npz files of `images`, uint8 `[T, 3, 180, 300]` RGB, and `actions`, `[T, 16]`."""

    preset, options = "wham", ("channels", "buttons", "mouse_scale", "mouse_bins")
    file_name = "piece_{:06d}.npz"
    takes_final = False
    shortest = 20
    # An npz is written and read whole, and this is 81 MB of pictures.
    longest = 500

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:
        """Find the channels for WHAM's twelve buttons and four stick axes.

        A mouse can be a stick.
        """
        buttons = options.buttons
        if buttons and len(buttons) != len(BUTTONS):
            remedy = "Name twelve, with 0 for a column that stays empty."
            raise UsageError("--buttons", f"WHAM has 12 buttons, not {len(buttons)}", remedy)
        self.steps = mouse_steps(options)
        if self.steps and len(self.steps) != len(STICK_STEPS):
            cause = f"WHAM has 5 bins on either side of rest, not {len(self.steps)}"
            raise UsageError("--mouse-bins", cause, "Give five counts.")
        kinds = {channel.name: channel.kind for channel in finder.shape.channels}
        if self.steps:
            camera = {stick: name for stick, name in CAMERA.items() if name in kinds}
            finder = ChannelFinder(finder.shape, {**camera, **finder.mapped})
        given = [finder.mapped.get(stick.name, stick.name) for stick in STICKS]
        self.is_mouse = [kinds.get(name) is Kind.DELTA for name in given]
        if self.steps and not any(self.is_mouse):
            remedy = "Map one, as in --channel right_x=NAME."
            raise UsageError("the mouse", "no stick takes a channel of the kind delta", remedy)
        lacks_camera = "right_x" in given and "right_x" not in kinds and "mouse_dx" in kinds
        if not self.steps and (lacks_camera or any(self.is_mouse)):
            raise UsageError("the mouse", "its counts have no limit, as a stick has", STATE_IT)
        # Down is positive for a mouse, and up for a stick.
        self.signs = np.array([-1 if name == "mouse_dy" else 1 for name in given], np.float32)
        sticks = [
            stick.replace(kind=Kind.DELTA) if is_mouse else stick
            for stick, is_mouse in zip(STICKS, self.is_mouse, strict=True)
        ]
        needed = [*as_buttons(buttons or BUTTONS), *sticks]
        finder.only([channel.name for channel in needed])
        found = finder.channels(needed).indices
        self.buttons, self.sticks = (
            ColumnSelection(found[: len(BUTTONS)]),
            ColumnSelection(found[len(BUTTONS) :]),
        )

    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        parts = [(page["frames"][:, 0], page["actions"][:, 0]) for page in pages]
        frames, raw = map(np.concatenate, zip(*parts, strict=True))
        sticks = self.sticks.of(raw) * self.signs
        bins = np.where(self.is_mouse, mouse_bins(sticks, self.steps), STICK_BINS.encode(sticks))
        actions = [self.buttons.of(raw) >= PRESSED, bins]
        images = np.ascontiguousarray(frames.transpose(0, 3, 1, 2))
        np.savez(file, images=images, actions=np.hstack(actions).astype(np.float32))
