"""Read keys and mouse on macOS by a listening event tap, and report them to `Controls`."""

import threading
from typing import Any

import objc
import Quartz

from playshard.capture.record.clock import now
from playshard.capture.record.controls import WAKE_SECONDS, Controls
from playshard.capture.record.window import USE_OBS
from playshard.errors import UsageError

# Key codes are places on a US keyboard. In this row a character's index is its code.
TYPING = "asdfhgzxcv bqweryt123465 97 80 ou ip lj k    nm"
FUNCTION = (0x7A, 0x78, 0x63, 0x76, 0x60, 0x61, 0x62, 0x64, 0x65, 0x6D, 0x67, 0x6F)
KEYS = {
    **{code: key for code, key in enumerate(TYPING) if key != " "},
    **{code: f"f{number}" for number, code in enumerate(FUNCTION, 1)},
    **{0x24: "enter", 0x30: "tab", 0x31: "space", 0x33: "backspace", 0x35: "escape"},
    **{0x7B: "left", 0x7C: "right", 0x7D: "down", 0x7E: "up"},
}
MODIFIER_FLAGS = {
    "shift": Quartz.kCGEventFlagMaskShift,
    "ctrl": Quartz.kCGEventFlagMaskControl,
    "alt": Quartz.kCGEventFlagMaskAlternate,
}
BUTTONS = {0: "left", 1: "right", 2: "middle"}

KEY_EVENTS = (Quartz.kCGEventKeyDown, Quartz.kCGEventKeyUp)
DOWN = (Quartz.kCGEventLeftMouseDown, Quartz.kCGEventRightMouseDown, Quartz.kCGEventOtherMouseDown)
UP = (Quartz.kCGEventLeftMouseUp, Quartz.kCGEventRightMouseUp, Quartz.kCGEventOtherMouseUp)
MOTION = (
    Quartz.kCGEventMouseMoved,
    Quartz.kCGEventLeftMouseDragged,
    Quartz.kCGEventRightMouseDragged,
    Quartz.kCGEventOtherMouseDragged,
)


def listen(controls: Controls, ending: threading.Event) -> None:
    """Report what is held now, and then every key and mouse event, until `ending` is set."""
    names = {code: name for code, name in KEYS.items() if name in controls.keys}
    kinds = [*KEY_EVENTS, Quartz.kCGEventFlagsChanged]
    kinds += [*DOWN, *UP, *MOTION, Quartz.kCGEventScrollWheel] if controls.mouse else []

    def receive(_proxy: object, kind: int, event: Any, _context: object) -> Any:
        if kind in kinds:
            _report(kind, event, names, controls)
        else:  # The system switched the tap off, as it does after a stall.
            Quartz.CGEventTapEnable(tap, True)
        return event

    place = (Quartz.kCGSessionEventTap, Quartz.kCGHeadInsertEventTap)
    mask = sum(1 << kind for kind in kinds)
    allowed = Quartz.CGPreflightListenEventAccess() or Quartz.CGRequestListenEventAccess()
    tap = allowed and Quartz.CGEventTapCreate(
        *place, Quartz.kCGEventTapOptionListenOnly, mask, receive, None
    )
    if not tap:
        remedy = (
            "Allow it under System Settings > Privacy & Security > Input Monitoring "
            f"and open the terminal again, or {USE_OBS}."
        )
        raise UsageError("keyboard", "macOS does not let this terminal read it", remedy)
    source = Quartz.CFMachPortCreateRunLoopSource(None, tap, 0)
    Quartz.CFRunLoopAddSource(Quartz.CFRunLoopGetCurrent(), source, Quartz.kCFRunLoopDefaultMode)
    _report_held(names, controls)
    controls.listening.set()
    while not ending.is_set():
        with objc.autorelease_pool():
            Quartz.CFRunLoopRunInMode(Quartz.kCFRunLoopDefaultMode, WAKE_SECONDS, False)
    Quartz.CFMachPortInvalidate(tap)


def _report_held(names: dict[int, str], controls: Controls) -> None:
    """Report the keys and mouse buttons that are down when listening starts."""
    state = Quartz.kCGEventSourceStateHIDSystemState
    for code, name in names.items():
        controls.key(name, code, Quartz.CGEventSourceKeyState(state, code), now())
    _report_modifiers(Quartz.CGEventSourceFlagsState(state), controls)
    for number, name in BUTTONS.items():
        if Quartz.CGEventSourceButtonState(state, number):
            controls.button(name, True, now())


def _report_modifiers(flags: int, controls: Controls) -> None:
    for name in MODIFIER_FLAGS.keys() & controls.keys:
        controls.key(name, None, bool(flags & MODIFIER_FLAGS[name]), now())


def _report(kind: int, event: Any, names: dict[int, str], controls: Controls) -> None:
    """Pass one Quartz event to `controls`. `names` gives the wanted keys by key code."""
    when, field = now(), Quartz.CGEventGetIntegerValueField
    if kind in KEY_EVENTS:
        if (code := field(event, Quartz.kCGKeyboardEventKeycode)) in names:
            controls.key(names[code], code, kind == Quartz.kCGEventKeyDown, when)
        elif kind == Quartz.kCGEventKeyDown and code < len(TYPING) and not TYPING[code].isdigit():
            controls.other_letter(code, when)
    elif kind == Quartz.kCGEventFlagsChanged:
        _report_modifiers(Quartz.CGEventGetFlags(event), controls)
    elif kind in MOTION:
        controls.move("dx", field(event, Quartz.kCGMouseEventDeltaX), when)
        controls.move("dy", field(event, Quartz.kCGMouseEventDeltaY), when)
    elif kind == Quartz.kCGEventScrollWheel:
        controls.move("wheel", field(event, Quartz.kCGScrollWheelEventDeltaAxis1), when)
    elif name := BUTTONS.get(field(event, Quartz.kCGMouseEventButtonNumber)):
        controls.button(name, kind in DOWN, when)
