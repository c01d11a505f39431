"""List and watch windows on X11, with or without a window manager."""

from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from Xlib import X, Xatom
from Xlib.display import Display
from Xlib.error import ConnectionClosedError, XError

from playshard.capture.record.window import DesktopWindow, Pause
from playshard.schemas.geometry import Box

# A window manager wraps a program's window in at most this many of its own.
FRAME_DEPTH = 3

WATCHED = X.FocusChangeMask | X.StructureNotifyMask | X.VisibilityChangeMask | X.LeaveWindowMask


def windows() -> list[DesktopWindow]:
    """Return the programs' windows that have a title, minimized ones included."""
    with closing(Display()) as display:
        return list(_titled(display, display.screen().root, FRAME_DEPTH))


def _titled(display: Any, parent: Any, depth: int) -> Iterator[DesktopWindow]:
    """Yield the titled windows below `parent`, looking `depth` levels into untitled ones."""
    for child in parent.query_tree().children:
        with suppress(XError):  # It was closed just now.
            if title := _title(display, child):
                # A window manager marks those that it keeps minimized or on another workspace.
                managed = child.get_full_property(display.get_atom("WM_STATE"), X.AnyPropertyType)
                if managed or child.get_attributes().map_state == X.IsViewable:
                    yield DesktopWindow(child.id, title, _content(child))
            elif depth:
                yield from _titled(display, child, depth - 1)


def _title(display: Any, window: Any) -> str:
    for atom, encoding in ((display.get_atom("_NET_WM_NAME"), "utf-8"), (Xatom.WM_NAME, "latin-1")):
        name = window.get_full_property(atom, X.AnyPropertyType)
        if name and isinstance(name.value, bytes):
            return name.value.decode(encoding, "replace")
    return ""


def _content(window: Any) -> Box:
    shape = window.get_geometry()
    corner = shape.root.translate_coords(window, 0, 0)
    return Box(corner.x, corner.y, shape.width, shape.height)


def _lineage(window: Any) -> list[Any]:
    """Return the window and its ancestors, without the root."""
    tree = window.query_tree()
    return [window, *_lineage(tree.parent)] if tree.parent else []


class X11Watcher:
    """The `Watcher` of one window on X11.

    It follows events, so that it also notices what came and went between two looks.
    """

    def __init__(self, window: DesktopWindow) -> None:
        self._display = Display()
        self._root = self._display.screen().root
        self._window = self._display.create_resource_object("window", window.handle)
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask)
        self._window.change_attributes(event_mask=WATCHED, onerror=lambda *_: True)
        self._display.sync()
        self._place: Box | Pause | None = None
        self._grabbed = False

    def sight(self) -> Box | Pause:
        try:
            # A round trip: every event up to now has arrived once it returns.
            focus = self._display.get_input_focus().focus
            lapse = self._follow_events(by_pointer=focus == X.PointerRoot)
            self._place = self._place or self._locate()
            if isinstance(self._place, Box) and (self._grabbed or not self._has(focus)):
                return Pause.UNFOCUSED
            return lapse or self._place
        except ConnectionClosedError:
            return Pause.CLOSED
        except XError as error:
            gone = getattr(error.resource_id, "id", error.resource_id) == self._window.id
            return Pause.CLOSED if gone else Pause.SETTLING

    def close(self) -> None:
        with suppress(ConnectionClosedError):
            self._display.close()

    def _follow_events(self, by_pointer: bool) -> Pause | None:
        """Consume the pending events, and return any reason to pause that they give.

        `by_pointer` says that the focus follows the pointer.
        """
        lapse = None
        while self._display.pending_events():
            event, self._place = self._display.next_event(), None
            inward = getattr(event, "detail", None) == X.NotifyInferior
            if event.type == X.FocusIn:
                self._grabbed = False
            elif event.type == X.FocusOut and not inward:
                # A menu, a screen locker or a password prompt takes the keys, but not the focus.
                self._grabbed, lapse = event.mode == X.NotifyGrab, Pause.UNFOCUSED
            elif event.type == X.LeaveNotify and by_pointer and not inward:
                lapse = Pause.UNFOCUSED if event.mode == X.NotifyNormal else lapse
            elif event.type == X.VisibilityNotify and event.state != X.VisibilityUnobscured:
                lapse = Pause.COVERED
        return lapse

    def _has(self, focus: Any) -> bool:
        """Return whether the watched window gets the keys, given X's current input focus."""
        if focus in (X.PointerRoot, self._root):
            return bool(self._root.query_pointer().child == _lineage(self._window)[-1])
        return bool(focus) and (focus == self._window or self._window in _lineage(focus))

    def _locate(self) -> Box | Pause:
        """Return the window's box, or the reason to pause if it is unmapped or covered."""
        # Under a compositor every window counts as visible, so the stack has to be read.
        if self._window.get_attributes().map_state != X.IsViewable:
            return Pause.OFF_SCREEN
        box = _content(self._window)
        stack = self._root.query_tree().children
        frame = _lineage(self._window)[-1]
        if frame not in stack:
            return Pause.SETTLING
        for above in stack[stack.index(frame) + 1 :]:
            state = above.get_attributes()
            if state.map_state == X.IsViewable and state.win_class == X.InputOutput:
                shape = above.get_geometry()
                border = 2 * shape.border_width
                if box.shared_area(
                    Box(shape.x, shape.y, shape.width + border, shape.height + border)
                ):
                    return Pause.COVERED
        return box
