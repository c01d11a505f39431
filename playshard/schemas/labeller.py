"""The description that is stored in a labeller's file.

It names no player, recording, map or path.
"""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.recording import Label
from playshard.schemas.stored import Model, Stored

MAX_CHANNELS = 256
# Faster footage is learnt at a half or a third of its rate.
MAX_FPS = 60

# A game's looks are judged at this size, at which no name can be read.
GLANCE = Size(80, 60)
# Text is noted in the cells of this grid.
TEXT_GRID = Size(32, 24)
LAYOUT_SIZE, TEXT_CELLS = 2 * GLANCE.width * GLANCE.height, TEXT_GRID.width * TEXT_GRID.height
# Colours are counted in this many levels each of red, green and blue.
COLOUR_LEVELS = 6
# A labeller stores up to this many colour histograms.
MAX_PALETTES = 256
COLOURS = COLOUR_LEVELS**3

Percent = Annotated[int, Field(ge=-100, le=100)]
Palette = Annotated[tuple[Percent, ...], Field(min_length=COLOURS, max_length=COLOURS)]


class LearnedChannel(Channel):
    """A channel that a labeller infers, with its score and the calibration of its confidence."""

    # On held-out play: F1 for a button, else R², and the same for the best constant guess.
    score: float
    guess: float
    # A value this close to the true one is right. It is 0 for a button.
    tolerance: float = Field(ge=0)
    # From the network's logit to that of a button being down, or of another value being right.
    slope: float
    offset: float


class Appearance(Model):
    """How a game's play looks, so that menus and other games can be told from it."""

    # Row by row, two for each pixel: the direction of a fixed edge, such as a HUD's, and else 0.
    layout: tuple[Percent, ...] = Field(min_length=LAYOUT_SIZE, max_length=LAYOUT_SIZE)
    least_layout: float  # play shows at least this share of the layout
    # Where the layout says too little: square roots of some pictures' colour histograms.
    palettes: tuple[Palette, ...] = Field(max_length=MAX_PALETTES)
    farthest_palette: float
    # Seconds for which play may stand still. None where it mostly does.
    longest_still: float | None = Field(ge=0, le=1e6)
    # The cells that hold text as a rule. None where panels of text are the play.
    usual_text: tuple[Annotated[int, Field(ge=0, lt=TEXT_CELLS)], ...] | None


class Description(Stored):
    """What a labeller's file says of itself: its game, rate, channels and the look of play."""

    NOUN: ClassVar[str] = "labeller"

    game: Label | None
    fps: float = Field(ge=0.01, le=2 * MAX_FPS)
    channels: tuple[LearnedChannel, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    # False where it learnt from logs whose delay to the screen was not known.
    delay_known: bool
    appearance: Appearance

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({channel.name for channel in self.channels}) < len(self.channels):
            raise ValueError("two channels have the same name")
        return self
