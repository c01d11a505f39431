"""A video with a CSV, Parquet or JSON Lines log."""

from pathlib import Path

from playshard.capture.importers.interface import Imported, VideoInfo
from playshard.logs.action_log import read_action_log
from playshard.logs.options import LogOptions
from playshard.schemas.tables import Frames


def read(path: Path, footage: VideoInfo, options: LogOptions) -> Imported:
    actions = read_action_log(path, footage.times, options)
    return Imported(footage.view, Frames.unbroken(footage.times), actions)
