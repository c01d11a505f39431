"""The description of a recording: one stretch of play, whichever way it came in."""

import hashlib
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, ValidationError, model_validator

from playshard.errors import UsageError
from playshard.schemas.channels import Channel, Name, has_pointer
from playshard.schemas.geometry import MAX_SIDE, Box, Size
from playshard.schemas.kinds import Kind
from playshard.schemas.pointer import Cursor
from playshard.schemas.profile import Hud
from playshard.schemas.state import IS_LAST, StateKind
from playshard.schemas.stored import Model, Stored, field_errors
from playshard.schemas.time import NEVER, Nanos

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
# Beyond these limits, the arithmetic of times would overflow or divide by zero.
Rate = Annotated[float, Field(ge=0.001, le=1_000_000)]
Time = Annotated[Nanos, Field(ge=-NEVER, le=NEVER)]
# From one time on a video's clock up to, but not including, another.
Stretches = tuple[tuple[Time, Time], ...]
WayIn = Literal["record", "generate", "extract", "import", "sync"]


class Timing(StrEnum):
    """What the time of a log's row means."""

    INPUT = "input"  # the control changed at this time, and holds until the next row
    SHOWN = "shown"  # the frame at this time shows the control, so it held during the step before


class LabelSource(StrEnum):
    """Where actions come from, from the best way to the worst."""

    LOGGED = "logged"  # true inputs: a device's, an engine's or an imported log's
    HUD = "hud"
    MODEL = "model"  # a labeller's estimate


class DelaySource(StrEnum):
    """How a player's delay is known, from the best way to the worst."""

    EXACT = "exact"  # there is none: the labels are an engine's, or were read off the frames
    GIVEN = "given"
    MEASURED = "measured"
    SHARED = "shared"  # An earlier release took it from other recordings. It is measured again.
    UNKNOWN = "unknown"


# Counts up whenever another version would find another area, so that it is sought again.
AREA_METHOD = 1
# Changes whenever another version would find other delays, so that they are sought again.
DELAY_METHOD = "/2"


class GameArea(Model):
    """The part of a view's picture that is the game."""

    box: Box
    # All around it is black, and may be the game's own letterbox or border.
    doubtful: bool = False
    basis: str  # a digest of what it was found from


class View(Model):
    """One picture of the play. The first is `p1`."""

    # A bare file name, so that a description cannot point outside its folder.
    video: Annotated[str, StringConstraints(pattern=r"^p\d+\.\w{1,8}$")]
    width: int = Field(gt=0, le=MAX_SIDE)
    height: int = Field(gt=0, le=MAX_SIDE)
    frames: int = Field(ge=0)
    fps: Rate
    # Frames were stored only when the picture changed: a gap is a still picture, not a loss.
    held: bool = False
    hud: Hud | None = None
    # The game's own rate: `fps`, or less where each picture was captured twice or more.
    # None until a build has looked.
    drawn_fps: Rate | None = None
    # The same in every recording of this video. Empty where the recording's own id serves.
    footage: str = ""
    start: Time = 0  # of the first frame in the video, where the view is only a part of that
    area: GameArea | None = None  # None until a build has looked
    # The user has said that these frames are play, whatever the filters make of them.
    keep: Stretches = Field((), exclude_if=lambda stretches: not stretches)
    # The user has said that no name or face is on screen, so nothing is painted.
    no_people: bool = Field(False, exclude_if=lambda no_people: not no_people)
    # What was drawn over the game to show the actions. A model could read them there.
    overlays: tuple[Box, ...] = Field((), exclude_if=lambda boxes: not boxes)

    @property
    def area_basis(self) -> str:
        hud = self.hud and (self.hud.origin, self.hud.placement.model_dump_json())
        return recording_id(AREA_METHOD, self.start, self.frames, hud)[:16]

    @property
    def current_area(self) -> GameArea | None:
        return self.area if self.area and self.area.basis == self.area_basis else None

    @property
    def rate(self) -> float:
        return self.drawn_fps or self.fps

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

    def game_of_shape(self, size: Size) -> Box | None:
        """Return the game's area or else the whole picture, if it has the shape of this size."""
        boxes = [*([area.box] if (area := self.current_area) else []), Box(0, 0, *self.size)]
        return next((box for box in boxes if box.size.has_shape_of(size)), None)


