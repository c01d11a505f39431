"""Recordings on disk: one folder each, which appears only when it is whole.

A live recording is whole from its first second on: until it ends, a journal holds its tables.
"""

import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from playshard.errors import PlayshardError, UsageError
from playshard.files import copy_file, make_folder, remove_folder, sync, write_atomically
from playshard.places import is_remote
from playshard.schemas import tables
from playshard.schemas.journal import JOURNAL, Journal
from playshard.schemas.recording import Recording, Tags, seat
from playshard.schemas.tables import Frames, Log

DESCRIPTION = "recording.json"
MANIFEST = "manifest.json"

# 64 bits in a folder's name: no collision among billions of recordings.
ID_DIGITS = 16


@dataclass(frozen=True)
class RecordingFolder:
    path: Path
    recording: Recording

    @classmethod
    def open(cls, path: Path) -> "RecordingFolder":
        file = path / DESCRIPTION
        if not file.exists():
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
        return tables.read_frames(frames_path(self.path, view))

    def log(self, player: int) -> Log:
        if journal := self._journal():
            return tables.log_of(journal.log_parts(player))
        return tables.read_log(log_path(self.path, player))

    def seal(self) -> None:
        """Replace a live recording's journal by tables. It reads the same before and after."""
        if journal := self._journal():
            tables.write_frames(frames_path(self.path, 0), self.frames(0))
            for player in range(len(self.recording.players)):
                tables.write_log_parts(log_path(self.path, player), journal.log_parts(player))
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


@dataclass(frozen=True)
class Draft:
    """A recording in the making. Put its videos into `path`, then `commit` it."""

    path: Path
    final: Path
    lock: BaseFileLock

    def publish(self) -> Path:
        self.lock.release()
        Path(self.lock.lock_file).unlink(missing_ok=True)
        publish(self.path, self.final)
        return self.final

    def commit(
        self, recording: Recording, frames: Sequence[Frames], logs: Sequence[Log]
    ) -> RecordingFolder:
        """`frames` has one table per view and `logs` one per player."""
        for index, (view, table) in enumerate(zip(recording.views, frames, strict=True)):
            sync(self.path / view.video)
            tables.write_frames(frames_path(self.path, index), table)
        for index, (_, log) in enumerate(zip(recording.players, logs, strict=True)):
            tables.write_log(log_path(self.path, index), log)
        write_atomically(self.path / DESCRIPTION, recording.to_json())
        return RecordingFolder(self.publish(), recording)


def frames_path(folder: Path, view: int) -> Path:
    return folder / f"{seat(view)}.frames.parquet"


def log_path(folder: Path, player: int) -> Path:
    return folder / f"{seat(player)}.log.parquet"


def prepare_root(root: Path) -> None:
    """Make the folder that receives recordings."""
    remedy = "Give -o a new folder, or one that holds recordings."
    if root.is_file():
        raise UsageError(root, "this is a file", remedy)
    around = [] if is_remote(root) else root.resolve().parents
    if (root / MANIFEST).exists() or any(_is_dataset(folder) for folder in around):
        raise UsageError(root, "this is in a dataset, and recordings are private", remedy)
    if (root / DESCRIPTION).exists():
        raise UsageError(root, "this is itself a recording", remedy)
    make_folder(root)


def _is_dataset(folder: Path) -> bool:
    """Many things have a manifest.json."""
    return (folder / MANIFEST).exists() and (folder / "recordings.parquet").exists()


def folder_name(name: str, recording_id: str) -> str:
    """`name` is only for people; it may be any text."""
    words = re.sub(r"\W+", "_", name).strip("_")[:48]
    return f"{words or 'recording'}-{recording_id[:ID_DIGITS]}"


