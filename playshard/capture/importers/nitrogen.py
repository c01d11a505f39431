"""Import NVIDIA's NitroGen dataset, which has a folder of actions for each 20 s of an online video.

The user supplies the video. Each such folder is called a chunk.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveInt

from playshard.arrays import Doubles, Times
from playshard.capture.importers.interface import FolderContents, Imported, VideoInfo
from playshard.capture.importers.table import (
    DatasetImporter,
    Metadata,
    on_video_clock,
    read_metadata,
)
from playshard.errors import PlayshardError
from playshard.logs.action_log import action_log_of
from playshard.logs.options import LogOptions
from playshard.logs.sheet import Sheet, joined
from playshard.logs.table import sheets_of, table_of
from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.time import SECOND, measure_fps

# The raw table is what the overlay showed. The processed one is filtered, and not every chunk has
# it.
TABLES, METADATA = ("actions_raw.parquet", "actions_processed.parquet"), "metadata.json"
CHUNK_NAME = re.compile(r"(.*?)_?chunk_?\d+", re.IGNORECASE)
# A shorter name could be a part of any video's name by chance.
SHORTEST_ID = 6
# Rates that differ by less than this share are the same, as 60 and 59.94 are.
SAME_RATE = 0.002
# A chunk's first frame may be this many frames from its stated time, plus the drift that SAME_RATE
# allows.
LOOSE_FRAMES = 2
# In pixels. A pressed button's glow and the encoder's ringing reach beyond the overlay's box.
OVERLAY_MARGIN = 2


class _OriginalVideo(Metadata):
    """The part of an online video that a chunk belongs to. Times are seconds."""

    start_time: float = Field(ge=0)
    end_time: float
    start_frame: int | None = Field(None, ge=0)
    video_id: str = ""
    url: str = ""
    resolution: tuple[PositiveInt, PositiveInt] | None = None  # height and width

    @property
    def id(self) -> str:
        return self.video_id or re.split(r"[/=]", self.url.rstrip("/"))[-1]


class _ChunkMetadata(Metadata):
    """The part of a chunk's `metadata.json` that we need."""

    original_video: _OriginalVideo
    game: str | None = None
    # Its x, y, width and height, in the pixels of the original video.
    bbox_controller_overlay: tuple[float, float, float, float] | None = None


@dataclass(frozen=True)
class _Chunk:
    """One chunk's table of actions and its metadata."""

    table: Path
    facts: _ChunkMetadata

    @property
    def source(self) -> _OriginalVideo:
        return self.facts.original_video


class NitrogenImporter(DatasetImporter):
    """The importer for a video with NitroGen's chunk folders."""

    suffixes, layout_name = (".parquet",), "nitrogen"
    honours = ("channels", "state", "rename", "scale", "offset", "shown", "layout", "rate")

    def recognizes(self, log: Path) -> bool:
        return any(_chunk_folders(log)) if log.is_dir() else super().recognizes(log)

    def log_of(self, video: Path, beside: FolderContents) -> Path | None:
        """Find the chunks whose id is in the video's name, or that share a folder with it alone."""
        alone = beside.videos == 1
        if alone and _is_chunk(video.parent):
            return video.parent
        for folder in beside.folders:
            chunk = CHUNK_NAME.fullmatch(folder.name)
            is_named = _is_id_of(chunk[1] if chunk else folder.name, video)
            if (alone or is_named) and _is_chunk(folder):
                return video.parent
            if is_named and any(_chunk_folders(folder, depth=1)):
                return folder
        return None

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        """Read a video's chunks as one log, with each row placed by its chunk's metadata."""
        layout = self.layout(options)
        if not (log.is_dir() or log.with_name(METADATA).is_file()):
            table = table_of(sheets_of(log, layout, options), layout, options)
            return Imported(action_log_of(table, video.times, video.view.size), layout.game)
        if options.rate:
            raise PlayshardError(log, "its metadata gives its rate", "Leave out --rate.")
        chunks = _chunks_of(log, video.path)
        sheets = [joined(sheets_of(chunk.table, layout, options)) for chunk in chunks]
        seconds = _row_seconds(chunks, sheets, video, options.offset is not None)
        placed = (
            sheet.with_columns(sheet.columns | {"time": times})
            for sheet, times in zip(sheets, seconds, strict=True)
        )
        table = replace(table_of(placed, layout, on_video_clock(options, "time")), path=log)
        actions = action_log_of(table, video.times, video.view.size)
        if not all(chunk.facts.bbox_controller_overlay for chunk in chunks):
            note = f"{log}: it does not say where the video shows its gamepad. Build with --crop."
            actions = replace(actions, notes=(*actions.notes, note))
        game = (chunks[0].facts.game or "").strip()[:200] or layout.game
        view = video.view.replace(overlays=_overlays(chunks, video.view.size))
        return Imported(actions, game, view=view)


