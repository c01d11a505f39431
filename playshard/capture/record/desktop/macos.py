"""List and watch windows on macOS, by Quartz. Boxes are in points, and grabs in physical pixels."""

from typing import Any

import objc
import Quartz

from playshard.capture.record.window import DesktopWindow, Pause
from playshard.errors import UsageError
from playshard.schemas.geometry import Box

ON_SCREEN = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements

# The Dock keeps an empty window over the whole screen, and the pointer can be a window too.
SEE_THROUGH_LAYERS = {
    Quartz.CGWindowLevelForKey(key)
    for key in (Quartz.kCGDockWindowLevelKey, Quartz.kCGCursorWindowLevelKey)
}


def require_screen_permission() -> None:
    """Ask macOS for permission to record the screen, and raise if it is refused.

    Without it, grabs succeed but show only the wallpaper.
    """
    if not Quartz.CGPreflightScreenCaptureAccess() and not Quartz.CGRequestScreenCaptureAccess():
        remedy = (
            "Allow it under System Settings > Privacy & Security > Screen Recording "
            "and open the terminal again."
        )
        raise UsageError("screen", "macOS does not let this terminal record it", remedy)


def windows() -> list[DesktopWindow]:
    """Return the windows that have a title."""
    return [
        DesktopWindow(int(facts["kCGWindowNumber"]), str(facts["kCGWindowName"]), _box(facts))
        for facts in _listed(Quartz.kCGWindowListExcludeDesktopElements)
        if facts.get("kCGWindowName")
    ]


class MacWatcher:
    """The `Watcher` of one window on macOS."""

    def __init__(self, window: DesktopWindow) -> None:
        self._number = window.handle

    def sight(self) -> Box | Pause:
        with objc.autorelease_pool():  # Else this thread keeps every list until it ends.
            return self._sight()

    def _sight(self) -> Box | Pause:
        above: list[Any] = []
        for facts in _listed(ON_SCREEN):
            if facts["kCGWindowNumber"] == self._number:
                # The foremost window of the ordinary layer, 0, is the one that gets the keys.
                if any(other["kCGWindowLayer"] == 0 for other in above):
                    return Pause.UNFOCUSED
                box = _box(facts)
                return (
                    Pause.COVERED if any(box.shared_area(_box(other)) for other in above) else box
                )
            if facts["kCGWindowAlpha"] and facts["kCGWindowLayer"] not in SEE_THROUGH_LAYERS:
                above.append(facts)
        exists = Quartz.CGWindowListCreateDescriptionFromArray([self._number])
        return Pause.OFF_SCREEN if exists else Pause.CLOSED

    def close(self) -> None:
        """Do nothing, since this watcher holds no resources."""


def _listed(options: int) -> Any:
    """Return Quartz's descriptions of the windows, from front to back."""
    return Quartz.CGWindowListCopyWindowInfo(options, Quartz.kCGNullWindowID) or ()


def _box(facts: Any) -> Box:
    return Box(*(int(facts["kCGWindowBounds"][side]) for side in ("X", "Y", "Width", "Height")))
