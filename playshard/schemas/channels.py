"""Channels, which are named controls, and the standard ones of gamepad, mouse and pointer.

What each kind of channel means for its values is in `kinds.py`.
"""

from collections.abc import Collection
from typing import Annotated, Self

from pydantic import AfterValidator, StringConstraints, model_validator

from playshard.schemas.kinds import Kind as Kind
from playshard.schemas.pointer import POINTER_SHOWN, POINTER_X, POINTER_Y
from playshard.schemas.stored import Model


def _not_reserved(name: str) -> str:
    if name in ("frame", "time"):
        raise ValueError(f"{name!r} is a column of every log and cannot name a value")
    return name


# Names become CSV headers and Parquet values, so they can hold neither a formula nor a separator.
Name = Annotated[str, StringConstraints(pattern=r"^\w{1,64}$"), AfterValidator(_not_reserved)]


def _no_place(kind: Kind) -> Kind:
    if kind.is_place:
        raise ValueError("a position comes only from a log")
    return kind


# The kind of a channel that is read from the picture.
ReadKind = Annotated[Kind, AfterValidator(_no_place)]


class Channel(Model):
    """One control whose values are logged, such as a button or one axis of a stick."""

    name: Name
    kind: Kind

    @model_validator(mode="after")
    def _position_is_pointers(self) -> Self:
        # Only the name says along which side of the picture a crop has to move it.
        if self.kind is Kind.POSITION and self.name not in (POINTER_X, POINTER_Y):
            raise ValueError(f"only {POINTER_X} and {POINTER_Y} can be of the kind position")
        return self


def _channels(kind: Kind, names: str) -> tuple[Channel, ...]:
    return tuple(Channel(name=name, kind=kind) for name in names.split())


# The one layout to which every way in maps a gamepad, named as on an Xbox controller.
GAMEPAD = (
    *_channels(Kind.BUTTON, "a b x y left_bumper right_bumper back start guide"),
    *_channels(Kind.BUTTON, "left_stick right_stick dpad_up dpad_down dpad_left dpad_right"),
    *_channels(Kind.TRIGGER, "left_trigger right_trigger"),
    *_channels(Kind.AXIS, "left_x left_y right_x right_y"),
)

SIDE_BUTTONS = _channels(Kind.BUTTON, "mouse_back mouse_forward")

# Motion is in the device's own counts and directions: right and down are positive.
# The wheel is in notches, away from the user positive.
MOUSE = (
    *_channels(Kind.BUTTON, "mouse_left mouse_right mouse_middle"),
    *_channels(Kind.DELTA, "mouse_dx mouse_dy mouse_wheel"),
    *SIDE_BUTTONS,
)
MOUSE_BUTTONS = tuple(channel.name for channel in MOUSE if channel.kind.is_binary)

POINTER = (
    *_channels(Kind.POSITION, f"{POINTER_X} {POINTER_Y}"),
    *_channels(Kind.BUTTON, POINTER_SHOWN),
)


def has_pointer(channels: Collection[Channel]) -> bool:
    """Tell whether these channels say where a pointer is."""
    return all(channel in channels for channel in POINTER[:2])
