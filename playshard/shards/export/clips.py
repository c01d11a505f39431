"""Export a folder of short videos with their arrays beside them, for trainers of video models."""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import ceil, nextafter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from playshard.schemas.manifest import TableRow
from playshard.schemas.recording import seat
from playshard.shards.cameras import Cameras
from playshard.shards.export.columns import PRESSED, ChannelFinder, as_buttons, of_each_player
from playshard.shards.export.folder import ExportFolder
from playshard.shards.export.interface import ExportOptions, FolderExporter
from playshard.shards.export.play import Part, Parts, Piece, Play
from playshard.shards.members import encode_array

TABLE, COLUMNS, FASTVIDEO_LIST = "clips.parquet", "columns.json", "videos2caption.json"
SCHEMA = pa.schema(
    {
        "name": pa.string(),
        "view": pa.string(),
        "frames": pa.int64(),
        "fps": pa.float64(),
        "caption": pa.string(),
        "game": pa.string(),
        "map": pa.string(),
        "split": pa.string(),
        "recording": pa.string(),
        "start": pa.float64(),  # seconds from the recording's first frame
    }
)


class Clips(FolderExporter):
    """Writes `NAME.mp4` and `NAME.actions.npy` for each view of each piece, and then the lists."""

    options = ("channels", "buttons", "frames", "caption")
    part_frames = 2048

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:
        """Decide which arrays go with each video, and name their columns."""
        self.shape, self.frames = finder.shape, options.frames
        self.shortest = self.frames or 1
        finder.only(options.buttons)
        self.buttons = finder.channels(as_buttons(options.buttons))
        channels = [channel.name for channel in self.shape.channels]
        names = {
            "actions": channels,
            "confidence": channels,
            "keys": options.buttons,
            "state": self.shape.state,
        }
        # A view has its own player's columns, unless the players share a screen.
        self.shares_columns = self.shape.views != self.shape.players
        players = self.shape.players if self.shares_columns else 1
        self.columns = {kind: of_each_player(own, players) for kind, own in names.items() if own}
        self.arrays = [*self.columns, *(Cameras._fields if self.shape.camera else ())]

    def cut_stretch(self, stretch: range, play: Play) -> Iterable[range]:
        """Cut pieces of exactly the asked length, or without one take the dataset's own clips."""
        if self.frames:
            cuts = list(range(stretch.start, stretch.stop + 1, self.frames))
        else:
            clips = play.index.clips_of(stretch)
            cuts = play.index.starts[clips.start : clips.stop + 1].tolist()
        return [range(*pair) for pair in pairwise(cuts)]

    def part_files(self, part: Part) -> list[str]:
        endings = ["mp4", *(f"{array}.npy" for array in self.arrays)]
        names = (name for piece in part.pieces for name in self._names(piece))
        return [f"{name}.{ending}" for name in names for ending in endings]

    def write_part(self, folder: ExportFolder, part: Part) -> None:
        for piece in part.pieces:
            arrays = self._arrays(piece)
            for view, name in enumerate(self._names(piece)):
                for kind, values in arrays.items():
                    folder.write(f"{name}.{kind}.npy", encode_array(values[view]))
                # Last, since trainers look for videos and expect their arrays.
                with folder.open(f"{name}.mp4") as file:
                    piece.write_video(file, view)

    def _names(self, piece: Piece) -> list[str]:
        return [f"{piece.number:06d}_{seat(view)}" for view in range(self.shape.views)]

    def _arrays(self, piece: Piece) -> dict[str, list[NDArray[Any]]]:
        """Return each of a piece's arrays for each view."""
        pages, arrays = list(piece.pages(frames=False)), {}
        for kind in self.arrays:
            values = np.concatenate([page["actions" if kind == "keys" else kind] for page in pages])
            if kind == "keys":
                values = (self.buttons.of(values) >= PRESSED).astype(np.float32)
            if self.shares_columns and kind in self.columns:
                arrays[kind] = [values.reshape(piece.frames, -1)] * self.shape.views
            else:
                arrays[kind] = list(values.swapaxes(0, 1))
        return arrays

    def finish_folder(self, folder: ExportFolder, parts: Parts) -> None:
        folder.write_json(COLUMNS, self.columns)
        with folder.open(FASTVIDEO_LIST) as file:
            rows = (row for part in parts for row in self._rows(part))
            for number, row in enumerate(rows):
                file.write(b",\n" if number else b"[\n")
                file.write(json.dumps(self._fastvideo_entry(row)).encode())
            file.write(b"\n]\n")
        folder.write_table(
            TABLE, (pa.Table.from_pylist(list(self._rows(p)), SCHEMA) for p in parts)
        )

    def _rows(self, part: Part) -> Iterator[TableRow]:
        for piece in part.pieces:
            clip, taken = piece.clips[0]
            start = clip["start"] + taken.start / piece.fps
            row = piece.facts | {"frames": piece.frames, "fps": piece.fps, "start": start}
            for view, name in enumerate(self._names(piece)):
                yield row | {"name": name, "view": seat(view)}

    def _fastvideo_entry(self, row: TableRow) -> dict[str, Any]:
        name, seconds = row["name"], row["frames"] / row["fps"]
        # FastVideo counts frames by rounding this product up, so it must not be a hair too large.
        if ceil(seconds * row["fps"]) > row["frames"]:
            seconds = nextafter(seconds, 0)
        entry = {
            "path": f"{name}.mp4",
            "cap": row["caption"],
            "resolution": self.shape.size._asdict(),
            "fps": row["fps"],
            "duration": seconds,
            "num_frames": row["frames"],
        }
        kind = next((kind for kind in ("keys", "actions") if kind in self.columns), None)
        return entry | {"action_path": f"{name}.{kind}.npy"} if kind else entry
