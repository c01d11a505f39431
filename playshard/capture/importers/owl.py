"""Import OWL Control sessions: a folder with `recording.mp4`, `inputs.csv` and `metadata.json`."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize

from playshard.capture.importers.control_events import ControlEvents
from playshard.capture.importers.events import EVENT_OPTIONS, MALFORMED, EventCollector
from playshard.capture.importers.interface import Imported, Importer, VideoInfo
from playshard.errors import PlayshardError
from playshard.logs.account import OTHER_EVENTS, OTHER_PADS
from playshard.logs.movements import WHEEL_NOTCH
from playshard.logs.options import LogOptions
from playshard.logs.sheet import column_name
from playshard.logs.text_file import open_text
from playshard.schemas.channels import GAMEPAD, MOUSE
from playshard.schemas.recording import Tags
from playshard.schemas.time import SECOND, Nanos, nanos
from playshard.settings import MAX_SETTINGS_BYTES

VIDEO, INPUTS, METADATA = "recording.mp4", "inputs.csv", "metadata.json"
HEADER = ["timestamp", "event_type", "event_args"]
SEPARATOR = re.compile("[,;\t]")  # A spreadsheet may have saved it again.
MARKERS = ("START", "END", "VIDEO_START", "VIDEO_END", "HOOK_START")

# Windows' virtual-key codes.
MOUSE_BUTTONS = {1: "mouse_left", 2: "mouse_right", 4: "mouse_middle"}
MOUSE_BUTTONS |= {5: "mouse_back", 6: "mouse_forward"}

# The longest event, START with several pads, is a few kilobytes.
MAX_LINE = 1 << 20
# Unix seconds up to the year 2100. Anything later is in another unit.
LATEST_SECONDS = 4_102_444_800

PAD_BUTTONS = {
    **{1: "a", 2: "b", 4: "y", 5: "x", 7: "left_bumper", 8: "right_bumper"},
    **{11: "back", 12: "start", 13: "guide", 14: "left_stick", 15: "right_stick"},
    **{16: "dpad_up", 17: "dpad_down", 18: "dpad_left", 19: "dpad_right"},
}
TRIGGER_BUTTONS = {9: "left_trigger", 10: "right_trigger"}
TRIGGER_AXES = {3: "left_trigger", 6: "right_trigger"}
STICKS = {1: "left_x", 2: "left_y", 4: "right_x", 5: "right_y"}
DPAD = {7: ("dpad_left", "dpad_right"), 8: ("dpad_down", "dpad_up")}

PRESS, VALUE, AXIS = "GAMEPAD_BUTTON", "GAMEPAD_BUTTON_VALUE", "GAMEPAD_AXIS"

# An analogue reading of a button or the d-pad counts as a press from half way.
PRESSED = 0.5
# A pad gets a new id each time that it is plugged in.
MAX_PADS = 256


class _OwlPad:
    """The events of one gamepad, translated to the standard layout.

    One control can be reported by several kinds of event. Only its most precise kind is used.
    """

    def __init__(self) -> None:
        self._tracks: defaultdict[tuple[str, str], ControlEvents] = defaultdict(ControlEvents)

    def __len__(self) -> int:
        return sum(map(len, self._tracks.values()))

    def take(self, time: Nanos, kind: str, index: int, value: float) -> bool:
        """Store one gamepad event, and return whether it is of a known control.

        `kind` is its event type, and `index` the button's or axis's number.
        """
        readings: dict[str, float] = {}
        if kind == AXIS and index in DPAD:
            readings = dict(zip(DPAD[index], (value <= -PRESSED, value >= PRESSED), strict=True))
        elif kind == AXIS and (name := STICKS.get(index) or TRIGGER_AXES.get(index)):
            readings[name] = value
        elif kind in (PRESS, VALUE) and index in TRIGGER_BUTTONS:
            readings[TRIGGER_BUTTONS[index]] = value
        elif kind in (PRESS, VALUE) and index in PAD_BUTTONS:
            readings[PAD_BUTTONS[index]] = value >= PRESSED
        for name, reading in readings.items():
            self._tracks[name, kind].add(time, reading)
        return bool(readings)

    def hold(self, time: Nanos, state: dict[str, Any]) -> None:
        """Store the buttons and axes that the START event says were already held."""
        for index in state.get("digital", ()):
            self.take(time, PRESS, index, True)
        for kind, part in ((VALUE, "analog"), (AXIS, "axis")):
            for index, value in state.get(part, {}).items():
                if value:
                    self.take(time, kind, int(index), value)

    def tracks(self) -> dict[str, ControlEvents]:
        """Return each channel's events, of the most precise kind of event that reported it."""
        best: dict[str, ControlEvents] = {}
        for name in {name for name, _ in self._tracks}:
            trigger = name in TRIGGER_AXES.values()
            ranking = (VALUE, AXIS, PRESS) if trigger else (PRESS, VALUE, AXIS)
            kind = next(kind for kind in ranking if (name, kind) in self._tracks)
            track = self._tracks[name, kind]
            best[name] = _from_rest(track) if trigger and kind == AXIS else track
        return best


