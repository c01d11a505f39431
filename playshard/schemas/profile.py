"""The stored form of a profile: a game's gauges, screens and words, and where it has names."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from playshard.schemas.channels import Channel, Kind, Name
from playshard.schemas.gauges import AnyGauge, Area, GaugeSpec, Png, kind_of
from playshard.schemas.geometry import Box, Placement, WrittenSize
from playshard.schemas.screens import PLAY, UNSEEN, Screen
from playshard.schemas.stored import Model, Stored

# Several times a full gamepad with every dial of a cockpit.
MAX_GAUGES = 128
# An 8K screen. Several frames of the profile's size are held while marks are chosen.
MAX_PIXELS = 8192 * 4320
MAX_SCREENS = 64
# The script of a long role-playing game has about this many lines.
MAX_PHRASES, MAX_PHRASE_LENGTH = 50_000, 300

PhraseText = Annotated[str, StringConstraints(min_length=1, max_length=MAX_PHRASE_LENGTH)]
# The fields that `study` writes, which play no part in reading a HUD.
STUDIED = {"screens", "words"}


class Mark(Model):
    """A piece of the HUD that never changes. Marks find the HUD and tell when it is on screen."""

    box: Area
    picture: Png | None = None  # taken from each video where it is left out

    @model_validator(mode="after")
    def _has_a_shape(self) -> Self:
        if min(self.box.size) < 2:
            raise ValueError("a mark must be at least 2 pixels wide and high")
        return self


class Sync(Model):
    """The clock or the box that looks the same on every player's screen at the same moment."""

    clock: Name | None = None  # a state value, in seconds
    box: Area | None = None  # matched by its pixels

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not (self.clock or self.box):
            raise ValueError("give clock, box or both")
        return self


class Profile(Stored):
    """What is known of one game: its HUD's gauges and marks, its screens, words and boxes."""

    NOUN: ClassVar[str] = "profile"

    game: str | None = Field(None, min_length=1, max_length=200)
    size: WrittenSize  # of the picture in which the boxes were measured
    # The picture is an overlay that lies on any game, and not a game's screen.
    overlay: bool = False
    private: tuple[Area, ...] = ()
    keep: tuple[Area, ...] = ()  # text that the scan must leave alone
    minimap: Area | None = None
    sync: Sync | None = None
    channels: dict[Name, GaugeSpec] = Field(default_factory=dict, max_length=MAX_GAUGES)
    state: dict[Name, GaugeSpec] = Field(default_factory=dict, max_length=MAX_GAUGES)
    # Left out, they are chosen from each video. An empty list takes the HUD to be always there.
    marks: tuple[Mark, ...] | None = Field(None, max_length=16)
    # The directions of the gauges' own edges. If given, they alone tell when the HUD is on screen.
    outline: tuple[Mark, ...] = Field((), max_length=MAX_GAUGES, exclude_if=lambda some: not some)
    # The game's own text, which is not painted. A # stands for any number.
    words: tuple[PhraseText, ...] = Field(
        (), max_length=MAX_PHRASES, exclude_if=lambda some: not some
    )
    screens: dict[Name, Screen] = Field(
        default_factory=dict, max_length=MAX_SCREENS, exclude_if=lambda some: not some
    )

    @property
    def gauges(self) -> dict[str, AnyGauge]:
        """The gauges of all channels and state values, by name."""
        return {**self.channels, **self.state}

    @property
    def channel_list(self) -> tuple[Channel, ...]:
        return tuple(Channel(name=name, kind=kind_of(spec)) for name, spec in self.channels.items())

    @property
    def showing_actions(self) -> list[Box]:
        """The boxes that give the player's actions away.

        For an overlay that is the whole picture, since it may also show controls that are no
        channels.
        """
        boxes = [spec.box for spec in self.channels.values()]
        return [Box(0, 0, *self.size)] if self.overlay and boxes else boxes

    @property
    def boxes(self) -> dict[str, Box]:
        """Every box in the profile, under the name of its field, such as `channels.steer`."""
        named = {f"channels.{name}": spec.box for name, spec in self.channels.items()}
        named |= {f"state.{name}": spec.box for name, spec in self.state.items()}
        named |= {f"marks.{index}": mark.box for index, mark in enumerate(self.marks or ())}
        named |= {f"outline.{index}": piece.box for index, piece in enumerate(self.outline)}
        named |= {f"private.{index}": box for index, box in enumerate(self.private)}
        named |= {f"keep.{index}": box for index, box in enumerate(self.keep)}
        optional = {"minimap": self.minimap, "sync": self.sync and self.sync.box}
        return named | {name: box for name, box in optional.items() if box}

    @property
    def digest(self) -> str:
        """A digest of all but the screens and words."""
        text = self.model_dump_json(exclude_defaults=True, exclude=STUDIED)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def for_building(self) -> "Profile":
        """Return the profile without the fields that only the reading of a HUD uses."""
        names = ("game", "size", "private", "keep", *STUDIED)
        return Profile(**{name: getattr(self, name) for name in names})

    def with_gauges(self, gauges: Mapping[str, AnyGauge]) -> Self:
        """Return the profile with the gauges of these names replaced."""
        return self.replace(
            channels={name: gauges.get(name, spec) for name, spec in self.channels.items()},
            state={name: gauges.get(name, spec) for name, spec in self.state.items()},
        )

    @model_validator(mode="before")
    @classmethod
    def _without_private_complete(cls, fields: Any) -> Any:
        """Drop the field `private_complete`, which stored profiles may have.

        Only a recipe can turn the scan for text off.
        """
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if name != "private_complete"}
        return fields

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        """Check that the boxes lie in the picture, and that the names and kinds fit together."""
        if self.size.width * self.size.height > MAX_PIXELS:
            raise ValueError(f"size: {self.size} is larger than an 8K screen")
        for name, box in self.boxes.items():
            if 2 * box.within(self.size).area < box.area:
                raise ValueError(f"{name}: {list(box)} lies outside the {self.size} picture")
        if both := self.channels.keys() & self.state.keys():
            raise ValueError(f"{min(both)} is both a channel and a state value")
        if any(spec.kind is Kind.DELTA for spec in self.channels.values()):
            raise ValueError("a gauge shows a position, so its kind cannot be delta")
        if self.sync and self.sync.clock and self.sync.clock not in self.state:
            raise ValueError(f"sync.clock: there is no state value {self.sync.clock}")
        for name, screen in self.screens.items():
            if name == UNSEEN:
                raise ValueError(f"screens.{name}: this name is for the screens that it lacks")
            if bool(screen.edges) == (name == PLAY):
                raise ValueError(f"screens.{name}: every screen but {PLAY} has edges, from study")
        return self


class Hud(Model):
    """A profile and where it lies in one view.

    It holds a copy, so that a recording does not depend on the profile's file.
    """

    profile: Profile
    placement: Placement
    # The digest of the profile as it was given, before its pictures were learned from this view.
    origin: str
    method: int = 0  # the version of the code that read its gauges

    @field_validator("profile")
    @classmethod
    def _without_studied(cls, profile: Profile) -> Profile:
        """Drop the screens and words, which a build takes from the profile that it is given."""
        return profile.model_copy(update={"screens": {}, "words": ()})
