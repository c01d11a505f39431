"""Follow the pointer on X11: its places, its buttons, and what the system does with its cursor."""

import struct
import time
from contextlib import suppress
from typing import Any

from Xlib import X
from Xlib.display import Display
from Xlib.error import ConnectionClosedError, XError
from Xlib.ext import record, xfixes

from playshard.capture.record.clock import ago, now
from playshard.capture.record.controls import WAKE_SECONDS, Controls
from playshard.schemas.pointer import Cursor
from playshard.schemas.time import MILLISECOND, Nanos, nanos

BUTTONS = {1: "left", 2: "middle", 3: "right", 8: "back", 9: "forward"}
ANY_BUTTON = X.Button1Mask | X.Button2Mask | X.Button3Mask | X.Button4Mask | X.Button5Mask

# Of a core event: its type, its button, its time and its place on the screen.
CORE_EVENT = struct.Struct("=BB2xI12xhh8x")
POINTER_EVENTS_ONLY = {
    **dict.fromkeys(("core_requests", "core_replies", "delivered_events", "errors"), (0, 0)),
    **dict.fromkeys(("ext_requests", "ext_replies"), (0, 0, 0, 0)),
    **{"client_started": False, "client_died": False},
    "device_events": (X.ButtonPress, X.MotionNotify),
}

# Games also grab the pointer for a click, and let go within this long of its end.
CLICK_GRAB: Nanos = 200 * MILLISECOND


class CursorWatch:
    """A tracker of whether a game hides the cursor, and whether it has also grabbed the pointer.

    It takes all events of its connection.
    """

    def __init__(self, display: Any) -> None:
        self._display, self._root = display, display.screen().root
        display.xfixes_query_version()
        display.xfixes_select_cursor_input(self._root, xfixes.XFixesDisplayCursorNotifyMask)
        self._unmapped = self._root.create_window(0, 0, 1, 1, 0, 0, X.InputOnly)
        self._is_hidden, self._is_confined = self._is_blank(), False
        self._last_free = now()

    def look(self) -> Cursor:
        """Return what the system does with the cursor now."""
        is_pressed, has_changed = self._root.query_pointer().mask & ANY_BUTTON, False
        while self._display.pending_events():
            has_changed |= self._display.next_event().type != X.MappingNotify
        if has_changed:
            self._is_hidden = self._is_blank()
        if not (self._is_hidden and self._is_grabbed()):
            self._last_free, self._is_confined = now(), False
        elif is_pressed:
            self._last_free = now()
        elif now() - self._last_free > CLICK_GRAB:
            self._is_confined = True
        if not self._is_hidden:
            return Cursor.SYSTEM
        return Cursor.CONFINED if self._is_confined else Cursor.HIDDEN

    def _is_blank(self) -> bool:
        """Tell whether the cursor's picture is all transparent, which is how X11 hides one."""
        with suppress(XError):  # Its owner has just ended.
            pixels = self._display.xfixes_get_cursor_image(self._root).cursor_image
            return not any(pixel >> 24 for pixel in pixels)
        return False

    def _is_grabbed(self) -> bool:
        """Tell whether another program holds the pointer.

        A grab for an unmapped window always fails, so it disturbs nobody, but its reason tells.
        """
        mode = X.GrabModeAsync
        status = self._unmapped.grab_pointer(False, 0, mode, mode, X.NONE, X.NONE, X.CurrentTime)
        return bool(status == X.AlreadyGrabbed)


class PointerReader:
    """A subscriber to the pointer's moves and buttons, which passes them on to `Controls`.

    The RECORD extension gives both in one stream with the server's times, whoever has grabbed the
    pointer. So a click keeps its place however late it is read.
    """

    EXTENSIONS = (record.extname, xfixes.extname)

    def __init__(self, controls: Controls) -> None:
        self._controls, self._is_started = controls, False
        # The connection that carries the stream can do nothing else.
        self._display, self._stream = Display(), Display()
        self._watch = CursorWatch(self._display)
        self._cursor, self._looked = self._watch.look(), now()
        context = self._stream.record_create_context(0, [record.AllClients], [POINTER_EVENTS_ONLY])
        opcode = self._stream.display.get_extension_major(record.extname)
        record.EnableContext(
            self._take, display=self._stream.display, defer=True, opcode=opcode, context=context
        )
        self._stream.flush()
        while not self._is_started:
            self._display.sync()
            self._stream.pending_events()
        found = self._display.screen().root.query_pointer()
        self._place = found.root_x, found.root_y
        controls.see_pointer(self._place, self._cursor, now())
        for number in (1, 2, 3):
            if found.mask & X.Button1Mask << number - 1:
                controls.button(BUTTONS[number], True, now())

    def fileno(self) -> int:
        """Return the socket that becomes readable when the pointer moves."""
        return int(self._stream.fileno())

    def read(self) -> None:
        """Report the events that have come, and now and then look at the cursor."""
        began = now()
        is_due = began - self._looked >= nanos(WAKE_SECONDS)
        cursor = self._watch.look() if is_due else self._cursor
        self._stream.pending_events()
        if is_due:
            self._cursor, self._looked = cursor, began
            self._controls.see_pointer(self._place, cursor, began)

    def close(self) -> None:
        for display in (self._stream, self._display):
            with suppress(ConnectionClosedError):
                display.close()

    def _take(self, reply: Any) -> None:
        self._is_started = True
        if reply.category != record.FromServer:
            return
        for kind, button, stamp, x, y in CORE_EVENT.iter_unpack(reply.data):
            if kind == X.MotionNotify:
                self._place = x, y
                self._controls.see_pointer(self._place, self._cursor, server_time(stamp))
            elif button in BUTTONS:
                self._controls.button(BUTTONS[button], kind == X.ButtonPress, server_time(stamp))


def server_time(stamp: int) -> Nanos:
    """Convert an X server's timestamp to our clock.

    The server counts whole milliseconds of the monotonic clock, in 32 bits.
    """
    # Rounded up, so that a key never seems to precede the change of focus before it.
    return ago((time.monotonic_ns() - (stamp + 1) * MILLISECOND) % (2**32 * MILLISECOND))
