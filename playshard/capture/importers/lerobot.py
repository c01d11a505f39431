"""Import LeRobot datasets.

In version 2, each episode has a video and a table. In version 3, each file holds many episodes.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator

from playshard.arrays import Doubles
from playshard.capture.importers.interface import FolderContents, Imported, VideoInfo
from playshard.capture.importers.table import (
    DatasetImporter,
    Metadata,
    on_video_clock,
    parse_metadata,
    read_metadata,
)
from playshard.errors import PlayshardError, reading
from playshard.logs.action_log import ActionLog, action_log_of
from playshard.logs.columns import KIND_BY_NAME, RANGE_SLACK
from playshard.logs.layouts import ChannelSource, LogLayout
from playshard.logs.lists import LONGEST_VECTOR, Lists, holds_lists
from playshard.logs.nested import with_flat_lists
from playshard.logs.numbers import Numbers
from playshard.logs.options import LogOptions
from playshard.logs.sheet import Sheet, column_name, joined
from playshard.logs.stamps import stamps_of
from playshard.logs.table import sheets_of, table_of
from playshard.logs.table_files import peek, read_pieces
from playshard.schemas.channels import GAMEPAD, MOUSE, Kind
from playshard.schemas.pointer import POINTER_NAMES, Cursor
from playshard.schemas.tables import Log, Series
from playshard.settings import MAX_SETTINGS_BYTES

INFO, STATS, EPISODE_STATS = "meta/info.json", "meta/stats.json", "meta/episodes_stats.jsonl"
# A video's path below the dataset's folder. Version 3 has the camera's name first.
VIDEO = re.compile(
    r"videos/(?:(?P<camera>[^/]+)/)?chunk-(?P<chunk>\d+)/(?:[^/]+/)?"
    r"(?P<kind>episode_|file-)(?P<file>\d+)\.\w+"
)
STANDARD_NAMES = {*KIND_BY_NAME, *(channel.name for channel in GAMEPAD + MOUSE)}


class _Feature(Metadata):
    """The part of a feature's entry in `meta/info.json` that names its elements."""

    names: Any = None


class _Info(Metadata):
    """The part of a dataset's `meta/info.json` that we need."""

    features: dict[str, _Feature]


def _flat(numbers: Any) -> Any:
    """Flatten a number or an array of any shape, given as nested lists."""
    return np.ravel(numbers).tolist()


class _Range(Metadata):
    """The least and the greatest value of each element of a feature."""

    min: Annotated[list[float], BeforeValidator(_flat)]
    max: Annotated[list[float], BeforeValidator(_flat)]


class _Statistics(Metadata):
    """The part of a dataset's `meta/stats.json` that we need."""

    action: _Range | None = None


class _EpisodeStatistics(Metadata):
    """A line of `meta/episodes_stats.jsonl`."""

    stats: _Statistics


@dataclass(frozen=True)
class _LerobotEpisode:
    """Where one episode of a version 3 dataset has its rows and its frames."""

    number: int
    table: Path
    start: float  # seconds into the video


class LerobotImporter(DatasetImporter):
    """The importer for the videos of a LeRobot dataset, whose tables it finds itself."""

    suffixes, layout_name = (".parquet",), "lerobot"
    honours = (
        *("channels", "state", "rename", "scale", "offset", "shown"),
        *("layout", "rate", "positions"),
    )

    def log_of(self, video: Path, beside: FolderContents) -> Path | None:
        if not (found := _match_video_path(video)):
            return None
        root, place = found
        if place["kind"] == "file-":
            return _episodes(root, place)[0].table
        return root / "data" / f"chunk-{place['chunk']}" / f"{video.stem}.parquet"

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        layout = options.layout or _with_action_channels(self.layout(options), log, options)
        confidences: dict[str, str] = {}
        if not options.layout and _is_our_export(log):
            layout, confidences = _for_our_export(layout, options)
        found = _match_video_path(video.path)
        if found and found[1]["kind"] == "file-":
            if options.rate:
                raise PlayshardError(log, "its episodes give their times", "Leave out --rate.")
            sheets = _rows_of(_episodes(*found), layout, options)
            options = on_video_clock(options, "time")
        else:
            sheets = sheets_of(log, layout, options)
        actions = action_log_of(table_of(sheets, layout, options), video.times, video.view.size)
        if confidences:
            actions = _with_confidence(actions, confidences)
            # Its pictures are finished, so no build may draw a cursor on them.
            actions = replace(actions, cursors_in_video=tuple(Cursor))
        factors = [
            f"{name} by {source.range[1]:g}"
            for name, source in layout.channels.items()
            if source.range
            and source.range[1] > 1
            and not (options.layout or name in options.scale)
        ]
        if factors:
            note = f"{_root(log)}: to lie within 1 of 0, it is divided: {', '.join(factors)[:400]}."
            actions = replace(actions, notes=(*actions.notes, note))
        return Imported(actions, layout.game)


