"""Import the MineRL dataset: a folder with `recording.mp4` and `rendered.npz` for each episode."""

import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playshard.capture.importers.interface import Imported, Importer, VideoInfo
from playshard.capture.importers.table import Metadata, on_video_clock, read_metadata
from playshard.errors import PlayshardError, reading
from playshard.logs.action_log import action_log_of
from playshard.logs.layouts import ChannelSource, LogLayout
from playshard.logs.lists import LONGEST_VECTOR
from playshard.logs.options import LogOptions
from playshard.logs.sheet import Sheet, column_name
from playshard.logs.table import table_of
from playshard.schemas.time import SECOND

VIDEO, ARRAYS, METADATA = "recording.mp4", "rendered.npz", "metadata.json"
ACTION = re.compile(r"action[$_](.+)")
# The game's usual bindings, so that the channels are those of VPT.
CONTROLS = {
    **{"forward": "key_w", "left": "key_a", "back": "key_s", "right": "key_d"},
    **{"jump": "key_space", "sneak": "key_shift", "sprint": "key_ctrl"},
    **{"attack": "mouse_left", "use": "mouse_right"},
}
DEGREES_PER_COUNT = 0.15
# The elements of an obfuscated action lie within this of 0.
VECTOR_RANGE = 1.05
# An episode is held in memory. The actions of a day's play would fit.
MAX_BYTES = 256 << 20
# NumPy writes no other, and `zipfile` unpacks the others without regard to their stated size.
COMPRESSIONS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}
UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, TypeError, OverflowError, MemoryError, SyntaxError, TokenError),  # of a header
)
REMEDY = "Download it again."


class _EpisodeMetadata(Metadata):
    """The part of an episode's `metadata.json` that we need."""

    true_video_frame_count: int | None = None


class MinerlImporter(Importer):
    """The importer for MineRL's episode folders."""

    folder_files = (VIDEO, ARRAYS, METADATA)
    honours = ("channels", "rename", "scale")
    # A folder's name holds the player's alias.
    recording_name = "minerl"

    def recognizes(self, log: Path) -> bool:
        return log.name == ARRAYS

    def is_frame_exact(self, options: LogOptions) -> bool:
        return True

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        """Read the actions, of which the last leads to the video's last frame."""
        actions, skipped = _read_actions(log)
        steps = len(next(iter(actions.values())))
        times = video.times[_first_frame(log, steps, video) :][:steps] / SECOND
        columns = {
            channel: values
            for name, array in actions.items()
            for channel, values in _channels(name, array[: len(times)]).items()
        }
        sheet = Sheet(log, {}, np.arange(len(times)) + 1).with_columns(columns | {"time": times})
        layout = LogLayout(channels={name: ChannelSource(column=name) for name in columns})
        table = table_of(iter([sheet]), layout, on_video_clock(options, "time"))
        read = action_log_of(table, video.times, video.view.size)
        notes = [f"{log}: left out as Python objects: {', '.join(skipped)}."] if skipped else []
        if len(times) < steps:
            notes.append(
                f"{log}: its last {steps - len(times):,} steps come after the video's end."
            )
        # Every video begins before its episode, so that deserves no note.
        return Imported(replace(read, notes=tuple(notes)), "Minecraft")


def _read_actions(log: Path) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """Return the arrays of actions by name, and the names of those that only pickle could read."""
    arrays, skipped = {}, []
    try:
        with reading(log), log.open("rb") as file, zipfile.ZipFile(file) as archive:
            members = [one for one in archive.infolist() if ACTION.fullmatch(one.filename)]
            if sum(member.file_size for member in members) > MAX_BYTES:
                cause = f"its actions take more than {MAX_BYTES >> 20} MiB"
                raise PlayshardError(log, cause, REMEDY)
            if any(member.compress_type not in COMPRESSIONS for member in members):
                raise PlayshardError(log, "it is not compressed as NumPy does it", REMEDY)
            for member in members:
                name = column_name(ACTION.sub(r"\1", member.filename.removesuffix(".npy")))
                with archive.open(member) as data:
                    if b"'|O'" in data.readline(1024):
                        skipped.append(name)
                        continue
                    data.seek(0)
                    arrays[name] = np.lib.format.read_array(data, allow_pickle=False)
    except UNREADABLE as error:
        raise PlayshardError(log, f"not a readable archive of arrays ({error})", REMEDY) from None
    lengths = {array.shape[:1] for array in arrays.values()}
    are_plain = all(array.dtype.kind in "biufSU" and array.nbytes for array in arrays.values())
    if len(lengths) != 1 or () in lengths or not are_plain:
        cause = "it does not hold actions of one length, such as action$forward"
        raise PlayshardError(log, cause, REMEDY)
    if sum(array[0].size for array in arrays.values()) > LONGEST_VECTOR:
        raise PlayshardError(log, f"a step has more than {LONGEST_VECTOR} values", REMEDY)
    return arrays, skipped


def _channels(name: str, array: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Return the channels of one action. One that names an item, as `craft` does, is a button."""
    if array.dtype.kind in "SU":
        array = array != np.array("none", array.dtype.kind)
    parts = array.reshape(len(array), -1).astype(np.float64).T
    if len(parts) == 1:
        return {CONTROLS.get(name, name): np.sign(np.abs(parts[0]))}
    if name == "camera" and len(parts) == 2:
        pitch, yaw = parts / DEGREES_PER_COUNT
        return {"mouse_dx": yaw, "mouse_dy": pitch}
    return {f"{name}_{place}": part / VECTOR_RANGE for place, part in enumerate(parts)}


def _first_frame(log: Path, steps: int, video: VideoInfo) -> int:
    """Return the frame of the first action. The video has spare frames before it."""
    count, described = len(video.times), log.with_name(METADATA)
    stated = described.is_file() and read_metadata(_EpisodeMetadata, described)
    if stated and stated.true_video_frame_count:
        count = stated.true_video_frame_count
    elif video.damage:
        cause = "its actions are counted from the video's end, which is damaged"
        raise PlayshardError(log, cause, "Download the video again.")
    if not 0 <= count - steps <= len(video.times):
        cause = f"it has {steps:,} steps, and its video has {len(video.times):,} frames"
        raise PlayshardError(log, cause, REMEDY)
    return max(count - steps - 1, 0)
