"""A profile: where one game's screen has its gauges, clocks and player names."""

from typing import ClassVar

from playshard.schemas.geometry import Box, Placement, Size
from playshard.schemas.stored import Model, Stored


class Profile(Stored):
    NOUN: ClassVar[str] = "profile"

    game: str | None = None
    size: Size
    private: tuple[Box, ...] = ()


class Hud(Model):
    """A profile as found in one view. The copy frees a recording from the profile file."""

    profile: Profile
    placement: Placement
