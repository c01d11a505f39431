"""What a back end says about its devices."""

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
    name: str  # which its owner may have chosen
    standard: bool
    model: str = ""  # the USB vendor and product, where they are known

    @property
    def layout(self) -> str:
        return "Xbox layout" if self.standard else "plain axes"


@dataclass(frozen=True)
class Plugged:
    device: Hashable
    time: Nanos
    name: str
    # With the standard layout, `state` has names of `GAMEPAD`; else `axis_N` and `button_N`.
    standard: bool
    state: Mapping[str, float]


@dataclass(frozen=True)
class Changed:
    device: Hashable
    time: Nanos
    control: str
    value: float


@dataclass(frozen=True)
class Unplugged:
    device: Hashable
    time: Nanos


Event: TypeAlias = Plugged | Changed | Unplugged


class Backend(Protocol):
    def poll(self, seconds: float) -> Iterator[Event]:
        """What happened since the last call, waiting at most `seconds` for it.

        The first call reports every device that is already there.
        """

    def close(self) -> None: ...


def stick(raw: int) -> float:
    """A signed 16-bit position as -1 to 1."""
    return max(raw / 32767, -1.0)


def centred(raw: int, low: int, high: int) -> float:
    """Scale an axis's reading from its range `low` to `high` to -1 to 1, with 0 at the centre."""
    centre = (low + high + 1) // 2
    return min(max((raw - centre) / max(high - centre, 1), -1.0), 1.0)


def hat(number: int, bits: int) -> dict[str, float]:
    return {f"hat_{number}_{way}": float(bits >> bit & 1) for bit, way in enumerate(HAT)}


def upright(control: str, value: float) -> float:
    """SDL and Linux count a stick's y downwards."""
    return 0.0 - value if control.endswith("_y") else value
