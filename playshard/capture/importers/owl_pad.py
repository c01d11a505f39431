"""OWL Control's gamepad events in the standard layout."""

from collections import defaultdict
from typing import Any

from playshard.capture.importers.events import Track
from playshard.schemas.time import Nanos

BUTTONS = {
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


class Pad:
    """One control can come as several kinds of event. Only its most telling kind is used."""

    def __init__(self) -> None:
        self._tracks: defaultdict[tuple[str, str], Track] = defaultdict(Track)

    def __len__(self) -> int:
        return sum(map(len, self._tracks.values()))

    def take(self, time: Nanos, kind: str, index: int, value: float) -> None:
        readings: dict[str, float] = {}
        if kind == AXIS and index in DPAD:
            readings = dict(zip(DPAD[index], (value <= -PRESSED, value >= PRESSED), strict=True))
        elif kind == AXIS and (name := STICKS.get(index) or TRIGGER_AXES.get(index)):
            readings[name] = value
        elif kind in (PRESS, VALUE) and index in TRIGGER_BUTTONS:
            readings[TRIGGER_BUTTONS[index]] = value
        elif kind in (PRESS, VALUE) and index in BUTTONS:
            readings[BUTTONS[index]] = value >= PRESSED
        for name, reading in readings.items():
            self._tracks[name, kind].add(time, reading)

    def hold(self, time: Nanos, state: dict[str, Any]) -> None:
        """Take what START says was held already."""
        for index in state.get("digital", ()):
            self.take(time, PRESS, index, True)
        for kind, part in ((VALUE, "analog"), (AXIS, "axis")):
            for index, value in state.get(part, {}).items():
                if value:
                    self.take(time, kind, int(index), value)

    def tracks(self) -> dict[str, Track]:
        best: dict[str, Track] = {}
        for name in {name for name, _ in self._tracks}:
            trigger = name in TRIGGER_AXES.values()
            ranking = (VALUE, AXIS, PRESS) if trigger else (PRESS, VALUE, AXIS)
            kind = next(kind for kind in ranking if (name, kind) in self._tracks)
            track = self._tracks[name, kind]
            best[name] = _from_rest(track) if trigger and kind == AXIS else track
        return best


def _from_rest(track: Track) -> Track:
    """Some drivers give a trigger the whole range of an axis, with -1 at rest."""
    series = track.series()
    if series.value.min() > -PRESSED:
        return track
    scaled = Track()
    for time, value in zip(series.time, series.value, strict=True):
        scaled.add(time, (value + 1) / 2)
    return scaled
