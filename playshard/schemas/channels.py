"""Channels, which are named controls, and the standard channels of a gamepad and a mouse.

What each kind of channel means for its values is in `kinds.py`.
"""

from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from playshard.schemas.kinds import Kind as Kind
from playshard.schemas.stored import Model


def _not_reserved(name: str) -> str:
    if name in ("frame", "time"):
        raise ValueError(f"{name!r} is a column of every log and cannot name a value")
    return name


# Names become CSV headers and Parquet values, so they can hold neither a formula nor a separator.
Name = Annotated[str, StringConstraints(pattern=r"^\w{1,64}$"), AfterValidator(_not_reserved)]


class Channel(Model):
    """One control whose values are logged, such as a button or one axis of a stick."""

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
