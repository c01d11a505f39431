"""One stored recording.

A live recording is whole from its first second on: until it ends, a journal holds its tables.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from playshard.arrays import Times
from playshard.errors import MissingPathError, PlayshardError, UsageError, reading
from playshard.files import sha256_of, write_atomically
from playshard.folders import DESCRIPTION, IMPORT_ORIGIN
from playshard.recordings.journal import JOURNAL, Journal
from playshard.recordings.tables import (
    is_long,
    log_of,
    read_frames,
    read_log,
    read_log_windows,
    write_frames,
    write_log_parts,
)
from playshard.recordings.thinning import thinned
from playshard.recordings.turns import turn_at
from playshard.runs import runs_of
from playshard.schemas.recording import Player, Recording, View, footage_id, recording_id, seat
from playshard.schemas.stored import MAX_JSON_BYTES
from playshard.schemas.tables import Frames, Log
from playshard.schemas.time import LONGEST_BRIDGE, SECOND

# 64 bits in a folder's name: no collision among billions of recordings.
ID_DIGITS = 16
# A process keeps this many frame tables and logs: those of the recording that it is working on.
KEPT_TABLES = 4
# A pause cuts one frame, and may follow another. This many cuts in a row marked a freeze.
FREEZE_CUTS = 3

Described = TypeVar("Described", Recording, View, Player)


@dataclass(frozen=True)
class RecordingFolder:
    """A recording's folder and its description, from which its tables can be read."""

    path: Path
    recording: Recording
    # Its `tables_digest`, where that is known. Each table is then read once and kept for a while.
    known_tables: str = field(default="", compare=False)

    @classmethod
    def open(cls, path: Path) -> "RecordingFolder":
        file = path / DESCRIPTION
        with reading(path):
            if not file.exists():
                if not path.exists():
                    raise MissingPathError(path)
                remedy = "Give a folder that record, generate, extract, import or sync printed."
                raise PlayshardError(path, f"not a recording (it has no {DESCRIPTION})", remedy)
            with file.open("rb") as opened:
                folder = cls(path, Recording.from_json(opened.read(MAX_JSON_BYTES), file))
            if folder.recording.source == "import" and not folder.recording.views[0].footage:
                folder = folder._with_footage()
            if journal := folder._journal():
                view = folder.recording.views[0].replace(frames=journal.frame_count)
                return cls(path, folder.recording.replace(views=(view,)))
        return folder

    def _with_footage(self) -> "RecordingFolder":
        """Add the footage's id, which format 1 has only in the record of the import."""
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            footage = footage_id(json.loads((self.path / IMPORT_ORIGIN).read_bytes())["video"])
            return RecordingFolder(self.path, self.recording.with_view(0, footage=footage))
        return self

    def tables_digest(self) -> str:
        """Return a digest of all frame tables and logs. A missing file fails where it is read."""
        files = [frames_path(self.path, view) for view in range(len(self.recording.views))]
        files += [log_path(self.path, player) for player in range(len(self.recording.players))]
        digests = []
        for file in [self.path / JOURNAL] if (self.path / JOURNAL).exists() else files:
            with suppress(OSError):
                digests.append(sha256_of(file))
        return recording_id(*digests)[:16]

    def video(self, view: int) -> Path:
        return self.path / self.recording.views[view].video

    def player_at(self, view: str) -> int:
        """Return the index of the player that a user calls p1, p2, ..."""
        seats = [seat(index) for index in range(len(self.recording.players))]
        if view.lower() not in seats:
            raise UsageError(self.path, f"it has no view {view}", f"Use {' or '.join(seats)}.")
        return seats.index(view.lower())

    def frames(self, view: int) -> Frames:
        own, path = self.recording.views[view], frames_path(self.path, view)
        if journal := self._journal():
            frames = journal.frames(own.frames)
        elif self.known_tables:
            frames = _kept_frames(path, self.known_tables)
        else:
            frames = read_frames(path)
        # `extract` and `sync` copy the tables that `record` stored.
        recorded = self.recording.source in ("record", "extract", "sync")
        return _without_freeze_cuts(frames, own.fps) if recorded else frames

    def log(self, player: int) -> Log:
        if journal := self._journal():
            return log_of(journal.log_parts(player))
        path = log_path(self.path, player)
        return _kept_log(path, self.known_tables) if self.known_tables else read_log(path)

    def log_windows(self, player: int) -> Iterator[Log]:
        """Yield a player's log in windows that follow each other in time, and fit in memory."""
        if self.has_long_log(player):
            yield from read_log_windows(log_path(self.path, player))
        else:
            yield self.log(player)

    def thin_log(self, player: int, *times: Times) -> Log:
        """Return a player's log, thinned out if it is too long to hold in memory.

        A thinned log is exact at the frames and at these times, and over any step between two.
        """
        if not self.has_long_log(player):
            return self.log(player)
        frames, delay = (
            self.frames(self.recording.view_of(player)).time,
            self.recording.players[player].delay,
        )
        kinds = self.recording.gathered_kinds
        grid = np.unique(np.concatenate([frames, frames - delay, *(own - delay for own in times)]))
        return thinned(read_log_windows(log_path(self.path, player)), kinds, grid)

    def log_around(self, player: int, times: Times) -> Log:
        """Return a player's log. A long one is cut and thinned to be exact at just these times."""
        if not self.has_long_log(player):
            return self.log(player)
        kinds = self.recording.gathered_kinds
        return thinned(
            read_log_windows(log_path(self.path, player), int(times[0]), int(times[-1])),
            kinds,
            times,
        )

    def has_long_log(self, player: int) -> bool:
        return not (self.path / JOURNAL).exists() and is_long(log_path(self.path, player))

    def seal(self) -> None:
        """Replace a live recording's journal by tables. It reads the same before and after."""
        if journal := self._journal():
            write_frames(frames_path(self.path, 0), self.frames(0))
            for player in range(len(self.recording.players)):
                write_log_parts(log_path(self.path, player), journal.log_parts(player))
            write_atomically(self.path / DESCRIPTION, self.recording.to_json())
            (self.path / JOURNAL).unlink()

    def _journal(self) -> Journal | None:
        path = self.path / JOURNAL
        return Journal(path, self.video(0)) if path.exists() else None

    def described_as(self, recording: Recording) -> "RecordingFolder":
        """Return the same folder with a changed description, which is not stored."""
        return replace(self, recording=recording)

    def update(self, recording: Recording) -> "RecordingFolder":
        """Store the fields that differ from the description as it was read, and no others.

        So a tag that another command has set since then stays.
        """
        if recording != self.recording:
            self.change(partial(_merged, self.recording, recording))
        return RecordingFolder(self.path, recording)

    def change(self, changed: Callable[[Recording], Recording]) -> "RecordingFolder":
        """Store what `changed` makes of the description as it is now, and not as it was read."""
        with turn_at(self.path, "description"):
            stored = RecordingFolder.open(self.path).recording
            if (recording := changed(stored)) != stored:
                write_atomically(self.path / DESCRIPTION, recording.to_json())
        return RecordingFolder(self.path, recording)


