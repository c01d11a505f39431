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
from playshard.files import make_folder, names_in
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
    # Names its folder in the user's cache. A recording that is still being made has none.
    recording_id: str = ""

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
        own, *spares = self._folders()
        try:
            make_folder(own)
            write_table(own / name, table)
        except OSError:
            if not spares:
                raise
            make_folder(spares[0])
            write_table(spares[0] / name, table)
        else:
            for spare in spares:
                with suppress(OSError):
                    (spare / name).unlink()

    def remove(self, name: str) -> None:
        for folder in self._folders():
            with suppress(OSError):
                (folder / name).unlink()

    def _folders(self) -> list[Path]:
        """Return the recording's own folder, and the one for when that is full or read-only."""
        spare = user_cache_path("playshard", appauthor=False) / self.recording_id
        return [self.recording / SCANS, spare] if self.recording_id else [self.recording / SCANS]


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


def copy_analysis(source: Path, target: Path) -> None:
    """Give the recording at `target` the table of the same video's recording at `source`."""
    for name in map(str, PartName.all_in(Scans(source), 0)):
        if table := Scans(source).read(name):
            Scans(target).write(name, table)
