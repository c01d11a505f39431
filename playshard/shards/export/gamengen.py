"""Export the Parquet episodes that open reproductions of GameNGen read."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from playshard.errors import UsageError
from playshard.media.jpeg import encode_jpeg
from playshard.schemas.channels import Channel, Kind
from playshard.shards.encoders import Combinations
from playshard.shards.export.columns import PRESSED, ChannelFinder, as_buttons
from playshard.shards.export.interface import Exporter, ExportOptions
from playshard.shards.export.mouse import STATE_IT, mouse_bins, mouse_steps
from playshard.shards.loader.clip_cache import Sample

JPEG_QUALITY = 85
MOUSE = tuple(Channel(name=name, kind=Kind.DELTA) for name in ("mouse_dx", "mouse_dy"))
SCHEMA = pa.schema(
    {
        "episode_id": pa.int64(),
        "frames": pa.binary(),
        "actions": pa.int64(),
        "health": pa.int64(),
        "step_ids": pa.int64(),
    }
)


class GameNGen(Exporter):
    """Writes a Parquet file for each episode, with a JPEG and an action id in each row."""

    preset, options = "gamengen", ("channels", "buttons", "action", "mouse_scale", "mouse_bins")
    file_name = "episode_{}.parquet"
    shortest = 2

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:
        """Choose the buttons and mouse bins whose combinations become the action ids."""
        buttons, self.steps = options.buttons, mouse_steps(options)
        mouse = [channel.name for channel in MOUSE] if self.steps else []
        moved = [finder.mapped.get(name, name) for name in mouse]
        channels = [channel for channel in finder.shape.channels if channel.name not in moved]
        if not buttons and (others := [c for c in channels if not c.kind.is_binary]):
            cause = "GameNGen's one action is a combination of buttons, and this is none"
            remedy = "Name those to keep with --buttons."
            if others[0].kind.is_movement and not self.steps:
                remedy += f" {STATE_IT}"
            raise UsageError(f"channel {others[0].name}", cause, remedy)
        self.names = tuple(buttons or (channel.name for channel in channels))
        finder.only([*self.names, *mouse, "health"])
        self.controls = finder.channels([*as_buttons(self.names), *(MOUSE if mouse else ())])
        self.ids = Combinations([2] * len(self.names) + [2 * len(self.steps) + 1] * len(mouse))
        self.health = finder.state(["health"])
        # A row has the action that led to its frame, not the one taken after it.
        self.led_to = self.takes_final = options.action != "after"

    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        action = "led-to" if self.led_to else "after"
        mouse = {"mouse_bins": ",".join(f"{step:g}" for step in self.steps)} if self.steps else {}
        schema = SCHEMA.with_metadata({"buttons": ",".join(self.names), "action": action, **mouse})
        rows, waiting = 0, np.empty(0, np.int64)
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for page in pages:
                held, moved = np.hsplit(self.controls.of(page["actions"][:, 0]), [len(self.names)])
                ids = self.ids.encode(np.hstack([held >= PRESSED, mouse_bins(moved, self.steps)]))
                if self.led_to:
                    ids = np.append(waiting, ids)
                    ids, waiting = ids[:-1], ids[-1:]
                # What led to an episode's first frame is unknown, so that frame has no row.
                kept = slice(len(page["frames"]) - len(ids), None)
                state = page.get("state", np.empty((len(page["frames"]), 1, 0), np.float32))
                health = self.health.of(state[kept, 0])[:, 0].round()
                columns = [
                    np.full(len(ids), number),
                    [encode_jpeg(frame, JPEG_QUALITY) for frame in page["frames"][kept, 0]],
                    ids,
                    pa.array(health, mask=~np.isfinite(health)).cast(pa.int64()),
                    rows + np.arange(len(ids)),
                ]
                writer.write_table(pa.table(columns, schema=schema))
                rows += len(ids)
