"""Import a video with a CSV, Parquet or JSON Lines log.

The importers of published datasets build on the base class and the metadata reader here.
"""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from playshard.capture.importers.interface import Imported, Importer, VideoInfo
from playshard.errors import PlayshardError, reading
from playshard.logs.action_log import action_log_of
from playshard.logs.layouts import LogLayout, shipped_layouts
from playshard.logs.options import LogOptions
from playshard.logs.table import read_table
from playshard.logs.table_files import TABLE_SUFFIXES, peek
from playshard.schemas.stored import field_errors
from playshard.settings import MAX_SETTINGS_BYTES

TABLE_OPTIONS = (*Importer.honours, "layout", "clock", "rate", "changes", "positions", "paused")


class TableImporter(Importer):
    """The importer for any table. It comes last, and takes every log that no other recognizes."""

    suffixes, honours = TABLE_SUFFIXES, TABLE_OPTIONS

    def recognizes(self, log: Path) -> bool:
        """Accept every log. One with an unknown suffix is tried as CSV."""
        return True

    def is_frame_exact(self, options: LogOptions) -> bool:
        return bool(options.layout and options.layout.exact)

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        table = read_table(log, options)
        return Imported(action_log_of(table, video.times, video.view.size), table.layout.game)


class DatasetImporter(Importer):
    """The base of importers for published datasets whose tables a shipped layout describes."""

    layout_name: str

    def recognizes(self, log: Path) -> bool:
        try:
            return super().recognizes(log) and shipped_layouts()[self.layout_name].fits(peek(log))
        except PlayshardError:
            return False  # Reading it as any other table names the fault.

    def layout(self, options: LogOptions) -> LogLayout:
        return options.layout or shipped_layouts()[self.layout_name]

    def is_frame_exact(self, options: LogOptions) -> bool:
        return self.layout(options).exact


class Metadata(BaseModel):
    """The base of models for another program's JSON file.

    Fields that are not listed are ignored.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


Facts = TypeVar("Facts", bound=Metadata)


def read_metadata(kind: type[Facts], path: Path) -> Facts:
    """Read a small JSON file into the model `kind`, and raise an error that names faulty fields."""
    with reading(path), path.open("rb") as file:
        return parse_metadata(kind, file.read(MAX_SETTINGS_BYTES), path)


def parse_metadata(kind: type[Facts], data: bytes, path: Path) -> Facts:
    """Parse JSON from the file at `path` into the model `kind`."""
    try:
        return kind.model_validate_json(data.decode("utf-8-sig", "replace"))
    except ValidationError as error:
        raise PlayshardError(path, field_errors(error), "Download the file again.") from None


def on_video_clock(options: LogOptions, column: str) -> LogOptions:
    """Return options that time the rows by `column`, which holds seconds into the video."""
    return replace(options, clock=column, time_unit="s", rate=None, offset=options.offset or 0)
