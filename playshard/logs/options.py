"""The options with which a user says what an action log does not say itself, and their parsers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import isfinite

from playshard.errors import UsageError
from playshard.logs.layouts import HIGHEST_RATE, LOWEST_RATE, LogLayout
from playshard.logs.sheet import column_name
from playshard.schemas.channels import Kind
from playshard.schemas.keys import MOVEMENT_KEYS
from playshard.schemas.recording import Timing
from playshard.schemas.time import MILLISECOND, SECOND

TIME_UNITS = {"s": SECOND, "ms": MILLISECOND, "us": 1000, "ns": 1}

# Enough for Unix time, and little enough for sums of nanoseconds to fit 64 bits.
MAX_OFFSET = 4_000_000_000
LONGEST_PAUSE = 24 * 3600


@dataclass(frozen=True)
class LogOptions:
    """The user's options for reading an action log, as `import` takes them."""

    # The columns that are actions, each `name` or `name:kind`. Empty: all of them.
    channels: tuple[str, ...] = ()
    # The columns that are state values. No other column is stored.
    state: tuple[str, ...] = ()
    # The keyboard keys to keep, besides those that `channels` names.
    keys: tuple[str, ...] = MOVEMENT_KEYS
    # From a column's name in the file to its new one, by which the other fields know it.
    rename: Mapping[str, str] = field(default_factory=dict)
    # The logged values that stand for the low and the high end of a channel's range.
    scale: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # Seconds added to the log's times. A given 0, unlike None, vouches for the log's clock.
    offset: float | None = None
    time_unit: str | None = None  # one of TIME_UNITS
    timing: Timing = Timing.INPUT
    keys_given: bool = False  # `keys` is the user's choice, even if it equals the default
    layout: LogLayout | None = None
    # The column that says when a row holds, or "row" for one row a frame.
    clock: str | None = None
    rate: float | None = None  # rows, or frame numbers, a second
    # A row is written only when something changes, so silence is no hole.
    changes: bool = False
    # The channels that are movements, but were logged as positions.
    positions: tuple[str, ...] = ()
    # Each time that the video was paused while the log ran on: its second there, and its length.
    paused: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        self.kinds()
        if self.rate is not None and not LOWEST_RATE <= self.rate <= HIGHEST_RATE:
            cause = f"{self.rate:g} is not within one a minute and {HIGHEST_RATE:,} a second"
            raise UsageError("--rate", cause, "Give the log's rows a second.")
        if self.offset is not None and not abs(self.offset) < MAX_OFFSET:
            cause = f"{self.offset:g} is not within {MAX_OFFSET:,} seconds of zero"
            raise UsageError("--offset", cause, "Give seconds, whatever the log's unit.")

    def given(self) -> list[str]:
        """Return the options that were given, by their names in `import_recordings`."""
        differs = {
            "channels": self.channels,
            "state": self.state,
            "keys": self.keys_given or self.keys != MOVEMENT_KEYS,
            "rename": self.rename,
            "scale": self.scale,
            "offset": self.offset is not None,
            "time_unit": self.time_unit,
            "shown": self.timing is Timing.SHOWN,
            "layout": self.layout,
            "clock": self.clock,
            "rate": self.rate,
            "changes": self.changes,
            "positions": self.positions,
            "paused": self.paused,
        }
        return [name for name, value in differs.items() if value]

    def kinds(self) -> dict[str, Kind | None]:
        """Return the channels that the user named, in order, each with its given kind or None."""
        kinds: dict[str, Kind | None] = {}
        for item in self.channels:
            name, _, kind = (part.strip().lower() for part in item.partition(":"))
            if kind and kind not in tuple(Kind):
                remedy = f"Use one of {', '.join(Kind)}."
                raise UsageError(f"--channels {item}", f"{kind!r} is no kind of channel", remedy)
            kinds[column_name(name)] = Kind(kind) if kind else None
        return kinds


def flags(names: Iterable[str]) -> str:
    """Spell option names as on the command line, such as `--time-unit, --rate`."""
    return ", ".join(f"--{name.replace('_', '-')}" for name in names)


def parse_renames(items: Iterable[str]) -> dict[str, str]:
    """Parse `OLD=NEW` items into a mapping between normalized column names."""
    renames = {}
    for item in items:
        old, _, new = map(column_name, item.rpartition("="))
        if not (old and new):
            raise UsageError(f"--rename {item}", "not OLD=NEW", "Write it as in gas=throttle.")
        renames[old] = new
    return renames


def parse_pauses(items: Iterable[str]) -> tuple[tuple[float, float], ...]:
    """Parse `SECOND:LENGTH` items into the start and the length of each pause."""
    pauses = []
    for item in items:
        try:
            start, length = map(float, item.split(":"))
        except ValueError:
            start = length = 0
        if not (0 <= start < MAX_OFFSET and 0 < length <= LONGEST_PAUSE):
            cause = f"not SECOND:LENGTH in seconds, with a length of up to {LONGEST_PAUSE:,}"
            raise UsageError(f"--paused {item}", cause, "Write it as in 65:2.5.")
        pauses.append((start, length))
    return tuple(pauses)


def parse_scales(items: Iterable[str]) -> dict[str, tuple[float, float]]:
    """Parse `NAME=LOW:HIGH` items into each column's logged range."""
    scales = {}
    for item in items:
        name, _, ends = item.rpartition("=")
        try:
            low, high = map(float, ends.split(":"))
        except ValueError:
            low = high = 0
        if not (name and low != high and isfinite(high - low)):
            remedy = "Write it as in throttle=0:255."
            raise UsageError(f"--scale {item}", "not NAME=LOW:HIGH with two numbers", remedy)
        scales[column_name(name)] = (low, high)
    return scales
