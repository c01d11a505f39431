"""The Parquet episodes that open reproductions of GameNGen read: a JPEG and an action id a row."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from playshard.errors import UsageError
from playshard.media.jpeg import encode_jpeg
from playshard.schemas.channels import Kind
from playshard.shards.encoders import Combinations
from playshard.shards.export.columns import PRESSED, ChannelFinder, as_buttons
from playshard.shards.export.interface import Exporter, ExportOptions
from playshard.shards.loader.clip_cache import Sample

JPEG_QUALITY = 85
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
    preset, options = "gamengen", ("channels", "buttons", "action")
    file_name = "episode_{}.parquet"
    shortest = 2

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:
        buttons = options.buttons
        channels = finder.shape.channels
        if not buttons and (others := [c.name for c in channels if c.kind is not Kind.BUTTON]):
            cause = "GameNGen's one action is a combination of buttons, and this is none"
            raise UsageError(f"channel {others[0]}", cause, "Name those to keep with --buttons.")
        self.names = tuple(buttons or (channel.name for channel in channels))
        finder.only([*self.names, "health"])
        self.buttons = finder.channels(as_buttons(self.names))
        self.ids, self.health = Combinations([2] * len(self.names)), finder.state(["health"])
        # A row has the action that led to its frame, not the one taken after it.
        self.led_to = options.action != "after"

    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        action = "led-to" if self.led_to else "after"
        schema = SCHEMA.with_metadata({"buttons": ",".join(self.names), "action": action})
        rows, waiting = 0, np.empty(0, np.int64)
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for page in pages:
                ids = self.ids.encode(self.buttons.of(page["actions"][:, 0]) >= PRESSED)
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