def _merged(read: Described, changed: Described, stored: Described) -> Described:
    """Return `stored` with the fields in which `changed` differs from `read`."""
    fields = {}
    for name in type(read).model_fields:
        old, new, present = (getattr(one, name) for one in (read, changed, stored))
        if name in ("views", "players") and len(old) == len(new) == len(present):
            fields[name] = tuple(map(_merged, old, new, present))
        elif new != old:
            fields[name] = new
    return stored.replace(**fields)


def _without_freeze_cuts(frames: Frames, fps: float) -> Frames:
    """Remove the cuts that playshard 0.2 put on every frame of a picture that seemed frozen.

    A real pause among those frames shows as a gap in their times, and keeps its cut.
    """
    runs = runs_of(frames.cut)
    runs = runs[runs[:, 1] - runs[:, 0] >= FREEZE_CUTS]
    if not len(runs):
        return frames
    paused = np.diff(frames.time, prepend=frames.time[0]) > SECOND / fps + LONGEST_BRIDGE
    cut = frames.cut.copy()
    for start, stop in runs:
        cut[start:stop] = paused[start:stop]
    return replace(frames, cut=cut)


@lru_cache(KEPT_TABLES)
def _kept_frames(path: Path, digest: str) -> Frames:
    return read_frames(path)


@lru_cache(KEPT_TABLES)
def _kept_log(path: Path, digest: str) -> Log:
    return read_log(path)


def frames_path(folder: Path, view: int) -> Path:
    return folder / f"{seat(view)}.frames.parquet"


def log_path(folder: Path, player: int) -> Path:
    return folder / f"{seat(player)}.log.parquet"


def folder_name(name: str, recording_id: str) -> str:
    """Return a safe name for a recording's folder. `name` is for people, and may be any text."""
    words = re.sub(r"\W+", "_", name).strip("_")[:48]
    return f"{words or 'recording'}-{recording_id[:ID_DIGITS]}"
