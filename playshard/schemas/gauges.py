"""The fields with which a profile describes each kind of gauge, and their checks.

Boxes and lengths are in the profile's pixels.
"""

import re
import zlib
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    model_validator,
)

from playshard.schemas.channels import Kind, ReadKind
from playshard.schemas.geometry import Box, Size
from playshard.schemas.stored import Model

Colour = Annotated[str, StringConstraints(pattern=r"^#[0-9a-fA-F]{6}$")]
# Where nothing is drawn and the game shows through.
SCENERY = "scenery"
Backdrop = Annotated[str, StringConstraints(pattern=r"^(#[0-9a-fA-F]{6}|scenery)$")]
# A grey PNG in base64.
Png = Annotated[str, StringConstraints(max_length=200_000)]


def _not_empty(box: Box) -> Box:
    if min(box.width, box.height) < 1:
        raise ValueError("a box is [x, y, width, height], at least one pixel wide and high")
    return box


Area = Annotated[Box, AfterValidator(_not_empty)]


def _two_numbers(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] == ends[1]:
        raise ValueError("must be two different numbers")
    return ends


# The values at the two ends of a gauge. They may fall.
Ends = Annotated[tuple[float, float], AfterValidator(_two_numbers)]


class _Gauge(Model):
    """The fields that every kind of gauge has."""

    box: Area
    # Only for channels, and only where the gauge's usual kind is wrong.
    kind: ReadKind | None = None


class Bar(_Gauge):
    """A bar that fills its box from one end, or from the middle."""

    gauge: Literal["bar"]
    # "horizontal" and "vertical" grow from the middle, positive to the right and up.
    grows: Literal["up", "down", "left", "right", "horizontal", "vertical"]
    fill: Colour
    # What shows where the bar is not: for its whole width, or for each pixel across it.
    empty: Backdrop | tuple[Backdrop, ...] = SCENERY
    opacity: float = Field(1.0, ge=0.2, le=1)
    # Pixels at the bar's root that a crossing bar can cover on one side.
    overlap: int = Field(0, ge=0)
    # Pixels between the two halves of a bar that grows from the middle.
    gap: int = Field(0, ge=0)
    # The values at the two ends of the box.
    range: Ends | None = None

    @property
    def centred(self) -> bool:
        return self.grows in ("horizontal", "vertical")

    @property
    def upright(self) -> bool:
        return self.grows in ("up", "down", "vertical")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        width, length = self.box[2:] if self.upright else self.box[:1:-1]
        if not isinstance(self.empty, str) and len(self.empty) != width:
            raise ValueError(f"empty must be one colour, or {width}: one for each pixel across")
        if (length - self.gap) // (1 + self.centred) < self.overlap + 4:
            raise ValueError("the bar must be at least 4 pixels long, beyond overlap and gap")
        return self


class Dial(_Gauge):
    """A needle, or a wheel, that turns about the middle of its box."""

    gauge: Literal["dial"]
    # Degrees clockwise from straight up, at the two ends of `range`.
    angles: tuple[float, float]
    range: Ends | None = None
    # The needle's colour, or that of a mark on the wheel's rim.
    colour: Colour | None = None
    # Without a colour, the whole wheel is matched against this picture of it at angle 0.
    picture: Png | None = None

    @model_validator(mode="after")
    def _turns(self) -> Self:
        if not 0 < abs(self.angles[1] - self.angles[0]) <= 360:
            raise ValueError("angles must differ, by 360 degrees at most")
        return self


class Lamp(_Gauge):
    """A patch that takes another colour while a button is down."""

    gauge: Literal["lamp"]
    on: Colour
    off: Colour
    # How far from `off` towards `on` the lamp counts as lit.
    threshold: float = Field(0.5, gt=0, lt=1)
    # Further than this many levels from both colours, something else is drawn there.
    tolerance: float = Field(60.0, gt=0)

    @model_validator(mode="after")
    def _differs(self) -> Self:
        if self.on.lower() == self.off.lower():
            raise ValueError("on and off must be different colours")
        return self


