"""Find the window to record, and decide when the pixels in its place may be stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from playshard.capture.record.clock import now
from playshard.errors import UsageError
from playshard.schemas.geometry import Box
from playshard.schemas.time import MILLISECOND, Nanos

USE_OBS = "record with OBS (playshard record --obs)"
# After another window leaves, its pixels stay until the game redraws or an animation ends.
SETTLE: Nanos = 400 * MILLISECOND


@dataclass(frozen=True)
class DesktopWindow:
    """One program's window on the desktop."""

    handle: int
    title: str
    box: Box  # its content, in the desktop's coordinates


class Pause(StrEnum):
    """The reasons for which nothing is stored, in the words that the user sees."""

    ASKED = "the hotkey was pressed"
    UNFOCUSED = "the window lacks the focus"
    COVERED = "the window is covered"
    OFF_SCREEN = "the window is not all on the screen"
    SETTLING = "the picture is settling"
    CLOSED = "the window was closed"


class Watcher(Protocol):
    """A tracker of one window's place, focus and visibility. Each system has its own."""

    def sight(self) -> Box | Pause:
        """Return the window's box if it is focused and in plain view, or else why to pause."""

    def close(self) -> None: ...


def find_window(windows: Sequence[DesktopWindow], title: str) -> DesktopWindow:
    """Return the window with this title, or else the only one whose title contains it."""
    wanted, subject = title.casefold(), f"--window {title}"
    # A terminal's title often repeats the command, and so the title that it asks for.
    found = [w for w in windows if wanted in w.title.casefold() and "--window" not in w.title]
    found = [window for window in found if window.title.casefold() == wanted] or found
    if not found:
        remedy = "Start the game first; playshard devices lists the windows."
        raise UsageError(subject, "no window has this in its title", remedy)
    if len(found) > 1:
        cause = f"several windows match ({'; '.join(window.title for window in found)})"
        raise UsageError(subject, cause, "Give more of the title, or close the others.")
    return found[0]


class Gate:
    """The decision, before each grab, of which box to grab or why to pause.

    `sight` reports on the target. After any change, the gate stays shut for `settle` nanoseconds.
    """

    def __init__(self, sight: Callable[[], Box | Pause], settle: Nanos) -> None:
        self._sight, self._settle = sight, settle
        self._seen: Box | Pause | None = None
        self._since: Nanos = 0
        self.held = False  # by the hotkey
        self.pause: Pause | None = None  # why the last look gave nothing

    @property
    def place(self) -> Box | None:
        """Where the target was in plain view at the last `look`, even if the gate stayed shut."""
        return seen if isinstance(seen := self._seen, Box) else None

    @property
    def box(self) -> Box | None:
        """The box that the last `look` returned."""
        return None if self.pause else self.place

    def look(self) -> Box | None:
        """Check the target again. Returns the box to grab, or None with `pause` set."""
        seen = self._sight()
        if seen != self._seen:
            self._seen, self._since = seen, now()
        if isinstance(seen, Pause):
            self.pause = seen
        elif self.held:
            self.pause = Pause.ASKED
        elif now() - self._since < self._settle:
            self.pause = Pause.SETTLING
        else:
            self.pause = None
        return self.box
