"""Read keys and mouse on macOS by a listening event tap, and report them to `Controls`."""

import threading
from typing import Any

import objc
import Quartz

from playshard.capture.pointer import Place
from playshard.capture.record.clock import now
from playshard.capture.record.controls import WAKE_SECONDS, Controls
from playshard.capture.record.window import USE_OBS
from playshard.errors import UsageError
from playshard.schemas.keys import CHARACTER_KEYS
from playshard.schemas.pointer import Cursor

# Key codes are places. In this row, a key's character on a US keyboard has its code as its index.
TYPING = "asdfhgzxcv bqweryt123465=97-80]ou[ip lj'k;\\,/nm.  `"
FUNCTION = (0x7A, 0x78, 0x63, 0x76, 0x60, 0x61, 0x62, 0x64, 0x65, 0x6D, 0x67, 0x6F)
NUMPAD = (0x52, 0x53, 0x54, 0x55, 0x56, 0x57, 0x58, 0x59, 0x5B, 0x5C)
KEYS = {
    **{code: CHARACTER_KEYS[sign] for code, sign in enumerate(TYPING) if sign != " "},
    **{code: f"f{number}" for number, code in enumerate(FUNCTION, 1)},
    **{code: f"numpad_{number}" for number, code in enumerate(NUMPAD)},
    **{0x41: "numpad_decimal", 0x43: "numpad_multiply", 0x45: "numpad_add", 0x4B: "numpad_divide"},
    **{0x4E: "numpad_subtract", 0x4C: "enter", 0x0A: "intl_backslash"},
    **{0x24: "enter", 0x30: "tab", 0x31: "space", 0x33: "backspace", 0x35: "escape"},
    **{0x7B: "left", 0x7C: "right", 0x7D: "down", 0x7E: "up"},
}
MODIFIER_FLAGS = {
    "shift": Quartz.kCGEventFlagMaskShift,
    "ctrl": Quartz.kCGEventFlagMaskControl,
    "alt": Quartz.kCGEventFlagMaskAlternate,
}
BUTTONS = {0: "left", 1: "right", 2: "middle", 3: "back", 4: "forward"}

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
    pointer, kinds = _Pointer(controls), [*KEY_EVENTS, Quartz.kCGEventFlagsChanged]
    kinds += [*DOWN, *UP, *MOTION, Quartz.kCGEventScrollWheel] if controls.mouse else []

    def receive(_proxy: object, kind: int, event: Any, _context: object) -> Any:
        if kind in kinds:
            _report(kind, event, pointer, controls)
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
    pointer.look()
    _report_held(controls)
    controls.listening.set()
    while not ending.is_set():
        with objc.autorelease_pool():
            Quartz.CFRunLoopRunInMode(Quartz.kCFRunLoopDefaultMode, WAKE_SECONDS, False)
            pointer.look()
    Quartz.CFMachPortInvalidate(tap)


def characters() -> dict[str, str]:
    """Return what each key of `CHARACTER_KEYS` types in the user's layout."""
    typed = {}
    for code, name in KEYS.items():
        if name in CHARACTER_KEYS.values():
            event = Quartz.CGEventCreateKeyboardEvent(None, code, True)  # It is never posted.
            typed[name] = str(Quartz.CGEventKeyboardGetUnicodeString(event, 1, None, None)[1])
    return typed


class _Pointer:
    """The pointer's last place in points, and what the system does with its cursor."""

    def __init__(self, controls: Controls) -> None:
        self._controls, self._cursor = controls, Cursor.SYSTEM
        self._place, self._is_pinned = _place_of(Quartz.CGEventCreate(None)), False

    def look(self) -> None:
        """Ask whether the cursor is hidden, and report the pointer as it was last seen."""
        # The call is deprecated, has no successor, and misses some ways of hiding the cursor.
        is_visible = getattr(Quartz, "CGCursorIsVisible", lambda: True)()
        self._cursor = Cursor.SYSTEM if is_visible else Cursor.HIDDEN
        self._report()

    def follow(self, event: Any, has_moved: bool = False) -> None:
        """Report a mouse event's place. It is pinned if the mouse moves, and no edge stops it."""
        place, picture = _place_of(event), self._controls.picture()
        if place != self._place:
            self._place, self._is_pinned = place, False
        elif has_moved and picture and picture.grown(-2).has_point(*place):
            self._is_pinned = True
        self._report()

    def _report(self) -> None:
        if self._controls.mouse:
            place = None if self._is_pinned else self._place
            self._controls.see_pointer(place, self._cursor, now())


def _place_of(event: Any) -> Place:
    point = Quartz.CGEventGetLocation(event)
    return point.x, point.y


def _report_held(controls: Controls) -> None:
    """Report the keys and mouse buttons that are down when listening starts."""
    state = Quartz.kCGEventSourceStateHIDSystemState
    for code, name in KEYS.items():
        controls.key(name, code, Quartz.CGEventSourceKeyState(state, code), now())
    _report_modifiers(Quartz.CGEventSourceFlagsState(state), controls)
    for number, name in BUTTONS.items():
        if Quartz.CGEventSourceButtonState(state, number):
            controls.button(name, True, now())


def _report_modifiers(flags: int, controls: Controls) -> None:
    for name in MODIFIER_FLAGS:
        controls.key(name, None, bool(flags & MODIFIER_FLAGS[name]), now())


def _report(kind: int, event: Any, pointer: _Pointer, controls: Controls) -> None:
    """Pass one Quartz event to `controls`."""
    when, field = now(), Quartz.CGEventGetIntegerValueField
    if kind in KEY_EVENTS:
        if (code := field(event, Quartz.kCGKeyboardEventKeycode)) in KEYS:
            controls.key(KEYS[code], code, kind == Quartz.kCGEventKeyDown, when)
    elif kind == Quartz.kCGEventFlagsChanged:
        _report_modifiers(Quartz.CGEventGetFlags(event), controls)
    elif kind in MOTION:
        dx, dy = field(event, Quartz.kCGMouseEventDeltaX), field(event, Quartz.kCGMouseEventDeltaY)
        pointer.follow(event, has_moved=bool(dx or dy))
        controls.move("dx", dx, when)
        controls.move("dy", dy, when)
    elif kind == Quartz.kCGEventScrollWheel:
        controls.move("wheel", field(event, Quartz.kCGScrollWheelEventDeltaAxis1), when)
    elif name := BUTTONS.get(field(event, Quartz.kCGMouseEventButtonNumber)):
        pointer.follow(event)
        controls.button(name, kind in DOWN, when)
