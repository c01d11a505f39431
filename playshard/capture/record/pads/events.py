"""The `Backend` protocol for reading pads, its events, and the scaling that back ends share."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

from playshard.schemas.channels import GAMEPAD
from playshard.schemas.time import Nanos

# Where a back end cannot wait for events, it asks this often: twice the rate of a usual pad.
POLL_SECONDS = 0.002

PAD_CHANNELS = frozenset(channel.name for channel in GAMEPAD)
HAT = ("up", "right", "down", "left")

# Some systems announce their pads only a moment after they are asked.
DISCOVERY_POLLS, DISCOVERY_SECONDS = 6, 0.05


class ListedPad(NamedTuple):
    """A device as it appears in a list. `standard` says that it has a gamepad's usual layout."""

    name: str  # which its owner may have chosen
    standard: bool
    model: str = ""  # the USB vendor and product, where they are known

    @property
    def layout(self) -> str:
        return "Xbox layout" if self.standard else "plain axes"


@dataclass(frozen=True)
class Plugged:
    """The event that a device was found, with the current value of each of its controls."""

    device: Hashable
    time: Nanos
    name: str
    # With the standard layout, `state` has names of `GAMEPAD`; else `axis_N` and `button_N`.
    standard: bool
    state: Mapping[str, float]


@dataclass(frozen=True)
class Changed:
    """The event that one control of a device took a new value."""

    device: Hashable
    time: Nanos
    control: str
    value: float


@dataclass(frozen=True)
class Unplugged:
    """The event that a device is gone."""

    device: Hashable
    time: Nanos


Event: TypeAlias = Plugged | Changed | Unplugged


class Backend(Protocol):
    """A way of reading gamepads and other joysticks."""

    def poll(self, seconds: float) -> Iterator[Event]:
        """Yield the events since the last call, waiting at most `seconds` for one.

        The first call reports every device that is already there.
        """

    def close(self) -> None: ...


def stick(raw: int) -> float:
    """Scale a signed 16-bit position to -1 to 1."""
    return max(raw / 32767, -1.0)


def centred(raw: int, low: int, high: int) -> float:
    """Scale an axis's reading from its range `low` to `high` to -1 to 1, with 0 at the centre."""
    centre = (low + high + 1) // 2
    return min(max((raw - centre) / max(high - centre, 1), -1.0), 1.0)


def hat(number: int, bits: int) -> dict[str, float]:
    """Convert a hat's bits for up, right, down and left to the values of four buttons."""
    return {f"hat_{number}_{way}": float(bits >> bit & 1) for bit, way in enumerate(HAT)}


def upright(control: str, value: float) -> float:
    """Flip the sign of a stick's y axis so that up is positive.

    SDL and Linux count it downwards.
    """
    return 0.0 - value if control.endswith("_y") else value