def _from_rest(track: ControlEvents) -> ControlEvents:
    """Rescale a trigger to 0 to 1 if its driver gave it an axis's whole range, with -1 at rest."""
    if all(block.value.min(initial=0) > -PRESSED for block in track.blocks()):
        return track
    scaled = ControlEvents()
    for block in track.blocks():
        for time, value in zip(block.time, block.value, strict=True):
            scaled.add(time, (value + 1) / 2)
    return scaled


class _OwlEvents:
    """What has been gathered from the lines of `inputs.csv`. Times are Unix nanoseconds."""

    def __init__(self, events: EventCollector) -> None:
        self.events = events
        self.markers: dict[str, Nanos] = {}
        self.pads: defaultdict[str, _OwlPad] = defaultdict(_OwlPad)
        self.first, self.last = LATEST_SECONDS * SECOND, 0

    def take(self, time: Nanos, kind: str, arguments: Any) -> None:
        """Store one event, given its type and its parsed JSON arguments."""
        tracks = self.events.tracks
        if kind in MARKERS:
            self.markers.setdefault(kind, time)
            if kind == "START" and isinstance(arguments, dict):
                self._held(time, arguments.get("inputs", {}))
        elif kind in ("FOCUS", "UNFOCUS"):
            self.events.focus.add(time, kind == "FOCUS")
        elif kind == "KEYBOARD":
            self.events.key(time, arguments[0], arguments[1])
        elif kind == "MOUSE_BUTTON" and arguments[0] in MOUSE_BUTTONS:
            tracks[MOUSE_BUTTONS[arguments[0]]].add(time, arguments[1])
        elif kind == "MOUSE_BUTTON":
            self.events.unknown_button(time, "mouse", arguments[0], arguments[1])
        elif kind == "MOUSE_MOVE":
            dx, dy = arguments
            tracks["mouse_dx"].add(time, dx)
            tracks["mouse_dy"].add(time, dy)
        elif kind == "SCROLL":
            tracks["mouse_wheel"].add(time, arguments[0] / WHEEL_NOTCH)
        elif kind.startswith("GAMEPAD_"):
            index, value, *pad = arguments
            if len(self.pads) > MAX_PADS:
                raise ValueError(pad)
            is_known = self.pads[str(*pad)].take(time, kind, index, value)
            if kind == PRESS and not is_known:
                self.events.unknown_button(time, "pad", index, value)
            elif not is_known:
                self.events.left[OTHER_EVENTS] += 1
        else:
            self.events.left[OTHER_EVENTS] += 1
        self.first, self.last = min(self.first, time), max(self.last, time)

    def _held(self, time: Nanos, inputs: dict[str, Any]) -> None:
        """Store the keys and buttons that the START event says were already held."""
        for code in inputs.get("keyboard", ()):
            self.take(time, "KEYBOARD", [code, True])
        for code in inputs.get("mouse", ()):
            self.take(time, "MOUSE_BUTTON", [code, True])
        # Older versions knew one pad, and gave it no id.
        only = {part: inputs.get(f"gamepad_{part}", {}) for part in ("digital", "analog")}
        for name, state in {"": only, **inputs.get("gamepads", {})}.items():
            self.pads[name].hold(time, state)

    def busiest_pad(self) -> dict[str, ControlEvents]:
        """Return the events of the gamepad that has the most, by channel.

        Pads are not merged: Windows can report one pad twice, and an idle one drifts.
        """
        busiest = max(self.pads.values(), key=len, default=_OwlPad())
        self.events.left[OTHER_PADS] = sum(map(len, self.pads.values())) - len(busiest)
        return busiest.tracks()