class Stick(_Gauge):
    """One axis of a stick, drawn as a dot that rests in the middle of its box."""

    gauge: Literal["stick"]
    axis: Literal["x", "y"]
    colour: Colour
    dot: float = Field(ge=2)  # its diameter
    travel: float  # from rest to full right or up
    rest: float = 0.0  # how far right or up of the middle the dot rests

    @model_validator(mode="after")
    def _moves(self) -> Self:
        if not self.travel or max(self.dot, 3) > min(self.box[2:]):
            raise ValueError(
                "the box must hold the dot and 3 pixels each way, and travel cannot be 0"
            )
        return self


class Glyphs(Model):
    """A HUD's font, as learned from a video."""

    characters: str = Field(min_length=1, max_length=400)
    widths: tuple[Annotated[int, Field(gt=0)], ...]
    slant: float = Field(0.0, ge=-1, le=1)
    picture: Png  # the glyphs side by side

    @model_validator(mode="after")
    def _one_width_each(self) -> Self:
        if len(self.characters) != len(self.widths):
            raise ValueError("there must be one width for each character")
        return self


class Text(_Gauge):
    """A number, a clock or a word, written in one line."""

    gauge: Literal["number", "clock", "word"]
    colour: Colour | Annotated[tuple[Colour, ...], Field(min_length=1)]
    # Words and the values that they stand for, such as N = 0 for a gear.
    words: dict[str, float] = Field(default_factory=dict)
    # A clock whose last group is a fraction of a second, though a colon stands before it.
    fraction: bool = False
    # For a channel: the numbers shown at its lowest and highest, such as 0 and 100.
    shows: Ends | None = None
    glyphs: Glyphs | None = None
    # Whether OCR reads what glyphs cannot. Left out, it does where no glyphs are stored.
    ocr: bool | None = None

    @property
    def needs_ocr(self) -> bool:
        return not self.glyphs if self.ocr is None else self.ocr

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if self.gauge == "word" and not self.words:
            raise ValueError("a word gauge needs words, such as words = { PIT = 1 }")
        return self


# Each limit is several times what `hud learn` makes.
MAX_CELLS_ACROSS, MAX_LAYERS, MAX_UNITS, MAX_WEIGHTS_TEXT = 64, 4, 128, 400_000
MAX_POSITIONS = 625
LARGEST_WEIGHT = 127
# Pixels between a control and the edge of its box. What lies there shows whether it is covered.
LEARNED_ROOM = 7
# Within these, no sum in a network overflows.
Factor = Annotated[float, Field(ge=0, le=10)]
Bias = Annotated[float, Field(ge=-1e6, le=1e6)]
Cells = Annotated[int, Field(ge=1, le=MAX_CELLS_ACROSS)]


def chroma_grid(grid: Size) -> Size:
    """Return the grid on which colour is sampled, about three times as coarse as luma's `grid`."""
    return Size(*(-(-cells // 3) for cells in grid))


def _checksum(weights: str, scales: Sequence[float], bias: Sequence[float]) -> str:
    numbers = [*weights.split(), *(f"{number:.6g}" for number in (*scales, *bias))]
    return f"{zlib.crc32(' '.join(numbers).encode()):08x}"


class Layer(Model):
    """A dense layer of a network, stored as whole-number weights with a scale for each output.

    Each output is its scale times the weighted sum of the inputs, plus its bias.
    """

    scales: tuple[Factor, ...] = Field(max_length=MAX_UNITS)
    bias: tuple[Bias, ...] = Field(min_length=1, max_length=MAX_UNITS)
    checksum: str = Field(max_length=8)
    # Whole numbers, output after output. As a list they would swell each recording's description.
    weights: str = Field(max_length=MAX_WEIGHTS_TEXT)

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]], scales: list[float], bias: list[float]) -> Self:
        """Make a layer, with its checksum, from one row of weights for each output."""
        weights = " ".join(str(weight) for row in rows for weight in row)
        checksum = _checksum(weights, scales, bias)
        return cls(scales=tuple(scales), bias=tuple(bias), checksum=checksum, weights=weights)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not re.fullmatch(r"(?:\s*+-?\d{1,3}+(?!\S))*+\s*", self.weights, re.ASCII):
            raise ValueError("weights must be whole numbers of at most three digits")
        if len(self.scales) != len(self.bias):
            raise ValueError("there must be one scale for each bias")
        if self.checksum != _checksum(self.weights, self.scales, self.bias):
            raise ValueError("its numbers were changed or damaged; restore or learn the profile")
        return self


