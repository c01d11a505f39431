"""Choose the OBS sources that can capture the game on each system, all without the pointer."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from playshard.capture.record.desktop import this_desktop
from playshard.capture.record.obs.client import Client, Fields
from playshard.capture.record.window import DesktopWindow
from playshard.errors import UsageError
from playshard.schemas.geometry import Box

# Game capture tries to hook a game every few seconds.
CAPTURE_SECONDS = 10
# On Wayland, a person picks the window in a dialog.
DIALOG_SECONDS = 120

GRAPHICS_CAPTURE = 2  # window capture's `method`; the other one gives many games a black picture
WINDOW_STREAM = 1  # screen capture's `type`

# A function that returns the settings with which the game's input shows a window at this box.
Aim: TypeAlias = Callable[[Box], Fields]


@dataclass(frozen=True)
class ObsSource:
    """One kind of OBS input, with the settings that make it capture the game."""

    kind: str
    settings: Fields
    # Returns the aim, given the choices that OBS has just listed for the setting `listed`.
    aim_among: Callable[[list[Fields]], Aim] = lambda choices: lambda box: {}
    listed: str | None = None
    patience: float = CAPTURE_SECONDS


def sources_for(client: Client, window: DesktopWindow | None, wayland: bool) -> list[ObsSource]:
    """Return the sources with which this OBS can capture the game, the best first."""
    system = client.call("GetVersion")["platform"]
    if wayland:
        # Later versions of OBS have the screen capture source in place of the window one.
        kinds = ("pipewire-window-capture-source", "pipewire-screen-capture-source")
        wanted = [ObsSource(kind, {"ShowCursor": False}, patience=DIALOG_SECONDS) for kind in kinds]
    elif system not in ("windows", "macos", "osx"):
        # Later versions of OBS list only xshm_input_v2.
        kinds, whole = ("xshm_input_v2", "xshm_input"), {"screen": 0, "show_cursor": False}
        wanted = [ObsSource(kind, whole, _by_cuts, "screen") for kind in kinds]
    elif not window:
        cause = "on this system it records one game, not a part of the desktop"
        raise UsageError("OBS", cause, "Give --window; playshard devices lists the titles.")
    elif system == "windows":
        wanted = _on_windows(window)
    else:
        settings = {"type": WINDOW_STREAM, "window": window.handle, "show_cursor": False}
        wanted = [ObsSource("screen_capture", settings)]
    present = client.call("GetInputKindList")["inputKinds"]
    if found := [source for source in wanted if source.kind in present]:
        return found[:1] if wayland else found
    if wayland:
        remedy = "Install PipeWire and your desktop's xdg-desktop-portal, and start OBS again."
        raise UsageError("OBS", "it has no source for Wayland's windows", remedy)
    remedy = "Update OBS and the system, or record without --obs."
    raise UsageError("OBS", "it has no source that captures a window here", remedy)


def _on_windows(window: DesktopWindow) -> list[ObsSource]:
    """Return Game Capture and then Window Capture, both aimed at a window by its title."""

    def by_title(choices: list[Fields]) -> Aim:
        """Return the aim that picks our window among `choices`, each listed as title:class:program.

        A window that is not listed gives no picture.
        """
        # Many games put their level or their frame rate into the title.
        titles = {other.handle: other.title for other in this_desktop().windows()}
        title = titles.get(window.handle, window.title).replace("#", "#22").replace(":", "#3A")
        values = (choice["itemValue"] for choice in choices)
        chosen = next((value for value in values if value.startswith(f"{title}:")), "")
        return lambda _: {"window": chosen}

    hooked = {"capture_mode": "window", "capture_cursor": False, "capture_overlays": False}
    plain = {"method": GRAPHICS_CAPTURE, "cursor": False, "client_area": True}
    return [
        ObsSource("game_capture", hooked, by_title, "window"),
        ObsSource("window_capture", plain, by_title, "window"),
    ]


def _by_cuts(screens: list[Fields]) -> Aim:
    """Return the aim that crops X11's first screen to a box.

    Negative cuts reach into other screens.
    """
    first = next(screen for screen in screens if screen["itemValue"] == 0)
    place = re.search(r"(\d+)x(\d+) @ (\d+),(\d+)", first["itemName"])
    assert place
    width, height, x, y = map(int, place.groups())
    return lambda box: {
        "cut_left": box.x - x,
        "cut_top": box.y - y,
        "cut_right": x + width - box.right,
        "cut_bot": y + height - box.bottom,
    }