class OwlImporter(Importer):
    """The importer for OWL Control's session folders."""

    folder_files = (VIDEO, INPUTS, METADATA)
    honours = (*EVENT_OPTIONS, "paused")

    def recognizes(self, log: Path) -> bool:
        return log.name == INPUTS and log.with_name(METADATA).is_file()

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        """Read the keys, the mouse and the busiest pad, timed from the video's start marker."""
        parsed = _OwlEvents(EventCollector(log, options))
        _read_events(log, parsed)
        markers, notes = parsed.markers, []
        start = markers.get("VIDEO_START", markers.get("START"))
        if start is None and options.offset is None:
            cause = "it has neither VIDEO_START nor START, so the video's zero is unknown"
            raise PlayshardError(log, cause, "Give minus the first frame's Unix time as --offset.")
        zero = (start or 0) - nanos(options.offset or 0)
        # Until the hook the picture is black, so what was done is no answer to it.
        begin = max(markers.get("START", parsed.first), markers.get("HOOK_START", 0))
        known = range(begin, markers.get("END", parsed.last + 1))
        if known.stop <= zero or known.start > zero + video.times[-1]:
            raise PlayshardError(log, "no event falls within the video", "Check --offset.")
        if "END" not in markers:
            notes.append("it has no END, so the actions after its last event are unknown")
        if 0 in parsed.events.focus.series().value:
            notes.append(
                "the game lost the focus, and the actions are unknown until it had it again"
            )
        if sum(map(bool, parsed.pads.values())) > 1:
            notes.append("it holds several gamepads, and the one with the most events is kept")
        parsed.events.tracks.update(parsed.busiest_pad())
        actions = parsed.events.action_log(MOUSE + GAMEPAD, zero, known, notes)
        ends = (markers[name] - zero for name in ("END", "VIDEO_END") if name in markers)
        return Imported(replace(actions, stopped=min(ends, default=None)), _game(log.parent))


def _read_events(path: Path, parsed: _OwlEvents) -> None:
    """Feed each line of `inputs.csv` to `parsed`.

    The inner quotes of the JSON are not escaped, so no CSV reader can take these lines.
    """
    with open_text(path, MAX_LINE, "replace") as file:
        for number, line in enumerate(file, 1):
            cells = [cell.strip(' \t\r\n,;"') for cell in SEPARATOR.split(line, 2)]
            if not any(cells) or (number == 1 and [cell.lower() for cell in cells] == HEADER):
                continue
            parsed.events.count()
            try:
                parsed.take(*_event(*cells))
            except MALFORMED:
                if not line.endswith(("\n", "\r")):
                    return  # The recorder was stopped in mid-line.
                cause = "not a time in Unix seconds, an event type and its JSON arguments"
                remedy = "Give the file as OWL Control wrote it, or remove the line."
                raise PlayshardError(f"{path}, line {number}", cause, remedy) from None


def _event(stamp: str, kind: str, arguments: str) -> tuple[Nanos, str, Any]:
    """Parse a line's three cells into Unix nanoseconds, the event type and its arguments."""
    seconds = Decimal(stamp)
    if not 0 <= seconds < LATEST_SECONDS:
        raise ValueError(stamp)
    # A spreadsheet that saves the file again doubles the inner quotes.
    return int(seconds * SECOND), _kind(kind), json.loads(arguments.replace('""', '"') or "[]")


@lru_cache
def _kind(cell: str) -> str:
    return column_name(normalize("NFKC", cell)).upper()


def _game(folder: Path) -> str | None:
    """Return the name of the game's program from the folder's metadata, or None.

    Nothing else of the metadata is used, because it identifies the player's machine.
    """
    try:
        with (folder / METADATA).open("rb") as file:
            program = json.loads(file.read(MAX_SETTINGS_BYTES))["game_exe"]
        return Tags(game=PureWindowsPath(program).stem).game
    except (OSError, *MALFORMED):
        return None