def _outputs(inputs: int, layers: Sequence[Layer]) -> int:
    """Check that the layers fit so many inputs and each other, and return the output count."""
    for layer in layers:
        found, needed = len(layer.weights.split()), inputs * len(layer.bias)
        if found != needed:
            raise ValueError(f"a layer has {found} weights, where its inputs need {needed}")
        inputs = len(layer.bias)
    return inputs


def _inputs(grid: tuple[int, int]) -> int:
    """Return how many inputs a grid of cells gives: its luma and two coarser chromas."""
    colour = chroma_grid(Size(*grid))
    return grid[0] * grid[1] + 2 * colour.width * colour.height


class Sight(Model):
    """A network that gives the odds, as a logit, that a control is not covered."""

    grid: tuple[Cells, Cells]
    layers: tuple[Layer, ...] = Field(min_length=1, max_length=MAX_LAYERS)

    @model_validator(mode="after")
    def _connected(self) -> Self:
        if _outputs(_inputs(self.grid), self.layers) != 1:
            raise ValueError("the last layer must have one output")
        return self


class Learned(_Gauge):
    """A gauge for any drawing of a control, which stores how it looks in each position."""

    gauge: Literal["learned"]
    kind: ReadKind
    # The values at the first position and the last.
    range: Ends
    # How many positions there are along the value, and along a stick's other axis.
    positions: tuple[Annotated[int, Field(ge=2, le=MAX_CELLS_ACROSS)], Cells]
    # The box is averaged over so many columns and rows of cells.
    grid: tuple[Cells, Cells]
    sums: Layer  # of those cells, each with noise of about 1
    looks: Layer  # what each sum is in each position
    sight: Sight | None = None

    @model_validator(mode="after")
    def _connected(self) -> Self:
        count = self.positions[0] * self.positions[1]
        if count > MAX_POSITIONS:
            raise ValueError(f"there may be {MAX_POSITIONS} positions at most")
        if _outputs(_inputs(self.grid), [self.sums]) != _outputs(count, [self.looks]):
            raise ValueError("sums and looks must have as many outputs")
        return self


class OtherGauge(_Gauge):
    """A gauge of a kind that the user supplies.

    Its fields are attributes, which the class that reads it checks.
    """

    model_config = ConfigDict(extra="allow")

    gauge: str


def _tag(spec: Any) -> str:
    """Return the tag of the model that validates a gauge's table."""
    name = spec.get("gauge") if isinstance(spec, dict) else getattr(spec, "gauge", None)
    if name in ("number", "clock", "word"):
        return "text"
    return name if name in ("bar", "dial", "lamp", "stick", "learned") else "other"


AnyGauge = Bar | Dial | Lamp | Stick | Text | Learned | OtherGauge
GaugeSpec = Annotated[
    Annotated[Bar, Tag("bar")]
    | Annotated[Dial, Tag("dial")]
    | Annotated[Lamp, Tag("lamp")]
    | Annotated[Stick, Tag("stick")]
    | Annotated[Text, Tag("text")]
    | Annotated[Learned, Tag("learned")]
    | Annotated[OtherGauge, Tag("other")],
    Discriminator(_tag),
]


def kind_of(spec: AnyGauge) -> Kind:
    """Return the kind of channel that a gauge gives: its `kind`, or the usual one for its shape."""
    if spec.kind:
        return spec.kind
    if isinstance(spec, Lamp):
        return Kind.BUTTON
    two_sided = isinstance(spec, Stick | Dial) or (isinstance(spec, Bar) and spec.centred)
    return Kind.AXIS if two_sided else Kind.TRIGGER