class Player(Model):
    """One log of actions. Player n watches view n, or the last view on a shared screen."""

    name: Label | None = None
    timing: Timing = Timing.INPUT
    # From a logged input to the screen. Alignment adds it to the times of the player's channels.
    delay: Time = 0
    # None until somebody has tried to measure it. A delay other than 0 then counts as given.
    delay_source: DelaySource | None = None
    # The digest of the tables on which it was sought, and then `DELAY_METHOD`. A synced recording
    # that has it from a part has only the latter.
    measured_on: str = ""
    # The digest of the model that estimated the actions, where no log or HUD gave them.
    labeller: str = Field("", exclude_if=lambda digest: not digest)
    # The pointer's cursors that the video itself shows. None until somebody has looked.
    cursors_in_video: tuple[Cursor, ...] | None = Field(None, exclude_if=lambda some: some is None)

    @property
    def can_lag(self) -> bool:
        """Whether the actions can have a delay, which those taken from the frames cannot."""
        return self.timing is Timing.INPUT and not self.labeller


class Part(Model):
    """A recording that a synced one was made from, as it was then."""

    id: str
    generation: int = 0
    labels: str = ""  # a digest of all that was taken from it
    game: Label | None = None
    map: Label | None = None
    player: Player = Player()
    keep: Stretches = Field((), exclude_if=lambda stretches: not stretches)
    no_people: bool = Field(False, exclude_if=lambda no_people: not no_people)


class Recording(Stored):
    NOUN: ClassVar[str] = "recording"

    format: int = 3
    id: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
    source: WayIn
    game: Label | None = None
    map: Label | None = None
    # The map was recognized from the picture, so it teaches nothing and may be recognized anew.
    map_guessed: bool = False
    # False only where an engine drew every pixel, so that no name can be on screen.
    people: bool = True
    channels: tuple[Channel, ...] = ()
    state: tuple[Name, ...] = ()
    # A state value that is not listed here is a level.
    state_kinds: dict[Name, StateKind] = Field({}, exclude_if=lambda kinds: not kinds)
    # State values that nobody asked to store. A build takes them only where its recipe names them.
    private_state: tuple[Name, ...] = ()
    views: tuple[View, ...] = Field(min_length=1)
    players: tuple[Player, ...] = Field(min_length=1)
    # Of a synced recording: one for each view.
    parts: tuple[Part, ...] = ()
    # The ids of the recordings whose place this one takes.
    replaces: tuple[str, ...] = ()
    # Of two recordings of one video, the one whose labels came later has the higher.
    generation: int = 0
    # Differs between two makings under one id, where nothing else in the description would.
    revision: str = ""
    # A digest of the machine, which recordings of playshard 0.2 hold. Nothing uses it.
    rig: str = ""

    @model_validator(mode="before")
    @classmethod
    def _without_joined(cls, fields: Any) -> Any:
        """Split format 1's list `joined` into the parts and the recordings that are replaced."""
        if not (isinstance(fields, dict) and isinstance(joined := fields.get("joined"), list)):
            return fields
        views = fields.get("views")
        count = len(views) if isinstance(views, list) and len(views) > 1 else 0
        rest = {name: value for name, value in fields.items() if name != "joined"}
        return rest | {
            "parts": [{"id": part} for part in joined[:count]],
            "replaces": joined[count:],
        }

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len(set(self.value_names)) < len(self.value_names):
            raise ValueError("two channels or state values have the same name")
        return self

    def migrated(self) -> Self:
        if self.format != 1:
            return self.model_copy(update={"format": 3})
        # An import stored every further column of its log, ids and dates among them.
        read = {name for view in self.views if view.hud for name in view.hud.profile.state}
        imported = self.source in ("import", "sync") and self.people
        private = [name for name in self.state if imported and name not in read]
        return self.replace(format=3, private_state=private)

    @property
    def may_show_people(self) -> bool:
        """Whether a name or a face can be on screen in any view."""
        return self.people and not all(view.no_people for view in self.views)

    @property
    def value_names(self) -> tuple[str, ...]:
        """The names of its channels, and then of its state values."""
        return *(channel.name for channel in self.channels), *self.state

    @property
    def public_state(self) -> tuple[str, ...]:
        """The state values that a build takes without being asked."""
        return tuple(name for name in self.state if name not in self.private_state)

    @property
    def has_episodes(self) -> bool:
        """Whether its state values mark where episodes end."""
        return IS_LAST in self.state and self.state_kinds.get(IS_LAST) is StateKind.FLAG

    @property
    def gathered_kinds(self) -> dict[str, Kind]:
        """The arithmetic of each channel, and of each state value that is no level."""
        state = {name: kind.gathered_as for name, kind in self.state_kinds.items()}
        own = {channel.name: channel.kind for channel in self.channels}
        return own | {name: kind for name, kind in state.items() if kind}

    def view_of(self, player: int) -> int:
        return min(player, len(self.views) - 1)

    def footage(self, view: int) -> str:
        if own := self.views[view].footage:
            return own
        if self.parts:
            return self.parts[view].id
        return recording_id(self.id, view) if view else self.id

    def delay_source(self, player: int) -> DelaySource:
        own = self.players[player]
        if own.delay_source or own.delay:
            return own.delay_source or DelaySource.GIVEN
        exact = own.timing is Timing.SHOWN or not self.people
        return DelaySource.EXACT if exact else DelaySource.UNKNOWN

    def needs_look_at_pointer(self, player: int) -> bool:
        """Tell whether a player has a pointer, and nobody has looked for it in the video."""
        return self.players[player].cursors_in_video is None and has_pointer(self.channels)

    def with_delay(self, player: int, delay: Nanos, source: DelaySource, on: str = "") -> Self:
        players = list(self.players)
        players[player] = players[player].replace(delay=delay, delay_source=source, measured_on=on)
        return self.replace(players=players)

    def with_measured_delay(self, player: int, delay: Nanos | None, tables: str) -> Self:
        """Return the recording with what a search on these tables found: a delay, or None."""
        source = DelaySource.UNKNOWN if delay is None else DelaySource.MEASURED
        return self.with_delay(player, delay or 0, source, tables + DELAY_METHOD)

    def with_view(self, index: int, **fields: Any) -> Self:
        views = list(self.views)
        views[index] = views[index].replace(**fields)
        return self.replace(views=views)

    def is_read_off_hud(self, view: int) -> bool:
        hud, player = self.views[view].hud, self.players[min(view, len(self.players) - 1)]
        return bool(hud and hud.profile.channels) and player.timing is Timing.SHOWN

    @property
    def labels(self) -> LabelSource | None:
        """The least exact source among its players' actions, or None if it has no actions."""
        if any(player.labeller for player in self.players):
            return LabelSource.MODEL
        if any(map(self.is_read_off_hud, range(len(self.views)))):
            return LabelSource.HUD
        return LabelSource.LOGGED if self.channels else None


