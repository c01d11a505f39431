"""A recipe: every setting of a build."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, ValidationError

from playshard.errors import UsageError
from playshard.schemas.channels import POINTER, Channel, Name
from playshard.schemas.geometry import Box, WrittenSize
from playshard.schemas.pointer import PointerMode
from playshard.schemas.reasons import Reason
from playshard.schemas.recording import Label
from playshard.schemas.stored import Model, Stored, field_errors

Codec = Literal["h264", "lossless", "npy"]


# Over half an hour at 30 fps. A clip is decoded whole, so no trainer wants more.
MAX_CLIP_FRAMES = 65_536
MIN_FPS, MAX_FPS = 0.01, 1000


def _caseless(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({name.casefold() for name in names}))


Names = Annotated[tuple[Label, ...], AfterValidator(_caseless)]


def _reasons(names: tuple[str, ...]) -> tuple[str, ...]:
    """Spell names as the reasons are, so that a shell needs no quotes around `not-playing`."""
    return _caseless(tuple(name.replace("-", " ").replace("_", " ") for name in names))


def _some(shares: tuple[float, float, float]) -> tuple[float, ...]:
    if not sum(shares):
        raise ValueError("give the shares of train, val and test, as in 90,5,5")
    return shares


def _shares(value: Any) -> Any:
    return value.replace("/", ",").split(",") if isinstance(value, str) else value


Share = Annotated[float, Field(ge=0)]
Split = Annotated[tuple[Share, Share, Share], BeforeValidator(_shares), AfterValidator(_some)]


def _parse_crop(value: Any) -> Any:
    if value in ("auto", "off"):
        return value
    cells = value.split(",") if isinstance(value, str) else value
    numbers = [str(cell).strip() for cell in cells] if isinstance(cells, list | tuple) else []
    if len(numbers) != 4 or not all(number.isdecimal() for number in numbers):
        raise ValueError("write auto, off, or X,Y,W,H in pixels as in 160,0,960,720")
    box = Box(*map(int, numbers))
    if min(box.size) < 2:
        raise ValueError("its width and height must be 2 pixels or more")
    return box


Crop = Annotated[Literal["auto", "off"] | Box, BeforeValidator(_parse_crop)]


def _parse_rate(value: Any) -> Any:
    if value == "steps":
        return value
    with suppress(TypeError, ValueError, OverflowError):
        if MIN_FPS <= float(value) <= MAX_FPS:
            return float(value)
    raise ValueError(f"give frames a second from {MIN_FPS} to {MAX_FPS}, or steps")


Rate = Annotated[float | Literal["steps"], BeforeValidator(_parse_rate)]


def _checked_renames(games: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    named = {name for names in games.values() for pair in names.items() for name in pair}
    if named & {channel.name for channel in POINTER}:
        raise ValueError("a pointer's channels keep their names")
    return {game.casefold(): dict(sorted(names.items())) for game, names in sorted(games.items())}


Renames = Annotated[dict[Label, dict[Name, Name]], AfterValidator(_checked_renames)]


class Filters(Model):
    """The filters' settings in a recipe. A limit of 0 turns its filter off."""

    # What an engine drew has no loading screens or capture faults, and must replay step by step.
    footage: Literal["people", "all", "none"] = "people"
    black_below: float = Field(0.04, ge=0, le=1)  # the brightest part of a frame, from 0 to 1
    frozen_seconds: float = Field(0.9, ge=0)
    loading_seconds: float = Field(0.9, ge=0)
    idle_seconds: float = Field(5, ge=0)  # how much of each idle spell is kept
    min_confidence: float = Field(0.2, ge=0, le=1)
    max_dropped: float = Field(0.6, gt=0, le=1)  # a share of the frames; 1 turns this one off
    duplicates: bool = True
    not_playing: bool = True
    typing: bool = True  # It is for privacy, so it applies whatever `footage` says.
    # The reasons of the filters that leave nothing out. Their scores are still given.
    off: Annotated[tuple[Label, ...], AfterValidator(_reasons)] = Field(
        (), exclude_if=lambda reasons: not reasons
    )
    # The reasons of the user's own filters. A build notes them; their code is never stored.
    custom: tuple[str, ...] = Field((), exclude_if=lambda reasons: not reasons)

    @property
    def drops_duplicates(self) -> bool:
        return self.duplicates and Reason.COPY not in self.off

    def apply_to(self, people: bool) -> bool:
        return self.footage == "all" or (self.footage == "people" and people)


class Recipe(Stored):
    """The settings of a build. A rate, size, views or channels left out are the recordings'."""

    NOUN: ClassVar[str] = "recipe"

    fps: Rate | None = None  # with "steps", each stored frame is one step
    size: WrittenSize | None = None
    crop: Crop = "auto"
    fit: Literal["stretch", "crop", "pad"] = "stretch"  # what `size` does to another shape
    views: int | None = Field(None, ge=1)
    channels: tuple[Name, ...] = ()
    # Take recordings with different channels. One that a recording lacks has confidence 0.
    union: bool = Field(False, exclude_if=lambda union: not union)
    # For each game, the dataset's names for its channels. `channels` goes by those.
    rename: Renames = Field({}, exclude_if=lambda games: not games)

    state: tuple[Name, ...] = ()
    clip_frames: int = Field(128, ge=1, le=MAX_CLIP_FRAMES)
    # Every clip has `clip_frames` frames. What would make a shorter one is left out.
    exact_length: bool = Field(False, exclude_if=lambda exact: not exact)
    shortest_clip: int = Field(16, ge=1)
    shard_size: ByteSize = Field(ByteSize(256_000_000), gt=0)
    codec: Codec = "h264"
    crf: int = Field(21, ge=1, le=51)

    # The frame offsets that the model trains on. It is for readers, and changes no clip.
    context: tuple[Annotated[int, Field(ge=0)], ...] = ()

    games: Names = ()
    maps: Names = ()
    exclude_maps: Names = ()
    max_hours_per_map: float | None = Field(None, gt=0)
    filters: Filters = Field(default_factory=Filters)

    split: Split = (100, 0, 0)  # train, val, test
    split_by: Literal["recording", "player", "map"] = "recording"

    redact: Literal["auto", "profile", "off"] = "auto"
    # Paint over the gauges that actions were read from, so that a model cannot copy the answer.
    hide_gauges: bool = False
    pointer: PointerMode = Field("auto", exclude_if=lambda mode: mode == "auto")

    def renamed(self, game: str | None, channels: Sequence[Channel]) -> tuple[Channel, ...]:
        """Return the channels of a game's recording under the names that the dataset gives them."""
        if not (names := self.rename.get((game or "").casefold())):
            return tuple(channels)
        renamed = tuple(one.replace(name=names.get(one.name, one.name)) for one in channels)
        if len({one.name for one in renamed}) < len(renamed):
            cause = "two of its channels would have one name"
            raise UsageError(f"rename of {game}", cause, "Give each a name of its own.")
        return renamed

    def with_options(self, **options: Any) -> Self:
        """Return the recipe with each option that was given in place of its own setting."""
        given = {name: value for name, value in options.items() if value not in (None, (), [])}
        if isinstance(given.get("filters"), Mapping):
            given["filters"] = {**dict(self.filters), **given["filters"]}
        try:
            return self.replace(**given)
        except ValidationError as error:
            raise UsageError(
                "options", field_errors(error), "docs/recipes.md lists the settings."
            ) from None