def _root(path: Path) -> Path | None:
    """Return the folder of the LeRobot dataset that a video or a table lies in, or None."""
    folders = (one for one in path.absolute().parents[:3] if one.name in ("videos", "data"))
    return next((one.parent for one in folders if (one.parent / INFO).is_file()), None)


def _match_video_path(video: Path) -> tuple[Path, re.Match[str]] | None:
    """Return a video's dataset folder and the parts of its path, or None if it is in no dataset."""
    root = _root(video)
    place = root and VIDEO.fullmatch(video.absolute().relative_to(root).as_posix())
    return (root, place) if root and place else None


def _episodes(root: Path, video: re.Match[str]) -> list[_LerobotEpisode]:
    """Return the episodes in one video of a version 3 dataset, in order of time."""
    camera = f"videos_{column_name(video['camera'] or '')}"
    wanted = [f"{camera}_{part}" for part in ("chunk_index", "file_index", "from_timestamp")]
    wanted = [*map(column_name, wanted), "episode_index", "data_chunk_index", "data_file_index"]
    episodes = []
    for file in sorted((root / "meta" / "episodes").glob("chunk-*/file-*.parquet")):
        sheet = joined(read_pieces(file, (), wanted))
        if missing := [name for name in wanted if name not in sheet.columns]:
            raise PlayshardError(file, f"it has no column {missing[0]}", "Download it again.")
        rows = np.column_stack([stamps_of(Numbers(sheet), name) for name in wanted])
        own = (rows[:, 0] == int(video["chunk"])) & (rows[:, 1] == int(video["file"]))
        for start, number, chunk, part in rows[own, 2:]:
            table = root / "data" / f"chunk-{chunk:03.0f}" / f"file-{part:03.0f}.parquet"
            episodes.append(_LerobotEpisode(int(number), table, start))
    if not episodes:
        remedy = "Download meta/episodes too."
        raise PlayshardError(root / video[0], "no episode is listed for it", remedy)
    return sorted(episodes, key=lambda episode: episode.start)


def _rows_of(
    episodes: list[_LerobotEpisode], layout: LogLayout, options: LogOptions
) -> Iterator[Sheet]:
    """Yield these episodes' rows, with a `time` column of seconds into their shared video."""
    starts, found = {episode.number: episode.start for episode in episodes}, False
    for table in dict.fromkeys(episode.table for episode in episodes):
        for sheet in sheets_of(table, layout, options, ("episode_index", "timestamp")):
            numbers = stamps_of(Numbers(sheet), "episode_index")
            if (own := np.isin(numbers, list(starts))).any():
                sheet, found = sheet.take(own), True
                time = stamps_of(Numbers(sheet), "timestamp") + [starts[n] for n in numbers[own]]
                yield sheet.with_columns(sheet.columns | {"time": time})
    if not found:
        cause = f"it has no row of episode {episodes[0].number}"
        raise PlayshardError(episodes[0].table, cause, "Download it again.")


def _with_action_channels(layout: LogLayout, log: Path, options: LogOptions) -> LogLayout:
    """Return the layout with a channel for each element of the `action` column."""
    cells = with_flat_lists(peek(log)).columns.get("action")
    if cells is None:
        return layout
    is_list = holds_lists(cells)
    if is_list and (longest := Lists(cells).lengths().max(initial=0)) > LONGEST_VECTOR:
        cause = f"its action has {longest:,} parts, and at most {LONGEST_VECTOR} are read"
        raise PlayshardError(log, cause, "Save the dataset with only the parts that you need.")
    if not (count := Lists(cells).vector_length() if is_list else 1):
        return layout
    names, ends = _element_names(log, "action"), _action_ends(log, count)
    if len(set(names) - {"", "time", "frame"}) != count or len(names) != count:
        names = [f"action_{place}" for place in range(count)] if is_list else ["action"]
    is_whole = pa.types.is_integer(cells.type.value_type if is_list else cells.type)
    if count == 1 and is_whole and ends.min() >= 0 and 1 < ends.max() < LONGEST_VECTOR:
        # It is the number of a choice, and no amount.
        choices = range(int(ends.max()) + 1)
        buttons = {f"{names[0]}_{n}": {"column": "action", "has": n} for n in choices}
        return layout.replace(channels=buttons)
    channels = {}
    for place, (name, largest) in enumerate(zip(names, np.abs(ends).max(axis=0), strict=True)):
        # Any other name has one kind in every episode, whatever values that one happens to hold.
        final = options.rename.get(name, name)
        standard = final in STANDARD_NAMES or final.startswith("key_")
        kind = None if standard else layout.channels["action"].kind
        low, high = (
            options.kinds().get(final) or kind or KIND_BY_NAME.get(final, Kind.DELTA)
        ).limits
        # One factor for both directions keeps rest at 0.
        is_place = final in (*POINTER_NAMES, *options.positions)
        is_scaled = largest > high + RANGE_SLACK and not is_place
        channels[name] = ChannelSource(
            column=f"action_{place}" if is_list else "action",
            kind=kind,
            range=(low * largest, high * largest) if is_scaled else None,
        )
    return layout.replace(channels=channels)


