"""A video with a CSV, Parquet or JSON Lines log."""

from pathlib import Path

from playshard.capture.importers.interface import Imported, Importer, VideoInfo
from playshard.logs.action_log import read_action_log
from playshard.logs.options import LogOptions
from playshard.logs.sheet import TABLE_SUFFIXES


class TableImporter(Importer):
    suffixes = TABLE_SUFFIXES

    def recognizes(self, log: Path) -> bool:
        """A log of any other name is tried as CSV."""
        return True

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        return Imported(read_action_log(log, video.times, options))