class Tags(Model):
    """What the user says about a new recording."""

    game: Label | None = None
    map: Label | None = None
    player: Label | None = None
    delay: Nanos | None = None
    keep: Stretches | None = Field(None, exclude_if=lambda stretches: stretches is None)
    no_people: bool | None = Field(None, exclude_if=lambda no_people: no_people is None)

    @classmethod
    def given(
        cls, game: str | None, map: str | None, player: str | None, no_people: bool = False
    ) -> "Tags":
        try:
            return cls(game=game, map=map, player=player, no_people=no_people or None)
        except ValidationError as error:
            remedy = "Give a name of 1 to 200 characters."
            raise UsageError("options", field_errors(error), remedy) from None

    @classmethod
    def of(cls, recording: Recording, player: int = 0) -> "Tags":
        """Return the tags that a user gave to a recording, without a map that was only guessed."""
        given = None if recording.map_guessed else recording.map
        view = recording.views[recording.view_of(player)]
        return cls(
            game=recording.game,
            map=given,
            player=recording.players[player].name,
            keep=view.keep or None,
            no_people=view.no_people or None,
        )

    def apply(self, recording: Recording, player: int = 0) -> Recording:
        """Return the recording with each given tag in place of its own."""
        if self.delay is not None and recording.players[player].can_lag:
            recording = recording.with_delay(player, self.delay, DelaySource.GIVEN)
        if self.keep is not None:
            recording = recording.with_view(recording.view_of(player), keep=self.keep)
        if self.no_people is not None:
            recording = recording.with_view(recording.view_of(player), no_people=self.no_people)
        players = list(recording.players)
        players[player] = players[player].replace(name=self.player or players[player].name)
        return recording.replace(
            game=self.game or recording.game,
            map=self.map or recording.map,
            map_guessed=recording.map_guessed and not self.map,
            players=players,
        )


def recording_id(*origin: object) -> str:
    """Derive an id from what identifies a recording, such as its video's checksum."""
    return hashlib.sha256("\0".join(map(str, origin)).encode()).hexdigest()[:32]


def footage_id(video_checksum: str) -> str:
    """Return the id of a video file, which the recording that is read off its HUD shares."""
    return recording_id("extract", video_checksum)


def seat(index: int) -> str:
    """Return the name of a view or player: `p1` for index 0."""
    return f"p{index + 1}"
