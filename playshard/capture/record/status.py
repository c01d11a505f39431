"""Show a running recording's status line, and warn of trouble while it can still be put right."""

import logging
import threading
from collections import deque
from collections.abc import Sized
from datetime import timedelta

from rich.live import Live
from rich.text import Text

from playshard.capture.record.clock import now
from playshard.capture.record.freezes import is_black
from playshard.capture.record.session import Session
from playshard.capture.record.window import USE_OBS, Gate, Pause
from playshard.progress import LOG_EVERY_SECONDS, console, counted
from playshard.schemas.time import SECOND, Nanos, nanos

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 0.25

# The rate is that of the last two seconds.
RATE_SAMPLES = 9

# A picture that is black for this long gets a warning. A fade between scenes is shorter.
BLACK_FOR: Nanos = 3 * SECOND
# So does the lack of any input for this long, which is more than a moment's thought.
SILENT_FOR: Nanos = 4 * SECOND

# Every 8th row and column is looked at for black.
SAMPLE_STEP = 8

# A control shows in the status line from this value on, which is past a stick's drift.
SHOWN_FROM = 0.1

# More drops than this share of the frames will cost whole clips.
MANY_DROPS = 0.05

REMEDIES = {
    "the picture is black": f"Set the game to a borderless window, or {USE_OBS}.",
    "the picture stands still": (
        "It answers no input. If the game is moving, the capture has frozen. "
        f"Set the game to a borderless window, or {USE_OBS}."
    ),
    "no input arrives": "Check the pad with playshard devices, or give --keys or --mouse.",
    "many frames are dropped": "Lower --fps, or the size of the game's window.",
}


def dropped_text(session: Session) -> str:
    """Return words such as "3 dropped, 5 s frozen" for the frames that a session has lost."""
    lost, repeated = session.lost
    text = f"{lost:,} dropped" + (f" ({repeated:,} repeated pictures)" if repeated else "")
    frozen = sum(freeze.until - freeze.since for freeze in session.watch.freezes)
    return text + (f", {frozen / SECOND:,.0f} s frozen" if frozen else "")


class Status:
    """The status line of a running recording, and the warnings that go with it."""

    def __init__(self, session: Session, gate: Gate, pads: Sized) -> None:
        self._session, self._gate, self._pads = session, gate, pads
        self._began = self._lit = self._resumed = now()
        self._counts: deque[tuple[Nanos, int]] = deque([(self._began, 0)], RATE_SAMPLES)
        self._warned: set[str] = set()

    def show(self, ending: threading.Event) -> None:
        """Refresh the status line until `ending` is set.

        Run it on a thread, as a terminal can block.
        """
        logged, pause = now(), None
        with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as ui:
            while not ending.wait(REFRESH_SECONDS):
                line = self._line()
                current = pause if self._gate.pause is Pause.SETTLING else self._gate.pause
                if console.is_terminal:
                    ui.update(Text(line, no_wrap=True, overflow="ellipsis"), refresh=True)
                elif current != pause or now() - logged >= nanos(LOG_EVERY_SECONDS):
                    logged, pause = now(), current
                    logger.info(line)

    def _line(self) -> str:
        """Return the current status line, and log a warning for each trouble that is new."""
        time, tally = now(), self._session.tally
        self._counts.append((time, tally.frames))
        then, frames = self._counts[0]
        last_input, held = self._session.inputs.activity()
        pause, troubles = self._gate.pause, self._troubles(last_input)
        for trouble in troubles:
            if trouble not in self._warned:
                self._warned.add(trouble)
                other_way = "record without --obs" if self._session.feed else USE_OBS
                logger.warning(f"{trouble}. {REMEDIES[trouble].replace(USE_OBS, other_way)}")
        rate = (tally.frames - frames) * SECOND / (time - then)
        pads = len(self._pads)
        parts = [
            str(timedelta(seconds=(time - self._began) // SECOND)),
            f"paused: {pause}" if pause else f"{rate:.0f} fps",
            dropped_text(self._session),
            f"{self._session.spool.size / 1e6:,.1f} MB",
            *(trouble.upper() for trouble in troubles),
            counted(pads, "pad") if pads else "no pad",
            *(
                name if value == 1 else f"{name} {value:+.2f}"
                for name, value in held.items()
                if abs(value) >= SHOWN_FROM and not pause
            ),
        ]
        return "  ".join(parts)

    def _troubles(self, last_input: Nanos | None) -> list[str]:
        """Return what is wrong with the recording now, as keys of `REMEDIES`."""
        time, tally = now(), self._session.tally
        if (picture := tally.latest) is None:
            self._lit = self._resumed = time
        elif not is_black(picture[::SAMPLE_STEP, ::SAMPLE_STEP]):
            self._lit = time
        found = (
            time - self._lit > BLACK_FOR,
            picture is not None and self._session.watch.current is not None,
            time - max(last_input or 0, self._resumed) > SILENT_FOR,
            time - self._began > BLACK_FOR and self._session.lost[0] > MANY_DROPS * tally.frames,
        )
        return [trouble for trouble, present in zip(REMEDIES, found, strict=True) if present]
