"""Export a LeRobot dataset of version 3, with an episode for each stretch of unbroken play."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.errors import UsageError
from playshard.schemas.manifest import TableRow
from playshard.schemas.recording import seat
from playshard.schemas.time import exact_rate
from playshard.shards.export.columns import ChannelFinder
from playshard.shards.export.folder import ExportFolder
from playshard.shards.export.interface import ExportOptions, FolderExporter
from playshard.shards.export.lerobot_statistics import column_statistics, picture_statistics
from playshard.shards.export.lerobot_table import FrameTable
from playshard.shards.export.play import Part, Parts, Piece, Play

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
CHUNK_FILES = 1000
# LeRobot adds an episode's start in its file to a frame's float32 time, and allows 0.1 ms of error.
# Files of this length keep within that. A longer episode has a file to itself, and starts at 0.
FILE_SECONDS = 500
# LeRobot finds a task's text in the index of the table as pandas reads it.
TASK_AS_INDEX = {
    "index_columns": ["task"],
    "columns": [
        {
            "name": name,
            "field_name": name,
            "pandas_type": kind,
            "numpy_type": dtype,
            "metadata": None,
        }
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class LeRobot(FolderExporter):
    """Writes a table and a video of each view for each part, and then the folder `meta`."""

    options = ("caption",)

    def prepare(self, finder: ChannelFinder, options: ExportOptions) -> None:
        self.shape = finder.shape
        self.views = [f"observation.images.{seat(view)}" for view in range(self.shape.views)]
        self.table = FrameTable(self.shape)

    def survey_play(self, play: Play) -> None:
        """Find the one rate of all clips, or raise."""
        rates = [self.shape.fps] if self.shape.fps else pc.unique(play.clips["fps"]).to_pylist()
        if len(rates := set(map(exact_rate, rates))) > 1:
            cause = "its clips have several rates, and a LeRobot dataset has one"
            raise UsageError(play.dataset.path, cause, "Build it with a number for --fps.")
        (rate,) = rates
        self.fps = int(rate) if rate.denominator == 1 else float(rate)
        self.part_frames = int(FILE_SECONDS * rate)

    def part_files(self, part: Part) -> list[str]:
        videos = (VIDEO_PATH.format(video_key=view, **_place(part)) for view in self.views)
        return [DATA_PATH.format(**_place(part)), *videos]

    def write_part(self, folder: ExportFolder, part: Part) -> None:
        table, *videos = self.part_files(part)
        for view, name in enumerate(videos):
            with folder.open(name) as file:
                part.write_video(file, view)
        folder.write_table(table, (rows for piece in part.pieces for rows in self._rows(piece)))

    def _rows(self, piece: Piece) -> Iterable[pa.Table]:
        """Yield an episode's rows, a clip at a time."""
        done = 0
        for (clip, taken), page in zip(piece.clips, piece.pages(frames=False), strict=True):
            numbers = done + np.arange(len(taken))
            counters = {
                "timestamp": numbers / self.fps,
                "frame_index": numbers,
                "episode_index": np.full(len(taken), piece.number),
                "index": piece.first + numbers,
                "task_index": np.full(len(taken), clip["caption_number"]),
            }
            yield self.table.rows(page, counters)
            done += len(taken)

    def finish_folder(self, folder: ExportFolder, parts: Parts) -> None:
        episodes = (pa.Table.from_pylist(list(self._episodes(part))) for part in parts)
        folder.write_table("meta/episodes/chunk-000/file-000.parquet", episodes)
        assert parts.play.captions is not None
        texts = parts.play.captions.dictionary
        tasks = pa.table({"task_index": np.arange(len(texts)), "task": texts})
        metadata = {"pandas": json.dumps(TASK_AS_INDEX)}
        folder.write_table("meta/tasks.parquet", [tasks.replace_schema_metadata(metadata)])
        tables = [folder.path / self.part_files(part)[0] for part in parts]
        frames = sum(map(len, parts.places))
        pictures = dict(zip(self.views, picture_statistics(parts.play), strict=True))
        folder.write_json("meta/stats.json", column_statistics(tables, frames) | pictures)
        # Last, since this is the file by which a folder is taken for a dataset.
        folder.write_json("meta/info.json", self._info(len(parts.places), frames, len(texts)))

    def _episodes(self, part: Part) -> Iterable[TableRow]:
        """Yield the row that says where each episode of a part is."""
        for piece in part.pieces:
            row = {
                "episode_index": piece.number,
                "tasks": list(dict.fromkeys(clip["caption"] for clip, _ in piece.clips)),
                "length": piece.frames,
                "dataset_from_index": piece.first,
                "dataset_to_index": piece.first + piece.frames,
                "meta/episodes/chunk_index": 0,
                "meta/episodes/file_index": 0,
            }
            row |= {f"data/{name}": value for name, value in _place(part).items()}
            start = piece.first - part.pieces[0].first
            times = {
                "from_timestamp": start / self.fps,
                "to_timestamp": (start + piece.frames) / self.fps,
            }
            for view in self.views:
                row |= {f"videos/{view}/{n}": value for n, value in (_place(part) | times).items()}
            yield row

    def _info(self, episodes: int, frames: int, tasks: int) -> dict[str, Any]:
        width, height = self.shape.size
        video = {
            "dtype": "video",
            "shape": [height, width, 3],
            "names": ["height", "width", "channels"],
            "info": {
                "video.height": height,
                "video.width": width,
                "video.channels": 3,
                "video.codec": "h264",
                "video.fps": self.fps,
                "video.is_depth_map": False,
                "has_audio": False,
            },
        }
        return {
            "codebase_version": "v3.0",
            "robot_type": None,
            "fps": self.fps,
            "total_episodes": episodes,
            "total_frames": frames,
            "total_tasks": tasks,
            "chunks_size": CHUNK_FILES,
            # LeRobot's own defaults, which only tell it when to begin a new file.
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "splits": {"train": f"0:{episodes}"},
            "data_path": DATA_PATH,
            "video_path": VIDEO_PATH,
            "features": dict.fromkeys(self.views, video) | self.table.features,
        }


def _place(part: Part) -> dict[str, int]:
    return {"chunk_index": part.number // CHUNK_FILES, "file_index": part.number % CHUNK_FILES}
