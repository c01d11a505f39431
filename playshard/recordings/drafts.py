"""Writing a recording in a hidden draft folder, which gets its name only when it is whole.

If the system refuses to rename a whole one, it stays hidden, and a note in `UNNAMED` has the next
command finish it.
"""

import logging
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from playshard.errors import PlayshardError, UsageError
from playshard.files import (
    DRAFT_PREFIX,
    RenameRefusedError,
    copy_file,
    make_folder,
    names_in,
    remove_folder,
    rename,
    sync,
    write_atomically,
)
from playshard.folders import DESCRIPTION, Holds, holds, in_dataset
from playshard.locations import is_remote
from playshard.recordings.folder import RecordingFolder, folder_name, frames_path, log_path
from playshard.recordings.tables import write_frames, write_log
from playshard.schemas.recording import Recording
from playshard.schemas.tables import Frames, Log

logger = logging.getLogger(__name__)

# Beside the recordings. Each note has a recording's final name, and holds where it lies meanwhile.
UNNAMED = ".unnamed"
LOCK = ".lock"


class UnnamedError(PlayshardError):
    """The error that a finished recording could not be renamed. It is kept for a later run."""


@dataclass(frozen=True)
class Draft:
    """A hidden, locked folder for a new recording. Put its videos into `path`, then `commit`."""

    path: Path
    final: Path
    lock: BaseFileLock

    def publish(self) -> Path:
        """Unlock the draft, move it to its final place, and return that path."""
        self.lock.release()
        with suppress(PermissionError):
            Path(self.lock.lock_file).unlink(missing_ok=True)
        try:
            publish(self.path, self.final)
        except UnnamedError:
            self.lock.acquire()  # A live recording goes on, and must not be moved meanwhile.
            raise
        return self.final

    def commit(
        self, recording: Recording, frames: Sequence[Frames], logs: Sequence[Log | Iterable[Log]]
    ) -> RecordingFolder:
        """Write the recording's tables and description into the draft, and publish it.

        `frames` has one table for each view, and `logs` one for each player, whole or in pieces.
        """
        for index, (view, table) in enumerate(zip(recording.views, frames, strict=True)):
            sync(self.path / view.video)
            write_frames(frames_path(self.path, index), table)
        for index, (_, log) in enumerate(zip(recording.players, logs, strict=True)):
            write_log(log_path(self.path, index), log)
        write_atomically(self.path / DESCRIPTION, recording.to_json())
        return RecordingFolder(self.publish(), recording)


def prepare_root(root: Path) -> None:
    """Make the folder for recordings, and finish the renames that an earlier run was refused."""
    _make_root(root)
    for final, folder in _unnamed(root).items():
        draft = root / folder.relative_to(root).parts[0]
        lock = FileLock(draft / LOCK, thread_local=False)
        try:
            if final.exists() or not (folder / DESCRIPTION).exists():
                _remove_note(final)
                continue
            lock.acquire(blocking=False)
            Draft(folder, final, lock).publish()
            remove_folder(draft)
            logger.info(f"Finished {final}, which an earlier run could not rename.")
        except UnnamedError as error:
            logger.warning(f"{error}")
        except (Timeout, FileNotFoundError):
            pass  # Another command is at work on it.
        finally:
            lock.release()


def _make_root(root: Path) -> None:
    """Make the folder for recordings, unless it is a file, a recording or in a dataset."""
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
    """Yield a draft for a recording in `root`, and remove it afterwards unless it was committed.

    It replaces the draft that a killed run left.
    """
    _make_root(root)
    path = root / f"{DRAFT_PREFIX}{recording_id}"
    if is_remote(root):
        path = (
            Path(tempfile.gettempdir())
            / f".playshard-{recording_id}-{zlib.crc32(str(root).encode())}"
        )
    path.mkdir(exist_ok=True)
    lock = FileLock(path / LOCK, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        cause = "another playshard command is making this recording"
        raise PlayshardError(root / name, cause, "Wait until that one has ended.") from None
    try:
        for final in _unnamed_in(path):
            _remove_note(final)
        for left in (left for left in path.iterdir() if left.name != LOCK):
            shutil.rmtree(left) if left.is_dir() else left.unlink()
        yield Draft(path, root / folder_name(name, recording_id), lock)
    finally:
        lock.release()
        if not _unnamed_in(path):
            shutil.rmtree(path, ignore_errors=True)


def publish(folder: Path, final: Path) -> None:
    """Move a whole recording from a disk to its place. In a bucket, its description goes last."""
    if is_remote(final):
        files = (path for path in folder.rglob("*") if path.is_file())
        for file in sorted(files, key=lambda file: file.name == DESCRIPTION):
            copy_file(file, final / file.relative_to(folder).as_posix())
        shutil.rmtree(folder)
        return
    try:
        rename(folder, final)
    except RenameRefusedError:
        note = final.parent / UNNAMED / final.name
        make_folder(note.parent)
        note.write_text(folder.absolute().relative_to(final.absolute().parent).as_posix(), "utf-8")
        sync(note)
        cause = "this recording is kept, but renaming it is refused, perhaps by a virus scanner"
        remedy = "The next record, generate, extract or import into the same folder finishes it."
        raise UnnamedError(folder, cause, remedy) from None
    sync(final.parent)
    _remove_note(final)


def _unnamed(root: Path) -> dict[Path, Path]:
    """Return the recordings whose rename was refused, as {final path: present path}."""
    found = {}
    for name in () if is_remote(root) else sorted(names_in(root / UNNAMED)):
        with suppress(FileNotFoundError):  # Another command has just finished it.
            place = (root / UNNAMED / name).read_text("utf-8", "replace")
            if place.startswith(DRAFT_PREFIX) and ".." not in Path(place).parts:
                found[root / name] = root / place
    return found


def _unnamed_in(draft: Path) -> list[Path]:
    """Return the final paths of the recordings that wait in this draft to be renamed."""
    return [final for final, at in _unnamed(draft.parent).items() if at.is_relative_to(draft)]


def _remove_note(final: Path) -> None:
    """Delete the note that a recording waits to be renamed, if there is one."""
    with suppress(OSError):  # Mostly there is none. Only an empty folder can go.
        (final.parent / UNNAMED / final.name).unlink()
        (final.parent / UNNAMED).rmdir()


def discard(folder: Path) -> None:
    """Delete a recording, in such a way that an interruption leaves no half of it visible."""
    if is_remote(folder):
        (folder / DESCRIPTION).unlink()
    else:
        remove_folder(hidden := folder.with_name(f".{folder.name}"))
        rename(folder, hidden)
        folder = hidden
    remove_folder(folder)


def share_video(source: Path, target: Path) -> None:
    """Hard-link one recording's video into another, or else copy it.

    A link is safe, since stored videos never change.
    """
    if not is_remote(source):
        with suppress(OSError):
            return target.hardlink_to(source)
    return copy_file(source, target)
