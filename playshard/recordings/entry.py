"""What planning needs of a recording's description, small enough to hold for half a million."""

import hashlib
import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.recording import DelaySource, Player, Recording

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class Form:
    """What many recordings have in common."""

    views: int
    players: int
    rates: frozenset[float]
    sizes: frozenset[Size]
    channels: tuple[Channel, ...]
    state: tuple[str, ...]
    people: bool
    private_state: tuple[str, ...]
    captured_rates: frozenset[float]
    rig: tuple[str, str]  # the way in, and the machine
    examined: bool  # for its game's rate and its delays


@dataclass(frozen=True, slots=True)
class Entry:
    root: Path
    name: str
    id: str
    digest: str  # of the whole description
    frames: int  # of the first view; 0 if any view has none
    game: str | None
    map: str | None
    players: tuple[Player, ...]
    joined: tuple[str, ...]
    form: Form
    # The description, where it has changed and its folder cannot be written.
    unsaved: Recording | None = None

    @classmethod
    def read(cls, path: Path) -> "Entry":
        return cls._of(path, RecordingFolder.open(path).recording)

    def updated(self, recording: Recording) -> "Entry":
        """With a changed description, which is stored if it can be."""
        try:
            RecordingFolder.open(self.path).update(recording)
        except OSError:
            return replace(self._of(self.path, recording), unsaved=recording)
        return self._of(self.path, recording)

    @classmethod
    def _of(cls, path: Path, recording: Recording) -> "Entry":
        views = recording.views
        examined = all(view.drawn_fps for view in views) and not any(
            recording.delay_source(index) is DelaySource.UNKNOWN and not player.delay_source
            for index, player in enumerate(recording.players)
        )
        form = Form(
            len(views),
            len(recording.players),
            frozenset(view.rate for view in views),
            frozenset(view.size for view in views),
            recording.channels,
            tuple(name for name in recording.state if name not in recording.private_state),
            recording.people,
            recording.private_state,
            frozenset(view.fps for view in views),
            (recording.source, recording.rig),
            examined or not recording.people,
        )
        # Without defaults, so that a field added in a later release changes no digest.
        text = recording.model_dump_json(exclude_defaults=True)
        return cls(
            _shared(path.parent),
            path.name,
            recording.id,
            hashlib.sha256(text.encode()).hexdigest()[:24],
            views[0].frames if all(view.frames for view in views) else 0,
            recording.game and sys.intern(recording.game),
            recording.map and sys.intern(recording.map),
            _shared(recording.players),
            recording.joined,
            _shared(form),
        )

    @property
    def path(self) -> Path:
        return self.root / self.name

    subject = path

    def open(self) -> RecordingFolder:
        if self.unsaved:
            return RecordingFolder(self.path, self.unsaved)
        return RecordingFolder.open(self.path)


@lru_cache(4096)
def _shared(value: Shared) -> Shared:
    """An equal object that was seen before, so that memory holds only one."""
    return value