def _is_our_export(log: Path) -> bool:
    """Tell whether the dataset has a feature `confidence` with the same elements as `action`."""
    names = _element_names(log, "confidence")
    return bool(names) and names == _element_names(log, "action")


def _for_our_export(layout: LogLayout, options: LogOptions) -> tuple[LogLayout, dict[str, str]]:
    """Return a layout that reads confidence as state values, and each channel's such value."""
    state, channels, confidences = dict(layout.state), dict(layout.channels), {}
    for name, source in layout.channels.items():
        final = options.rename.get(name, name)
        confidences[final] = f"confidence_of_{source.column}"
        state[confidences[final]] = source.column.replace("action", "confidence")
        if KIND_BY_NAME.get(final) is Kind.DELTA and name not in options.positions:
            # With a range, a steady turn is not taken for a column of positions.
            channels[name] = source.replace(range=(-1, 1))
    return layout.replace(state=state, channels=channels), confidences


def _with_confidence(actions: ActionLog, names: Mapping[str, str]) -> ActionLog:
    """Turn state values into confidence. `names` gives the state value of each channel."""

    def pieces() -> Iterator[Log]:
        for piece in actions.pieces():
            log = {name: series for name, series in piece.items() if name not in names.values()}
            for name in log.keys() & names.keys():
                confidence = np.nan_to_num(piece[names[name]].at(log[name].time)).clip(0, 1)
                log[name] = Series.of(log[name].time, log[name].value, confidence)
            yield log

    state = tuple(name for name in actions.state if name not in names.values())
    return replace(actions, state=state).with_pieces(pieces)


def _element_names(log: Path, feature: str) -> list[str]:
    """Return the names that `meta/info.json` gives the elements of a feature, if any."""
    root = _root(log)
    described = read_metadata(_Info, root / INFO).features.get(feature) if root else None
    names = described.names if described else None
    if isinstance(names, dict) and len(names) == 1:  # As in {"motors": [...]}.
        (names,) = names.values()
    return [column_name(str(name)) for name in names] if isinstance(names, list) else []


def _action_ends(log: Path, count: int) -> Doubles:
    """Return `[2, count]`: each element's least and greatest value in the whole dataset, or 0."""
    root = _root(log)
    for path in (root / STATS, root / EPISODE_STATS) if root else ():
        if path.is_file():
            return _ends_in(path, path.stat().st_mtime_ns, count)
    return np.zeros((2, count))


@lru_cache(maxsize=1)
def _ends_in(path: Path, _changed: int, count: int) -> Doubles:
    """Read the ends from a file of statistics, once for all of a dataset's episodes."""
    ends = np.zeros((2, count))
    for statistics in _statistics(path):
        if action := statistics.action:
            low, high = action.min, action.max
            # Of a matrix, some versions give one number for each column or for the whole.
            if len(low) == len(high) > 0 and not count % len(low):
                np.minimum(ends[0], np.resize(low, count), out=ends[0])
                np.maximum(ends[1], np.resize(high, count), out=ends[1])
    return ends


def _statistics(path: Path) -> Iterator[_Statistics]:
    """Yield the statistics of the whole dataset, or those of each episode in version 2.1."""
    if path.match(STATS):
        yield read_metadata(_Statistics, path)
    else:
        with reading(path), path.open("rb") as file:
            for line in iter(lambda: file.readline(MAX_SETTINGS_BYTES), b""):
                if line.strip():
                    yield parse_metadata(_EpisodeStatistics, line, path).stats
