"""Write a live recording to the disk, in an order that leaves it readable wherever it is cut off.

Encoded video fragments and input rows go in, and a recording's folder comes out.
"""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from playshard.files import write_atomically
from playshard.folders import DESCRIPTION
from playshard.media.live import BOX
from playshard.recordings.drafts import new_draft
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.journal import JOURNAL, FrameRow, Row, encode_block
from playshard.schemas.recording import Recording


class GrowingRecording:
    """A recording's folder while it is being written. It is hidden until `publish`."""

    def __init__(self, root: Path, name: str, recording: Recording) -> None:
        self._cleanup = ExitStack()
        self._draft = self._cleanup.enter_context(new_draft(root, name, recording.id))
        self.path = self._draft.path
        self.size = 0
        self._stored: Recording | None = None
        self._names = recording.views[0].video, JOURNAL
        self._files: list[BinaryIO] = []
        for file in self._names:
            (self.path / file).touch()

    @property
    def published(self) -> bool:
        return self.path == self._draft.final

    def append(
        self, recording: Recording, video: bytes, frames: Sequence[FrameRow], rows: Sequence[Row]
    ) -> None:
        """Add a video fragment, its frames' times and new input rows, and the description.

        Each of these is on the disk before the next one refers to it.
        """
        self._files = self._files or [(self.path / name).open("r+b") for name in self._names]
        movie, journal = self._files
        if video:
            # The fragment's first box comes last: until then no reader sees a part of it.
            _put(movie, self.size + BOX.size, memoryview(video)[BOX.size :])
            _put(movie, self.size, video[: BOX.size])
        _put(journal, journal.seek(0, os.SEEK_END), encode_block(self.size, video, frames, rows))
        self.size += len(video)
        if recording != self._stored:
            write_atomically(self.path / DESCRIPTION, recording.to_json())
            self._stored = recording

    def publish(self) -> None:
        """Give the folder its final, visible name. It can still be appended to."""
        if not self.published:
            self._close_files()  # Windows renames no folder with an open file in it.
            self.path = self._draft.publish()

    def seal(self) -> None:
        """Close the files, and convert the journal into the tables of a finished recording."""
        self._close_files()
        RecordingFolder.open(self.path).seal()

    def close(self) -> None:
        """Close the files, and remove the folder unless it was published."""
        self._close_files()
        self._cleanup.close()

    def _close_files(self) -> None:
        while self._files:
            # A file still holds bytes only after a write that failed and was reported.
            with suppress(OSError):
                self._files.pop().close()


def _put(file: BinaryIO, offset: int, data: bytes | memoryview) -> None:
    """Write data at an offset of a file, and wait until it is on the disk."""
    file.seek(offset)
    file.write(data)
    file.flush()
    os.fsync(file.fileno())
