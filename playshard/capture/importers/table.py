"""A video with a CSV, Parquet or JSON Lines log."""

from dataclasses import replace
from pathlib import Path

from playshard.capture.importers.interface import Imported, Importer, VideoInfo
from playshard.errors import PlayshardError
from playshard.logs.action_log import action_log_of
from playshard.logs.layouts import Layout, shipped_layouts
from playshard.logs.options import LogOptions
from playshard.logs.sheet import TABLE_SUFFIXES, peek
from playshard.logs.table import read_table

TABLE_OPTIONS = (*Importer.honours, "layout", "clock", "rate", "changes", "positions")


class TableImporter(Importer):
    suffixes, honours = TABLE_SUFFIXES, TABLE_OPTIONS

    def recognizes(self, log: Path) -> bool:
        """A log of any other name is tried as CSV."""
        return True

    def is_frame_exact(self, options: LogOptions) -> bool:
        return bool(options.layout and options.layout.exact)

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        table = read_table(log, options)
        return Imported(action_log_of(table, video.times), table.layout.game)


class DatasetImporter(Importer):
    """Of a published dataset, whose tables a shipped layout describes."""

    layout_name: str

    def recognizes(self, log: Path) -> bool:
        try:
            return super().recognizes(log) and shipped_layouts()[self.layout_name].fits(peek(log))
        except PlayshardError:
            return False  # Reading it as any other table names the fault.

    def layout(self, options: LogOptions) -> Layout:
        return options.layout or shipped_layouts()[self.layout_name]

    def is_frame_exact(self, options: LogOptions) -> bool:
        return self.layout(options).exact


def on_video_clock(options: LogOptions, column: str) -> LogOptions:
    """For rows to which an importer has given their seconds in the video, in this column."""
    return replace(options, clock=column, time_unit="s", rate=None, offset=options.offset or 0)
