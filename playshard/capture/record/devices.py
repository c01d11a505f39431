"""What there is to record."""

from collections.abc import Iterator
from contextlib import closing

from playshard.capture.record.desktop import this_desktop
from playshard.capture.record.pads import BackendName, open_backend
from playshard.capture.record.pads.events import Plugged
from playshard.capture.record.screen import open_screen
from playshard.schemas.geometry import Box

# Some systems announce their pads only a moment after they are asked.
DISCOVERY_POLLS, DISCOVERY_SECONDS = 4, 0.05


def device_lines(backend: BackendName) -> Iterator[str]:
    """Pads come first, because they can be listed without a display."""
    with closing(open_backend(backend)) as pads:
        events = [event for _ in range(DISCOVERY_POLLS) for event in pads.poll(DISCOVERY_SECONDS)]
    plugged = [event for event in events if isinstance(event, Plugged)]
    for pad in plugged:
        yield f"{'pad':<12}{'Xbox layout' if pad.standard else 'plain axes':<24}{pad.name}"
    if not plugged:
        yield f"{'pad':<12}none"
    with open_screen() as screen:
        for number, box in enumerate(screen.monitors()[1:], 1):
            yield f"{f'monitor {number}':<12}{_place(box)}"
        for window in this_desktop().windows():
            # A title is another program's text, and must not steer the terminal.
            title = "".join(char if char.isprintable() else " " for char in window.title)
            yield f"{'window':<12}{_place(window.box):<24}{title}"


def _place(box: Box) -> str:
    return ",".join(map(str, box))
