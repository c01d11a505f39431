"""What an importer is given and what it yields."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from playshard.arrays import Times
from playshard.logs.action_log import ActionLog
from playshard.logs.options import LogOptions
from playshard.schemas.recording import Tags, View
from playshard.schemas.tables import Frames
from playshard.schemas.time import Nanos


@dataclass(frozen=True)
class VideoInfo:
    """A video, read to its end."""

    view: View
    times: Times  # of its frames, from the first
    start: Nanos  # the first frame's time on the file's own clock
    damage: str | None


@dataclass(frozen=True)
class Imported:
    view: View
    frames: Frames
    actions: ActionLog
    game: str | None = None


Importer: TypeAlias = Callable[[Path, VideoInfo, LogOptions], Imported]


@dataclass(frozen=True)
class InputFiles:
    video: Path
    log: tuple[Importer, Path] | None = None
    # The folder that stands for the source, where its video has the same name as all others.
    folder: Path | None = None
    tags: Tags | None = None

    @property
    def name(self) -> str:
        return self.folder.absolute().name if self.folder else self.video.stem
