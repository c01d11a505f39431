"""One stored recording.

A live recording is whole from its first second on: until it ends, a journal holds its tables.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from playshard.errors import MissingPathError, PlayshardError, UsageError, reading
from playshard.files import write_atomically
from playshard.folders import DESCRIPTION
from playshard.recordings.journal import JOURNAL, Journal
from playshard.recordings.tables import log_of, read_frames, read_log, write_frames, write_log_parts
from playshard.schemas.recording import Recording, seat
from playshard.schemas.tables import Frames, Log

# 64 bits in a folder's name: no collision among billions of recordings.
ID_DIGITS = 16


@dataclass(frozen=True)
class RecordingFolder:
    path: Path
    recording: Recording

    @classmethod
    def open(cls, path: Path) -> "RecordingFolder":
        file = path / DESCRIPTION
        with reading(path):
            if not file.exists():
                if not path.exists():
                    raise MissingPathError(path)
                remedy = "Give a folder that record, generate, extract, import or sync printed."
                raise PlayshardError(path, f"not a recording (it has no {DESCRIPTION})", remedy)
            folder = cls(path, Recording.from_json(file.read_bytes(), file))
            if journal := folder._journal():
                view = folder.recording.views[0].replace(frames=journal.frame_count)
                return cls(path, folder.recording.replace(views=(view,)))
        return folder

    def video(self, view: int) -> Path:
        return self.path / self.recording.views[view].video

    def player_at(self, view: str) -> int:
        """The index of the player that a user calls p1, p2, ..."""
        seats = [seat(index) for index in range(len(self.recording.players))]
        if view.lower() not in seats:
            raise UsageError(self.path, f"it has no view {view}", f"Use {' or '.join(seats)}.")
        return seats.index(view.lower())

    def frames(self, view: int) -> Frames:
        if journal := self._journal():
            return journal.frames(self.recording.views[view].frames)
        return read_frames(frames_path(self.path, view))

    def log(self, player: int) -> Log:
        if journal := self._journal():
            return log_of(journal.log_parts(player))
        return read_log(log_path(self.path, player))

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

    def update(self, recording: Recording) -> "RecordingFolder":
        """Store a changed description."""
        if recording != self.recording:
            write_atomically(self.path / DESCRIPTION, recording.to_json())
        return RecordingFolder(self.path, recording)


def frames_path(folder: Path, view: int) -> Path:
    return folder / f"{seat(view)}.frames.parquet"


def log_path(folder: Path, player: int) -> Path:
    return folder / f"{seat(player)}.log.parquet"


def folder_name(name: str, recording_id: str) -> str:
    """`name` is only for people; it may be any text."""
    words = re.sub(r"\W+", "_", name).strip("_")[:48]
    return f"{words or 'recording'}-{recording_id[:ID_DIGITS]}"
