"""Making a recording: its folder appears only when it is whole."""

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
from playshard.folders import DESCRIPTION, Holds, holds, in_dataset
from playshard.places import is_remote
from playshard.recordings.folder import RecordingFolder, folder_name, frames_path, log_path
from playshard.recordings.tables import write_frames, write_log
from playshard.schemas.recording import Recording
from playshard.schemas.tables import Frames, Log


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
        self, recording: Recording, frames: Sequence[Frames], logs: Sequence[Log | Iterable[Log]]
    ) -> RecordingFolder:
        """`frames` has one table per view and `logs` one per player, whole or in pieces."""
        for index, (view, table) in enumerate(zip(recording.views, frames, strict=True)):
            sync(self.path / view.video)
            write_frames(frames_path(self.path, index), table)
        for index, (_, log) in enumerate(zip(recording.players, logs, strict=True)):
            write_log(log_path(self.path, index), log)
        write_atomically(self.path / DESCRIPTION, recording.to_json())
        return RecordingFolder(self.publish(), recording)


def prepare_root(root: Path) -> None:
    """Make the folder that receives recordings."""
    remedy = "Give -o a new folder, or one that holds recordings."
    if root.is_file():
        raise UsageError(root, "this is a file", remedy)
    if in_dataset(root):
        raise UsageError(root, "this is in a dataset, and recordings are private", remedy)
    if holds(root, Holds.RECORDING):
        raise UsageError(root, "this is itself a recording", remedy)
    make_folder(root)


@contextmanager
def new_draft(root: Path, name: str, recording_id: str) -> Iterator[Draft]:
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


def share_video(source: Path, target: Path) -> None:
    """Give one recording another's video. Stored videos never change, so a hard link will do."""
    if not is_remote(source):
        with suppress(OSError):
            return target.hardlink_to(source)
    return copy_file(source, target)
