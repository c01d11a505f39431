"""Telling what a folder holds by its file names, so that nobody else's folder is written into."""

from enum import Enum, auto
from pathlib import Path

from playshard.errors import UsageError
from playshard.files import names_in
from playshard.locations import is_remote

DESCRIPTION = "recording.json"
IMPORT_ORIGIN = "import.json"
MANIFEST = "manifest.json"
INDEX = "index.parquet"
SOURCES = "recordings.parquet"
LINEAGE = "lineage.parquet"
FINGERPRINTS = "fingerprints.parquet"
# Hidden, and with no suffix that a trainer would take for data.
BUILD_WORK = ".playshard-work"
EXPORT_RECEIPT = ".playshard-export"
EXPORT_WORK = ".playshard-export-work"
DEMO_MARKER = ".playshard-demo"
# What a fresh disk or a file manager leaves in an empty folder.
CLUTTER = {"lost+found", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".gitattributes"}
USE_ANOTHER = "Give -o a new or empty folder."


class Holds(Enum):
    """The kinds of folder that playshard writes."""

    RECORDING = auto()
    DATASET = auto()
    EXPORT = auto()
    DEMO = auto()


# Each is a set of names that only playshard puts together. Many things have a manifest.json.
SIGNS = {
    Holds.RECORDING: [{DESCRIPTION}],
    Holds.DATASET: [{MANIFEST, INDEX}, {MANIFEST, SOURCES}, {BUILD_WORK}],
    Holds.EXPORT: [{EXPORT_RECEIPT}, {EXPORT_WORK}],
    Holds.DEMO: [{DEMO_MARKER}],
}


def holds(folder: Path, what: Holds) -> bool:
    """Return whether a folder holds this kind of thing, finished or not."""
    return any(all((folder / name).exists() for name in names) for names in SIGNS[what])


def in_dataset(path: Path) -> bool:
    """Return whether a path is a dataset's folder, or on a disk lies anywhere below one."""
    around = [] if is_remote(path) else path.resolve().parents
    return any(holds(folder, Holds.DATASET) for folder in (path, *around))


def require_ours(folder: Path, what: Holds) -> None:
    """Raise unless a folder is new, is empty, or already holds the kind of thing to be written."""
    if folder.is_file():
        raise UsageError(folder, "this is a file", USE_ANOTHER)
    if (names := names_in(folder) - CLUTTER) and not holds(folder, what):
        raise UsageError(folder, f"the folder holds something else ({min(names)})", USE_ANOTHER)
