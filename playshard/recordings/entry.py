"""What planning needs of a recording's description, small enough to hold for half a million."""

import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Box, Size
from playshard.schemas.recording import (
    DELAY_METHOD,
    DelaySource,
    Part,
    Player,
    Recording,
    View,
    recording_id,
)
from playshard.schemas.time import Nanos

Shared = TypeVar("Shared")


class ViewArea(NamedTuple):
    """A view's size, and where in it the game is."""

    size: Size
    game: Box
    doubtful: bool  # as in `GameArea`

    @classmethod
    def of(cls, view: View) -> "ViewArea":
        if area := view.current_area:
            return cls(view.size, area.box, area.doubtful)
        return cls(view.size, Box(0, 0, *view.size), False)


class PlayerFacts(NamedTuple):
    """The fields of `Player` that planning needs, in a fraction of its memory."""

    name: str | None
    delay: Nanos
    delay_source: DelaySource | None
    can_lag: bool

    @classmethod
    def of(cls, player: Player) -> "PlayerFacts":
        return cls(player.name, player.delay, player.delay_source, player.can_lag)


@dataclass(frozen=True)
class Form:
    """The properties that many recordings share, so that one object can serve them all."""

    views: int
    players: int
    rates: frozenset[float]
    areas: frozenset[ViewArea]
    channels: tuple[Channel, ...]
    state: tuple[str, ...]
    people: bool
    may_show_people: bool
    private_state: tuple[str, ...]
    captured_rates: frozenset[float]
    read_off_hud: bool
    model_labelled: bool
    examined: bool  # for its game's rate and area, its delays and its pointers

    @property
    def sizes(self) -> frozenset[Size]:
        return frozenset(area.size for area in self.areas)


@dataclass(frozen=True, slots=True)
class Entry:
    """A summary of one recording's description."""

    root: Path
    name: str
    id: str
    digest: str  # of the whole description and the tables
    tables: str  # of those alone
    labels: str  # of all that a synced recording takes from it
    frames: int  # of the first view; 0 if any view has none
    game: str | None
    map: str | None
    players: tuple[PlayerFacts, ...]
    footage: tuple[str, ...]  # of each view
    starts: tuple[Nanos, ...]
    parts: tuple[Part, ...]
    replaces: tuple[str, ...]
    generation: int
    form: Form
    # The description, where it has changed and its folder cannot be written.
    unsaved: Recording | None = None

    @classmethod
    def read(cls, path: Path) -> "Entry":
        folder = RecordingFolder.open(path)
        return cls._of(path, folder.recording, folder.tables_digest())

    def updated(self, before: Recording, after: Recording) -> "Entry | None":
        """Return the entry for a changed description, and store that if the folder allows it.

        Returns None and stores nothing if another command has changed it since it was `before`.
        """
        try:
            stored = RecordingFolder(self.path, before).change(
                lambda now: after if now == before else now
            )
        except OSError:
            return replace(self._of(self.path, after, self.tables), unsaved=after)
        return self._of(self.path, after, self.tables) if stored.recording == after else None

    @classmethod
    def _of(cls, path: Path, recording: Recording, tables: str) -> "Entry":
        views = recording.views
        unmeasured = (needs_measuring(recording, i, tables) for i in range(len(recording.players)))
        examined = all(view.drawn_fps and view.current_area for view in views) and not any(
            unmeasured
        )
        unseen_pointers = map(recording.needs_look_at_pointer, range(len(recording.players)))
        form = Form(
            len(views),
            len(recording.players),
            frozenset(view.rate for view in views),
            frozenset(map(ViewArea.of, views)),
            recording.channels,
            recording.public_state,
            recording.people,
            recording.may_show_people,
            recording.private_state,
            frozenset(view.fps for view in views),
            recording.is_read_off_hud(0),
            any(player.labeller for player in recording.players),
            (examined or not recording.people) and not any(unseen_pointers),
        )
        # Without defaults, so that a field added in a later release changes no digest.
        text = recording.model_dump_json(exclude_defaults=True)
        return cls(
            shared(path.parent),
            path.name,
            recording.id,
            recording_id(text, tables)[:24],
            tables,
            labels_digest(recording, tables),
            views[0].frames if all(view.frames for view in views) else 0,
            recording.game and sys.intern(recording.game),
            recording.map and sys.intern(recording.map),
            shared(tuple(map(PlayerFacts.of, recording.players))),
            tuple(map(recording.footage, range(len(views)))),
            shared(tuple(view.start for view in views)),
            recording.parts,
            recording.replaces,
            recording.generation,
            shared(form),
        )

    @property
    def claim(self) -> tuple[int, int, int, str]:
        """A key that ranks folders which hold the same recording. The highest is the one used."""
        named = sum(bool(player.name) for player in self.players)
        given = sum(player.delay_source is DelaySource.GIVEN for player in self.players)
        return self.generation, named, bool(self.game) + bool(self.map) + given, self.digest

    @property
    def path(self) -> Path:
        return self.root / self.name

    subject = path

    def open(self) -> RecordingFolder:
        if self.unsaved:
            return RecordingFolder(self.path, self.unsaved, self.tables)
        return replace(RecordingFolder.open(self.path), known_tables=self.tables)


def labels_digest(recording: Recording, tables: str) -> str:
    view, player = recording.views[0], recording.players[0]
    tags = recording.game, recording.map, player.name, player.delay, recording.delay_source(0)
    further = *recording.state, *view.keep, *(["no people"] if view.no_people else [])
    return recording_id(recording.id, tables, view.hud and view.hud.origin, *tags, *further)[:16]


def needs_measuring(recording: Recording, player: int, tables: str) -> bool:
    """Tell whether a player's delay was never sought, or only on other tables or by other means."""
    own = recording.players[player]
    if not (recording.channels and own.can_lag):
        return False
    if recording.delay_source(player) in (DelaySource.EXACT, DelaySource.GIVEN):
        return False
    return own.measured_on not in (DELAY_METHOD, tables + DELAY_METHOD)


@lru_cache(4096)
def shared(value: Shared) -> Shared:
    """Return an equal object that was seen before, if any, so that memory holds only one."""
    return value
