"""Taking in a video: known by its checksum, and copied so that the original may be moved."""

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
    path: Path
    checksum: str
    stamp: tuple[int, float]  # its size and time of change when the checksum was taken
    # The same as one ordinary video, where it is a stream's pieces, and what joining them lost.
    joined: Path | None = None
    damage: str | None = None

    @classmethod
    def of(cls, path: Path) -> "IncomingVideo":
        with reading(path):
            check_file(path)
            stamp = _stamp(path)
            return cls(path, sha256_of(path), stamp)

    @contextmanager
    def in_one_piece(self, root: Path) -> Iterator["IncomingVideo"]:
        """Itself, or a copy in which one clock runs through all its pieces, so that it seeks."""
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
        """In a recording."""
        suffix = (self.joined or self.path).suffix
        usual = re.fullmatch(r"\.\w{1,8}", suffix)
        return f"p1{suffix.lower() if usual else '.video'}"

    def copy_to(self, target: Path, stored_twin: Path | None = None) -> None:
        """`stored_twin` is the same video in another recording.

        The original is never linked, since a later edit of it would move the frames.
        """
        if ours := stored_twin or self.joined:
            share_video(ours, target)
        else:
            copy_file(self.path, target)
        sync(target)

    def check_unchanged(self) -> None:
        """Call it when the video has been both read and copied."""
        if _stamp(self.path) != self.stamp:
            remedy = "Run the command again once it has been recorded or copied to its end."
            raise PlayshardError(self.path, "it changed while it was being read", remedy)


def identify_videos(
    inputs: Sequence[Input], video_of: Callable[[Input], Path]
) -> Iterator[tuple[Input, IncomingVideo | PlayshardError]]:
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
