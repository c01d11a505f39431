"""The files of a recording's `scans` folder, which hold its analysis tables.

They are a cache. One that is missing or damaged is made again, and where the recording cannot be
written they go to the user's cache folder.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from platformdirs import user_cache_path

from playshard.analysis.meter import VIDEO_TIME, Meter
from playshard.errors import PlayshardError
from playshard.files import DRAFT_PREFIX, make_folder, names_in
from playshard.recordings.tables import open_table, write_table
from playshard.schemas.recording import seat
from playshard.schemas.time import Nanos

SCANS = "scans"
# The key of a part's metadata under which each meter's stamp is stored.
STAMPS = b"playshard.meters"
MICROSECOND: Nanos = 1000


@dataclass(frozen=True)
class Scans:
    """The `scans` folder of the recording at `recording`."""

    recording: Path

    def names(self) -> set[str]:
        found = set[str]()
        for folder in self._folders():
            with suppress(OSError):
                found |= names_in(folder)
        return found

    def read(self, name: str, columns: Sequence[str] | None = None) -> pa.Table | None:
        """Return those of the columns that the file has, or None if it is missing or damaged."""
        for folder in reversed(self._folders()):
            with suppress(PlayshardError), open_table(folder / name) as file:
                return file.read(columns, use_threads=False)
        return None

    def write(self, name: str, table: pa.Table) -> None:
        own, spare = self._folders()
        try:
            make_folder(own)
            write_table(own / name, table)
        except OSError:
            if self.recording.name.startswith(DRAFT_PREFIX):
                raise  # A recording that is still being made has no name to go by.
            make_folder(spare)
            write_table(spare / name, table)
        else:
            with suppress(OSError):
                (spare / name).unlink()

    def remove(self, name: str) -> None:
        for folder in self._folders():
            with suppress(OSError):
                (folder / name).unlink()

    def _folders(self) -> tuple[Path, Path]:
        """Return the recording's own folder, and the one for when that is full or read-only."""
        spare = user_cache_path("playshard", appauthor=False) / self.recording.name
        return self.recording / SCANS, spare


@dataclass(frozen=True, order=True)
class PartName:
    """Names the file that has a view's rows from one time of its video to another."""

    view: int
    first: int  # in microseconds
    last: int

    @classmethod
    def of(cls, view: int, first: Nanos, last: Nanos) -> "PartName":
        return cls(view, first // MICROSECOND, last // MICROSECOND)

    @classmethod
    def all_in(cls, scans: Scans, view: int) -> list["PartName"]:
        """Return the view's stored parts, in order of time."""
        pattern = re.compile(rf"{seat(view)}\.(\d+)-(\d+)\.parquet")
        matches = filter(None, map(pattern.fullmatch, scans.names()))
        return sorted(cls(view, int(match[1]), int(match[2])) for match in matches)

    def __str__(self) -> str:
        return f"{seat(self.view)}.{self.first}-{self.last}.parquet"


def stamps_of(table: pa.Table) -> dict[str, str]:
    """Return the stamp of each meter whose columns a stored part has, by the meter's name."""
    return dict(json.loads((table.schema.metadata or {}).get(STAMPS, b"{}")))


def with_stamps(table: pa.Table, stamps: Mapping[str, str]) -> pa.Table:
    return table.replace_schema_metadata({STAMPS: json.dumps(stamps, sort_keys=True)})


def columns_of(meters: Sequence[Meter]) -> list[str]:
    return [VIDEO_TIME, *(name for meter in meters for name in meter.columns)]


def copy_analysis(source: Path, target: Path, view: int) -> None:
    """Give a view of the recording at `target` the table of the first view at `source`."""
    for name in PartName.all_in(Scans(source), 0):
        if table := Scans(source).read(str(name)):
            Scans(target).write(str(PartName(view, name.first, name.last)), table)