def _overlays(chunks: Sequence[_Chunk], size: Size) -> list[Box]:
    """Return where a video of this size shows the gamepad. Boxes that overlap become one."""
    boxes: list[Box] = []
    for chunk in chunks:
        x, y, width, height = chunk.facts.bbox_controller_overlay or (0, 0, 0, 0)
        original = Size(*chunk.source.resolution[::-1]) if chunk.source.resolution else size
        box = Placement.scaling(original, size).cover(Box.around(x, y, x + width, y + height))
        if box.within(size).area > 0:
            box = box.grown(OVERLAY_MARGIN).within(size)
            touched = [other for other in boxes if other.shared_area(box)]
            boxes = [other for other in boxes if other not in touched]
            boxes.append(reduce(Box.joined, touched, box))
    return boxes


def _is_chunk(folder: Path) -> bool:
    return any((folder / name).is_file() for name in TABLES) and (folder / METADATA).is_file()


def _chunk_folders(folder: Path, depth: int = 2) -> Iterator[Path]:
    """Yield the chunk folders at most `depth` levels below `folder`, or itself if it is one."""
    if _is_chunk(folder):
        yield folder
    elif depth:
        for inner in sorted(path for path in folder.iterdir() if path.is_dir()):
            yield from _chunk_folders(inner, depth - 1)


def _is_id_of(video_id: str, video: Path) -> bool:
    """Return whether a video's file name is this id, or contains it."""
    return video_id == video.stem or (len(video_id) >= SHORTEST_ID and video_id in video.stem)


def _chunks_of(log: Path, video: Path) -> list[_Chunk]:
    """Return the chunks in `log` that belong to this video, in order of time.

    The same kind of table, raw or processed, is chosen for all of them.
    """
    folders = list(_chunk_folders(log)) if log.is_dir() else [log.parent]
    by_name = [f for f in folders if (m := CHUNK_NAME.fullmatch(f.name)) and _is_id_of(m[1], video)]
    facts = {
        folder: read_metadata(_ChunkMetadata, folder / METADATA) for folder in by_name or folders
    }
    own = {f: one for f, one in facts.items() if _is_id_of(one.original_video.id, video)} or facts
    if len({one.original_video.id for one in own.values()}) > 1:
        remedy = "Put its video's id into the video's name, or give its folder with --actions."
        raise PlayshardError(log, "it holds the chunks of several videos", remedy)
    everywhere = (name for name in TABLES if all((folder / name).is_file() for folder in own))
    name = next(everywhere, TABLES[0]) if log.is_dir() else log.name
    chunks = (_Chunk(folder / name, one) for folder, one in own.items())
    return sorted(chunks, key=lambda chunk: chunk.source.start_time)


def _row_seconds(
    chunks: Sequence[_Chunk], sheets: Sequence[Sheet], video: VideoInfo, has_offset: bool
) -> list[Doubles]:
    """Return for each chunk the time of each of its rows, in seconds into the video.

    The video may be the whole original, or cut to just these chunks.
    """
    rows, frames = np.array([len(sheet.lines) for sheet in sheets]), video.times
    starts = np.array([chunk.source.start_time for chunk in chunks])
    lengths = np.array([chunk.source.end_time for chunk in chunks]) - starts
    if (lengths <= 0).any():
        faulty = chunks[int((lengths <= 0).argmax())].table.with_name(METADATA)
        raise PlayshardError(faulty, "end_time is not after start_time", "Download it again.")
    # The last row's time may be given as the end, and not that of the frame after it.
    unbroken = (np.diff(starts) < lengths[:-1] * (1 + LOOSE_FRAMES / rows[:-1])).all()
    if unbroken and rows.sum() == len(frames) and not has_offset:
        return np.split(frames / SECOND, rows.cumsum()[:-1])
    if has_offset:
        return [
            start + np.arange(count) * length / count
            for start, count, length in zip(starts, rows, lengths, strict=True)
        ]
    if starts[0] * SECOND > frames[-1]:
        cause = f"it begins at {starts[0]:g} s, and the video lasts {frames[-1] / SECOND:.3f} s"
        remedy = "Give the whole video, or --offset with minus the second at which it was cut."
        raise PlayshardError(chunks[0].table, cause, remedy)
    fps = measure_fps(frames)
    return [
        _chunk_seconds(chunk, count, frames, fps) for chunk, count in zip(chunks, rows, strict=True)
    ]


def _chunk_seconds(chunk: _Chunk, rows: int, frames: Times, fps: float) -> Doubles:
    """Return the time of each of one chunk's rows, in seconds into the whole video.

    Rows are placed by frame number if the video has the chunk's rate, and else spread evenly.
    """
    source = chunk.source
    length = source.end_time - source.start_time
    if source.start_frame is None or abs(length * fps - rows) > 1 + SAME_RATE * rows:
        return source.start_time + np.arange(rows) * length / rows
    numbers = source.start_frame + np.arange(rows)
    inside = numbers.clip(max=len(frames) - 1)
    seconds = frames[inside] / SECOND + (numbers - inside) / fps
    if abs(seconds[0] - source.start_time) > LOOSE_FRAMES / fps + SAME_RATE * source.start_time:
        cause = (
            f"it begins with frame {source.start_frame:,} at {source.start_time:g} s, and the "
            f"video has that frame at {seconds[0]:.3f} s"
        )
        remedy = "Download the video again, or give --offset 0 to go by the time."
        raise PlayshardError(chunk.table, cause, remedy)
    return np.asarray(seconds)
