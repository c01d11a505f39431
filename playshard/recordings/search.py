"""Finding recordings on a disk or in a bucket, below a folder or by their id."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from playshard.errors import MissingPathError, UsageError
from playshard.files import names_in
from playshard.folders import DESCRIPTION
from playshard.locations import is_remote
from playshard.recordings.folder import ID_DIGITS, RecordingFolder


def folders_by_id(root: Path) -> dict[str, list[Path]]:
    """Return the folders in `root` that are named as recordings, by the digits of their id."""
    found = defaultdict(list)
    for name in sorted(names_in(root)):
        if not name.startswith(".") and name[-ID_DIGITS - 1 : -ID_DIGITS] == "-":
            found[name[-ID_DIGITS:]].append(root / name)
    return dict(found)


def first_recording(paths: Iterable[Path]) -> RecordingFolder | None:
    """Open the first of these folders that is a recording, or return None."""
    return next((RecordingFolder.open(p) for p in paths if (p / DESCRIPTION).exists()), None)


def find_by_id(root: Path, recording_id: str) -> RecordingFolder | None:
    """Open the recording in `root` with this id, whatever its name, or return None."""
    return first_recording(folders_by_id(root).get(recording_id[:ID_DIGITS], ()))


def find_recordings(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield every recording that is one of the given folders or lies anywhere below one.

    A folder that holds none is an error.
    """
    for path in paths:
        found = _in_bucket(path) if is_remote(path) else _below(path, set())
        if (first := next(found, None)) is None:
            if not path.exists():
                raise MissingPathError(path)
            remedy = "Give the folder that -o named in record, generate, extract or import."
            raise UsageError(path, "holds no recording", remedy)
        yield first
        yield from found


def _in_bucket(prefix: Path) -> Iterator[Path]:
    """Yield the recordings below a prefix from one listing, since each request takes time."""
    return (file.parent for file in sorted(prefix.glob(f"**/{DESCRIPTION}"), key=str))


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield the recordings at or below a local folder, skipping hidden folders."""
    try:
        is_recording = (folder / DESCRIPTION).is_file()
        names = [] if is_recording or not folder.is_dir() else sorted(os.listdir(folder))  # noqa: PTH208
    except OSError:
        is_recording = True  # It may be one. Opening it says what is wrong, and costs no other.
    if is_recording:
        yield folder
    elif names and (real := folder.resolve()) not in seen:
        seen.add(real)  # Links to other disks are followed, but not in circles.
        for name in names:
            if not name.startswith("."):
                yield from _below(folder / name, seen)
