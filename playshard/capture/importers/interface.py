"""The `Importer` base class, with the types that an importer is given and returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from playshard.arrays import Times
from playshard.capture.importers.pieces import Pieces
from playshard.logs.action_log import ActionLog
from playshard.logs.options import LogOptions
from playshard.schemas.recording import Tags, View
from playshard.schemas.tables import Frames
from playshard.schemas.time import Nanos


@dataclass(frozen=True)
class VideoInfo:
    """What is known of a video after it has been read to its end."""

    view: View  # its size and rate
    times: Times  # of its frames, in nanoseconds from the first
    start: Nanos  # the first frame's time on the file's own clock
    damage: str | None
    cuts: tuple[Nanos, ...] = ()  # where another piece of a stream begins
    path: Path = Path()  # as the user gave it


@dataclass(frozen=True)
class Imported:
    """What an importer read from one log."""

    actions: ActionLog
    game: str | None = None
    # Only where the log knows better than the video when each frame was on screen.
    frames: Frames | None = None
    view: View | None = None


@dataclass(frozen=True)
class FolderContents:
    """The number of videos and the subfolders in the folder that holds a video."""

    videos: int
    folders: tuple[Path, ...]


class Importer(ABC):
    """A reader for one kind of log.

    Finding files, copying the video, ids and tags are done for it.
    """

    # The endings, in lower case, of logs that lie beside a video of the same name.
    suffixes: tuple[str, ...] = ()
    # For a recorder that makes a folder for each session: its video, its log, then other files.
    folder_files: tuple[str, ...] = ()
    # The options that `read` heeds, by their names in `import_recordings`. Any other is refused.
    honours: tuple[str, ...] = (
        *("channels", "state", "keys", "rename", "scale", "offset", "time_unit", "shown"),
    )
    # What its recordings' folders are called, where the files' own names are personal.
    recording_name: str | None = None

    def recognizes(self, log: Path) -> bool:
        """Return whether this importer can read the log."""
        return log.suffix.lower() in self.suffixes

    def log_of(self, video: Path, beside: FolderContents) -> Path | None:
        """Return the file or folder with a video's actions, or None if this importer knows of none.

        It is asked only if no log of the video's own name lies beside it.
        """
        return None

    def is_frame_exact(self, options: LogOptions) -> bool:
        """Return whether an action shows in the very next frame, so no delay is measured."""
        return False

    @abstractmethod
    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        """Read a log, and return its actions on the clock of the video's frames.

        Keep only the keys that were asked for, and nothing that names a person or a machine.
        """


@dataclass(frozen=True)
class InputFiles:
    """One thing to import: a video, its log with the importer for it, and its tags."""

    video: Path
    log: tuple[Importer, Path] | None = None
    # The folder that stands for the files, where the video has the same name as all others.
    folder: Path | None = None
    tags: Tags | None = None
    # Where the footage is no single file. `video` then stands for it in messages and tags.
    pieces: Pieces | None = None

    @property
    def name(self) -> str:
        """The name for the recording's folder."""
        if self.log and self.log[0].recording_name:
            return self.log[0].recording_name
        return self.folder.absolute().name if self.folder else self.video.stem
