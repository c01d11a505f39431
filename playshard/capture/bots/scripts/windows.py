"""Do for a private display what a window manager would, and measure how often its game draws."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from Xlib import X
from Xlib.error import CatchError, ConnectionClosedError, XError
from Xlib.ext import damage

from playshard.schemas.time import DEFAULT_FPS

# Measured rates are rounded down to these, so that the episodes of one game mostly share a rate.
RATES = (5, 8, 10, 12, 15, 20, 24, 30, 60)
# A game that is this much slower than one of those is meant to have it.
RATE_SLACK = 0.93
MEASURED_SECONDS = 2.0
# Parts that are drawn within this many milliseconds of a picture's first belong to it.
SAME_PICTURE_MS = 12


class Windows:
    """The windows of an X display with no window manager. It takes its connection's events."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def focus(self) -> None:
        """Give the input focus to the topmost window. Without it, many games ignore the mouse."""
        with suppress(XError, ConnectionClosedError):  # A window can close at any moment.
            for window in reversed(self._connection.screen().root.query_tree().children):
                facts = window.get_attributes()
                if facts.map_state == X.IsViewable and not facts.override_redirect:
                    if not self._has_focus(window):
                        window.set_input_focus(X.RevertToPointerRoot, X.CurrentTime, CatchError())
                        self._connection.sync()
                    return

    def _has_focus(self, top: Any) -> bool:
        """Tell whether a window or one of its parts has the focus."""
        window = self._connection.get_input_focus().focus
        while not isinstance(window, int) and window != top:
            window = window.query_tree().parent
        return not isinstance(window, int)

    def drawing_rate(self) -> float:
        """Watch the screen for a while, and return how many pictures the game draws in a second.

        A game that draws only when something changes, and so hardly at all, gets the usual rate.
        """
        connection = self._connection
        connection.damage_query_version()
        watch = connection.screen().root.damage_create(damage.DamageReportRawRectangles)
        connection.sync()
        time.sleep(MEASURED_SECONDS)
        connection.damage_destroy(watch)
        connection.sync()
        events = (connection.next_event() for _ in range(connection.pending_events()))
        return rate_of(event.timestamp for event in events if hasattr(event, "damage"))


def rate_of(stamps: Iterable[int]) -> float:
    """Return the rate of a game that drew at these milliseconds within `MEASURED_SECONDS`."""
    pictures, began = 0, -SAME_PICTURE_MS
    for stamp in stamps:
        if stamp - began >= SAME_PICTURE_MS:
            pictures, began = pictures + 1, stamp
    slower = [rate for rate in RATES if rate * RATE_SLACK <= pictures / MEASURED_SECONDS]
    return max(slower, default=DEFAULT_FPS)
