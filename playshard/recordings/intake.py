"""Taking in a user's video: it is identified by its checksum, and copied into a recording.

The original may then be moved.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from playshard.errors import PlayshardError, reading
from playshard.executors import core_count
from playshard.executors.interface import attempt
from playshard.files import copy_file, sha256_of, sync
from playshard.media.assemble import find_joints, write_joined
from playshard.media.reader import Video, check_file
from playshard.progress import progress
from playshard.recordings.drafts import new_draft, share_video

Input = TypeVar("Input")


@dataclass(frozen=True)
class IncomingVideo:
    """A user's video file on its way into a recording."""

    path: Path
    checksum: str
    stamp: tuple[int, float]  # its size and time of change when the checksum was taken
    # The same as one ordinary video, where it is a stream's pieces, and what joining them lost.
    joined: Path | None = None
    damage: str | None = None

    @classmethod
    def of(cls, path: Path) -> "IncomingVideo":
        """Check that a path is a readable file, and take its checksum."""
        with reading(path):
            check_file(path)
            stamp = _stamp(path)
            return cls(path, sha256_of(path), stamp)

    @contextmanager
    def in_one_piece(self, root: Path) -> Iterator["IncomingVideo"]:
        """Yield this video, with a temporary joined copy if it is made of a stream's pieces.

        In the copy one clock runs through all pieces, so that it can be sought.
        """
        timeline = find_joints(self.path)
        if not timeline:
            yield self
            return
        with new_draft(root, self.path.stem, f"joined-{self.checksum[:32]}") as scratch:
            joined = scratch.path / "joined.mp4"
            yield replace(self, joined=joined, damage=write_joined(timeline, joined))

    def open(self, threads: int) -> Video:
        return Video(self.joined or self.path, threads, self.path)

    @property
    def name(self) -> str:
        """The file name that the video gets in a recording, such as `p1.mp4`."""
        suffix = (self.joined or self.path).suffix
        usual = re.fullmatch(r"\.\w{1,8}", suffix)
        return f"p1{suffix.lower() if usual else '.video'}"

    def copy_to(self, target: Path, stored_twin: Path | None = None) -> None:
        """Copy the video to `target`, or link `stored_twin`, the same video in another recording.

        The original is never linked, since a later edit of it would move the frames.
        """
        if ours := stored_twin or self.joined:
            share_video(ours, target)
        else:
            copy_file(self.path, target)
        sync(target)

    def check_unchanged(self) -> None:
        """Raise if the file changed since its checksum was taken.

        Call it after reading and copying.
        """
        if _stamp(self.path) != self.stamp:
            remedy = "Run the command again once it has been recorded or copied to its end."
            raise PlayshardError(self.path, "it changed while it was being read", remedy)


def identify_videos(
    inputs: Sequence[Input], video_of: Callable[[Input], Path]
) -> Iterator[tuple[Input, IncomingVideo | PlayshardError]]:
    """Checksum each input's video on threads, and yield the input with its video or error."""

    def identify(one: Input) -> IncomingVideo | PlayshardError:
        return attempt(IncomingVideo.of, video_of(one))

    threads = ThreadPoolExecutor(core_count())
    try:
        with progress("Looking for copies", len(inputs), "videos") as advance:
            for pair in zip(inputs, threads.map(identify, inputs), strict=True):
                advance(1)
                yield pair
    finally:
        threads.shutdown(cancel_futures=True)


def _stamp(path: Path) -> tuple[int, float]:
    facts = path.stat()
    return facts.st_size, facts.st_mtime
