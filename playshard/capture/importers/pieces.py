"""Handle footage that is no single file: a split session, a DASH folder or a folder of pictures.

A list of files goes in, and one temporary video comes out.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from playshard.errors import PlayshardError, reading
from playshard.files import sha256_of
from playshard.logs.action_log import ActionLog
from playshard.media.assemble import join_dash, join_files, join_pictures
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.drafts import new_draft
from playshard.recordings.intake import IncomingVideo
from playshard.schemas.recording import recording_id
from playshard.schemas.time import LONGEST_BRIDGE, SECOND, Nanos


@dataclass(frozen=True)
class Pieces:
    """The files that together make up one video."""

    kind: Literal["files", "dash", "pictures"]
    files: tuple[Path, ...]  # in order
    times: tuple[Nanos, ...] = ()  # of pictures, from the first

    def join(self, target: Path) -> str | None:
        """Write the pieces to `target` as one video.

        Returns a description of any damage, or None.
        """
        if self.kind == "files":
            return join_files(self.files, target)
        if self.kind == "dash":
            return join_dash(self.files[0].parent, target)
        join_pictures(self.files, np.array(self.times, np.int64), target)
        return None

    def stamp(self) -> tuple[int, float]:
        """Return the files' total size and latest modification time, to notice a change by."""
        facts = [file.stat() for file in self.files]
        return sum(one.st_size for one in facts), max(one.st_mtime for one in facts)


@dataclass(frozen=True, kw_only=True)
class PiecedVideo(IncomingVideo):
    """An incoming video made of several files.

    Its checksum is that of the pieces, so a second import need not join them again.
    """

    pieces: Pieces

    @classmethod
    def of_pieces(cls, path: Path, pieces: Pieces) -> "PiecedVideo":
        """Checksum the pieces, and return them as one video. `path` stands for them in messages."""
        sums = []
        with reading(path), progress(f"Reading {path}", len(pieces.files), "files") as advance:
            stamp = pieces.stamp()
            for file in pieces.files:
                sums.append(sha256_of(file))
                advance(1)
        return cls(path, recording_id(*sums, *pieces.times), stamp, pieces=pieces)

    @contextmanager
    def in_one_piece(self, root: Path) -> Iterator[IncomingVideo]:
        """Join the pieces into a temporary file below `root`, which lasts until the block ends."""
        with new_draft(root, self.path.stem, f"joined-{self.checksum}") as scratch:
            joined = scratch.path / "joined.mp4"
            yield replace(self, joined=joined, damage=self.pieces.join(joined))

    def check_unchanged(self) -> None:
        if self.pieces.stamp() != self.stamp:
            remedy = "Run the command again once it has been recorded or copied to its end."
            raise PlayshardError(self.path, "it changed while it was being read", remedy)


def by_number(path: Path) -> list[tuple[str, int]]:
    """Return a sort key that puts `part` before `part (2)`, and `part2` before `part10`."""
    parts = re.findall(r"(\D*)(\d{0,18})", path.with_suffix("").as_posix().casefold())
    return [(text, int(number or -1)) for text, number in parts]


def check_one_session(files: Sequence[Path], log: Path, actions: ActionLog, end: Nanos) -> None:
    """Raise unless a log ends within the last of the video files that were joined for it.

    `end` is the time of the joined video's last frame. If the log goes on, a file may be missing,
    or the recorder was stopped between two of them.
    """
    last_row = actions.last_rows()[-1]
    last_file = Video(files[-1]).stated_duration or end
    if not end - last_file <= last_row <= end + LONGEST_BRIDGE:
        cause = (
            f"it ends at {last_row / SECOND:.3f} s and its {len(files)} videos, end to end, at "
            f"{end / SECOND:.3f} s, so they may not be one session"
        )
        remedy = "Give --offset 0 if they follow each other with no gap, or import them one by one."
        raise PlayshardError(log, cause, remedy)
