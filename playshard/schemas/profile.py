"""The stored form of a HUD profile: where a game's screen has its gauges, clocks and names."""

import hashlib
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from playshard.schemas.channels import Channel, Kind, Name
from playshard.schemas.gauges import AnyGauge, Area, GaugeSpec, Png, kind_of
from playshard.schemas.geometry import Box, Placement, WrittenSize
from playshard.schemas.stored import Model, Stored

# Several times a full gamepad with every dial of a cockpit.
MAX_GAUGES = 128
# An 8K screen. Several frames of the profile's size are held while marks are chosen.
MAX_PIXELS = 8192 * 4320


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
    """The description of one game's HUD: its gauges, marks, minimap and private boxes."""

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
        named |= {f"private.{index}": box for index, box in enumerate(self.private)}
        named |= {f"keep.{index}": box for index, box in enumerate(self.keep)}
        optional = {"minimap": self.minimap, "sync": self.sync and self.sync.box}
        return named | {name: box for name, box in optional.items() if box}

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:16]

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
