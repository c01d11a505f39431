"""Named controls and their kinds."""

from enum import StrEnum
from math import inf
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from playshard.schemas.stored import Model


def _not_reserved(name: str) -> str:
    if name in ("frame", "time"):
        raise ValueError(f"{name!r} is a column of every log and cannot name a value")
    return name


# Names become CSV headers and Parquet values, so they can hold neither a formula nor a separator.
Name = Annotated[str, StringConstraints(pattern=r"^\w{1,64}$"), AfterValidator(_not_reserved)]


class Kind(StrEnum):
    BUTTON = "button"  # 0 or 1
    TRIGGER = "trigger"  # 0 to 1
    AXIS = "axis"  # -1 to 1; right and up are positive
    DELTA = "delta"  # mouse counts: each event is a movement, not a position

    @property
    def limits(self) -> tuple[float, float]:
        return {Kind.AXIS: (-1.0, 1.0), Kind.DELTA: (-inf, inf)}.get(self, (0.0, 1.0))

    @property
    def slack(self) -> float:
        """How far from 0 a control at rest can be."""
        return 0.08 if self in (Kind.AXIS, Kind.TRIGGER) else 0.0


class Channel(Model):
    name: Name
    kind: Kind


def _channels(kind: Kind, names: str) -> tuple[Channel, ...]:
    return tuple(Channel(name=name, kind=kind) for name in names.split())


# The one layout to which every way in maps a gamepad, named as on an Xbox controller.
GAMEPAD = (
    *_channels(Kind.BUTTON, "a b x y left_bumper right_bumper back start guide"),
    *_channels(Kind.BUTTON, "left_stick right_stick dpad_up dpad_down dpad_left dpad_right"),
    *_channels(Kind.TRIGGER, "left_trigger right_trigger"),
    *_channels(Kind.AXIS, "left_x left_y right_x right_y"),
)

# Motion is in the device's own counts and directions: right and down are positive.
# The wheel is in notches, away from the user positive.
MOUSE = (
    *_channels(Kind.BUTTON, "mouse_left mouse_right mouse_middle"),
    *_channels(Kind.DELTA, "mouse_dx mouse_dy mouse_wheel"),
)
