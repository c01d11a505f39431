"""Export the Parquet episodes that open reproductions of GameNGen read."""

from collections.abc import Iterator
from itertools import compress
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from playshard.arrays import Integers
from playshard.media.jpeg import encode_jpeg
from playshard.progress import progress
from playshard.schemas.channels import Channel, Kind
from playshard.shards.encoders import Combinations
from playshard.shards.export.columns import PRESSED, ChannelFinder, as_buttons
from playshard.shards.export.folder import ExportFolder
from playshard.shards.export.interface import Exporter, ExportOptions
from playshard.shards.export.mouse import STATE_IT, mouse_bins, mouse_steps
from playshard.shards.export.play import Parts, Play
from playshard.shards.loader.clip_cache import Sample
from playshard.shards.loader.index import ALL

JPEG_QUALITY = 85
ID_TABLE = "action_ids.json"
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
        hint = "" if self.steps else STATE_IT
        self.names = tuple(buttons or finder.all_buttons("GameNGen", moved, hint))
        finder.only([*self.names, *mouse, "health"])
        self.controls = finder.channels([*as_buttons(self.names), *(MOUSE if mouse else ())])
        sizes = [2] * len(self.names) + [2 * len(self.steps) + 1] * len(mouse)
        self.combinations = Combinations(sizes)
        self.health = finder.state(["health"])
        # A row has the action that led to its frame, not the one taken after it.
        self.led_to = self.takes_final = options.action != "after"

    def survey_play(self, play: Play) -> None:
        """Find the combinations in use, whose places become the ids.

        The trainer sizes an embedding by the highest id. All splits count, so that they agree.
        """
        everything, used = Play(play.dataset, ALL), set[int]()
        with progress("Listing actions", everything.index.starts[-1]) as advance:
            for stretch in filter(None, everything.stretches(takes_final=False)):
                for page in everything.piece(stretch).pages(frames=False):
                    used.update(self._combinations_in(page).tolist())
                    advance(len(page["actions"]))
        self.used = np.array(sorted(used), np.int64)

    def write(self, file: BinaryIO, number: int, pages: Iterator[Sample]) -> None:
        action = "led-to" if self.led_to else "after"
        mouse = {"mouse_bins": ",".join(f"{step:g}" for step in self.steps)} if self.steps else {}
        schema = SCHEMA.with_metadata({"buttons": ",".join(self.names), "action": action, **mouse})
        rows, waiting = 0, np.empty(0, np.int64)
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for page in pages:
                ids = np.searchsorted(self.used, self._combinations_in(page))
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

    def finish_folder(self, folder: ExportFolder, parts: Parts) -> None:
        """Write the table that says what each id stands for."""
        actions, rows = [], self.combinations.decode(self.used).tolist()
        for number, (combination, row) in enumerate(zip(self.used.tolist(), rows, strict=True)):
            held = list(compress(self.names, row))
            bins = {MOUSE[axis].name: own for axis, own in enumerate(row[len(self.names) :])}
            actions.append({"id": number, "buttons": held, **bins, "combination": combination})
        table = {"buttons": self.names, "mouse_bins": self.steps, "actions": actions}
        folder.write_json(ID_TABLE, table)

    def _combinations_in(self, page: Sample) -> Integers:
        held, moved = np.hsplit(self.controls.of(page["actions"][:, 0]), [len(self.names)])
        return self.combinations.encode(np.hstack([held >= PRESSED, mouse_bins(moved, self.steps)]))
