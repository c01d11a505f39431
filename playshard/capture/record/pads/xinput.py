"""Read pads on Windows through the XInput library that the `inputs` package loads.

The package's own reads spin on a whole core while they wait, so the state is polled here instead.
"""

import ctypes
import time
from collections.abc import Iterator

import inputs

from playshard.capture.record.clock import now
from playshard.capture.record.pads.events import (
    POLL_SECONDS,
    Changed,
    Event,
    Plugged,
    Unplugged,
    stick,
)
from playshard.errors import UsageError
from playshard.schemas.time import SECOND, Nanos

SLOTS = range(4)

# Asking an empty slot is slow, and Microsoft advises doing it only every few seconds.
SCAN: Nanos = 2 * SECOND

# Each button by its bit in XInput's state. XInput does not report the guide button.
BUTTONS = {
    **dict(enumerate(("dpad_up", "dpad_down", "dpad_left", "dpad_right", "start", "back"))),
    **dict(enumerate(("left_stick", "right_stick", "left_bumper", "right_bumper"), 6)),
    **dict(enumerate("abxy", 12)),
}


class XInputPads:
    """The `Backend` for `--pad-backend inputs` on Windows."""

    def __init__(self) -> None:
        self._library = inputs.devices.xinput
        if not self._library:
            raise UsageError("--pad-backend inputs", "XInput is not installed", "Use sdl.")
        self._states: dict[int, dict[str, float]] = {}
        self._scanned = -SCAN

    def poll(self, seconds: float) -> Iterator[Event]:
        time.sleep(min(seconds, POLL_SECONDS) if self._states else seconds)
        slots = list(self._states)
        if now() - self._scanned >= SCAN:
            slots, self._scanned = list(SLOTS), now()
        for slot in slots:
            before, state = self._states.pop(slot, None), self._read(slot)
            if state:
                self._states[slot] = state
            if state and before:
                for control, value in state.items() - before.items():
                    yield Changed(slot, now(), control, value)
            elif state:
                yield Plugged(slot, now(), f"XInput pad {slot + 1}", True, state)
            elif before:
                yield Unplugged(slot, now())

    def close(self) -> None:
        """Do nothing, since XInput opens nothing."""

    def _read(self, slot: int) -> dict[str, float] | None:
        """Return the value of each control of the pad in a slot, or None if the slot is empty."""
        report = inputs.XinputState()
        if self._library.XInputGetState(slot, ctypes.byref(report)):
            return None
        pad = report.gamepad
        return {
            **{name: float(pad.buttons >> bit & 1) for bit, name in BUTTONS.items()},
            "left_trigger": pad.left_trigger / 255,
            "right_trigger": pad.right_trigger / 255,
            "left_x": stick(pad.l_thumb_x),
            "left_y": stick(pad.l_thumb_y),
            "right_x": stick(pad.r_thumb_x),
            "right_y": stick(pad.r_thumb_y),
        }