@contextmanager
def draft(root: Path, name: str, recording_id: str) -> Iterator[Draft]:
    """A hidden folder in `root`, removed unless committed. It replaces a killed run's draft."""
    prepare_root(root)
    path = root / f".draft-{recording_id}"
    if is_remote(root):
        path = (
            Path(tempfile.gettempdir())
            / f".playshard-{recording_id}-{zlib.crc32(str(root).encode())}"
        )
    path.mkdir(exist_ok=True)
    lock = FileLock(path / ".lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        cause = "another playshard command is making this recording"
        raise PlayshardError(root / name, cause, "Wait until that one has ended.") from None
    try:
        for left in (left for left in path.iterdir() if left.name != ".lock"):
            shutil.rmtree(left) if left.is_dir() else left.unlink()
        yield Draft(path, root / folder_name(name, recording_id), lock)
    finally:
        lock.release()
        shutil.rmtree(path, ignore_errors=True)


def publish(folder: Path, final: Path) -> None:
    """Move a whole recording from a disk to its place. In a bucket, its description goes last."""
    if is_remote(final):
        files = (path for path in folder.rglob("*") if path.is_file())
        for file in sorted(files, key=lambda file: file.name == DESCRIPTION):
            copy_file(file, final / file.relative_to(folder).as_posix())
        shutil.rmtree(folder)
    else:
        folder.rename(final)
        sync(final.parent)


def discard(folder: Path) -> None:
    """Its description goes first, so that an interruption leaves no half of a recording."""
    if is_remote(folder):
        (folder / DESCRIPTION).unlink()
    else:
        remove_folder(hidden := folder.with_name(f".{folder.name}"))
        folder = folder.rename(hidden)
    remove_folder(folder)


def find_by_id(root: Path, recording_id: str) -> RecordingFolder | None:
    """The recording with this id, under whichever name it was first stored."""
    for path in root.glob(f"*-{recording_id[:ID_DIGITS]}"):
        if (path / DESCRIPTION).exists():
            return RecordingFolder.open(path)
    return None


def find_recordings(paths: Iterable[Path]) -> Iterator[Path]:
    """The recordings that are, or lie anywhere below, the given folders."""
    for path in paths:
        found = _in_bucket(path) if is_remote(path) else _below(path, set())
        if (first := next(found, None)) is None:
            cause = "holds no recording" if path.is_dir() else "no such folder"
            remedy = "Give the folder that -o named in record, generate, extract or import."
            raise UsageError(path, cause, remedy)
        yield first
        yield from found


def _in_bucket(prefix: Path) -> Iterator[Path]:
    """From one listing of all keys, since each request takes its time."""
    return (file.parent for file in sorted(prefix.glob(f"**/{DESCRIPTION}"), key=str))


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (folder / DESCRIPTION).is_file():
        yield folder
    elif folder.is_dir() and (real := folder.resolve()) not in seen:
        seen.add(real)  # Links to other disks are followed, but not in circles.
        for name in sorted(os.listdir(folder)):  # noqa: PTH208
            if not name.startswith("."):
                yield from _below(folder / name, seen)


def retag(paths: Iterable[Path], tags: Tags, view: str) -> Iterator[Path | PlayshardError]:
    if tags == Tags():
        raise UsageError("tag", "nothing to set", "Give --game, --map or --player.")
    tagged, roots = set(), set()
    for path in find_recordings(paths):
        try:
            folder = RecordingFolder.open(path)
            player = folder.player_at(view)
        except UsageError:
            raise
        except PlayshardError as error:
            yield error
            continue
        yield folder.update(tags.apply(folder.recording, player)).path
        tagged.add(folder.recording.id)
        roots.add(path.parent)
    yield from _retag_derived(roots, tagged, tags)


def _retag_derived(roots: Iterable[Path], tagged: set[str], tags: Tags) -> Iterator[Path]:
    """Pass the tags on to the recordings beside these that were made from them."""
    derived = []
    for file in sorted((f for root in roots for f in root.glob(f"[!.]*/{DESCRIPTION}")), key=str):
        with suppress(PlayshardError):
            folder = RecordingFolder.open(file.parent)
            if tagged.intersection(folder.recording.joined) and folder.recording.id not in tagged:
                derived.append(folder)
    # Single views first: a synced recording may be made from one of those.
    for folder in sorted(derived, key=lambda folder: len(folder.recording.views)):
        recording = folder.recording
        for player, part in enumerate(recording.joined[: len(recording.players)]):
            if part in tagged:
                recording = tags.apply(recording, player)
        tagged.add(recording.id)
        yield folder.update(recording).path


def share_video(source: Path, target: Path) -> None:
    """Give one recording another's video. Stored videos never change, so a hard link will do."""
    if not is_remote(source):
        with suppress(OSError):
            return target.hardlink_to(source)
    return copy_file(source, target)
