"""Layouts: TOML files that say which column of a user's table is which channel.

A file or a name goes in, and a validated `LogLayout` comes out. The layouts that ship lie in this
folder.
"""

from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from playshard.errors import UsageError
from playshard.logs.sheet import Sheet, column_name
from playshard.schemas.channels import Kind, Name
from playshard.schemas.keys import KEYS
from playshard.schemas.recording import Label
from playshard.schemas.stored import Model, Stored
from playshard.settings import read_settings

# The limits of a log's rate, in rows a second: from one a minute to the fastest mice.
LOWEST_RATE, HIGHEST_RATE = 1 / 60, 100_000


def _texts(given: Any) -> Any:
    """Convert one value or a list of them to lower-case strings, to compare with cells."""
    items = given if isinstance(given, list | tuple) else [given]
    return [str(item).lower() for item in items]


def _known_key(key: str) -> str:
    if key not in KEYS:
        raise ValueError(f"{key!r} is no key")
    return key


ColumnName = Annotated[str, AfterValidator(column_name)]
ChannelName = Annotated[Name, AfterValidator(str.lower)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]


class ChannelSource(Model):
    """The column that holds a channel's values, and how to read it.

    In a layout file, a bare string stands for the `column`.
    """

    column: ColumnName
    kind: Kind | None = None
    range: tuple[float, float] | None = None  # the logged values of the low and the high end
    has: Texts = ()  # it is a button, down while the cell or its list holds one of these
    positions: bool = False  # it is a delta, logged as a position

    @model_validator(mode="before")
    @classmethod
    def _from_column(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _ends_differ(self) -> Self:
        if self.range and self.range[0] == self.range[1]:
            raise ValueError("the two ends of range are the same")
        return self


class Keyboard(Model):
    """A column that lists the keyboard keys that are down."""

    column: ColumnName
    keep: tuple[Annotated[str, AfterValidator(_known_key)], ...] = ()  # unless --keys is given


class EventColumns(Model):
    """The two columns of a table whose rows are events.

    `name` says which control the event is of, and `value` what happened to it.
    """

    name: ColumnName
    value: ColumnName
    press: Texts = ()  # besides the usual words
    release: Texts = ()


class Pictures(Model):
    """The column in which each row names the picture file of its frame, and where those lie."""

    column: ColumnName
    named: str = "*"  # what such a file is called
    folders: tuple[str, ...] = ()  # where else to look, from the table's folder
    time_in_name: bool = False  # as in 2017_07_27_14_55_08_16.jpg


class LogLayout(Stored):
    """A description of one kind of table: how to recognize it, its clock and its channels."""

    NOUN: ClassVar[str] = "layout"

    match: tuple[ColumnName, ...] = ()  # a table must have these columns
    header: tuple[ColumnName, ...] = ()  # the columns of a file that has no header
    game: Label | None = None
    clock: ColumnName | None = None
    rate: float | None = Field(None, ge=LOWEST_RATE, le=HIGHEST_RATE)
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    shown: bool = False
    changes: bool = False
    exact: bool = False  # an action shows in the very next frame, so no delay is sought
    known_while: ColumnName | None = None  # where it is 0, the actions are unknown
    episode: ColumnName | None = None  # where it changes, play was interrupted
    channels: dict[ChannelName, ChannelSource] = Field(default_factory=dict)
    state: dict[ChannelName, ColumnName] = Field(default_factory=dict)
    keyboard: Keyboard | None = None
    events: EventColumns | None = None
    pictures: Pictures | None = None

    def columns(self) -> set[str]:
        """Return the names of all columns that this layout refers to."""
        named = {*self.match, *self.state.values(), self.clock, self.known_while, self.episode}
        named |= {source.column for source in self.channels.values()}
        named |= {part.column for part in (self.keyboard, self.pictures) if part}
        if self.events:
            named |= {self.events.name, self.events.value}
        return {name for name in named if name}

    def fits(self, first: Sheet) -> bool:
        """Return whether a table whose first piece is `first` has this layout."""
        names = list(first.columns)
        if self.header and not first.has_header:
            names = list(self.header)
        if self.header and not (tuple(names) == self.header and len(names) == len(first.columns)):
            return False
        if not set(self.match) <= set(names):
            return False
        if not self.pictures:
            return True
        cells = list(first.columns.values())[names.index(self.pictures.column)]
        return len(cells) > 0 and fnmatch(str(cells[0]).strip().lower(), self.pictures.named)


@cache
def shipped_layouts() -> dict[str, LogLayout]:
    """Return the layouts in this folder, by their file names without the suffix."""
    files = sorted(Path(__file__).parent.glob("*.toml"))
    return {file.stem: read_settings(LogLayout, file) for file in files}


def load_layout(given: Path) -> LogLayout:
    """Read the layout in a TOML file, or return the shipped layout of that name."""
    shipped = shipped_layouts()
    if given.is_file() or given.suffix:
        return read_settings(LogLayout, given)
    if str(given).lower() not in shipped:
        remedy = f"Give a TOML file, or one of {', '.join(shipped)}."
        raise UsageError(f"--layout {given}", "unknown", remedy)
    return shipped[str(given).lower()]


def recognize_layout(first: Sheet) -> LogLayout | None:
    """Return the first shipped layout that fits a table's first piece, or None."""
    return next((layout for layout in shipped_layouts().values() if layout.fits(first)), None)
