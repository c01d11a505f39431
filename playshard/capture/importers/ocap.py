"""Import ocap (Open World Agents) sessions: `X.mcap` with the inputs, beside `X.mkv`."""

import json
from array import array
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from playshard.arrays import Times
from playshard.capture.importers.events import EVENT_OPTIONS, MALFORMED, EventCollector
from playshard.capture.importers.interface import Imported, Importer, VideoInfo
from playshard.capture.importers.mcap import Mcap
from playshard.capture.importers.ocap_pointer import OcapPointer
from playshard.errors import PlayshardError
from playshard.logs.action_log import ActionLog
from playshard.logs.key_names import mouse_button_named
from playshard.logs.options import LogOptions
from playshard.media.timestamps import check_span
from playshard.schemas.channels import MOUSE, POINTER, has_pointer
from playshard.schemas.pointer import Cursor
from playshard.schemas.tables import Frames
from playshard.schemas.time import LONGEST_BRIDGE, MILLISECOND, Nanos, nanos

# Of the topic `window`, which holds titles, only the windows' places are read.
TOPICS = ("screen", "window", "keyboard", "keyboard/state", "mouse", "mouse/state", "mouse/raw")
MOTION = ("mouse_dx", "mouse_dy")
# Windows sets this flag for tablets and remote desktops, which report a position and no motion.
ABSOLUTE_MOTION = 1
# Those messages have a few hundred bytes, and parsed JSON can take thirty times its size.
MAX_MESSAGE_BYTES = 1 << 20

# A message names the frame this close to it, even after a remux to whole milliseconds.
SAME_FRAME: Nanos = MILLISECOND


class _OcapMessages:
    """What has been gathered from an ocap file's messages. Times are Unix nanoseconds."""

    def __init__(self, events: EventCollector) -> None:
        self.events = events
        self.captured = array("q")  # each frame's time in the video file, and then its capture time
        self.pointer = OcapPointer()
        self.topics: set[str] = set()

    def take(self, topic: str, time: Nanos, fields: dict[str, Any]) -> None:
        """Store what one message says: a frame's capture time, or a key or mouse event."""
        tracks = self.events.tracks
        self.pointer.take(topic, time, fields)
        if topic == "screen":
            pts = fields["media_ref"]["pts_ns"] if "media_ref" in fields else fields["pts"]
            self.captured.extend([int(pts), int(fields.get("utc_ns") or time)])
        elif topic == "keyboard":
            self.events.key(time, fields["vk"], fields["event_type"] == "press")
        elif topic == "mouse" and fields["event_type"] == "click":
            tracks[_channel(fields["button"])].add(time, fields["pressed"])
        elif topic == "mouse" and fields["event_type"] == "scroll":
            tracks["mouse_wheel"].add(time, fields.get("dy") or 0)
        elif topic == "mouse/raw":
            for name, axis in zip(MOTION, "xy", strict=True):
                if fields.get("us_flags", 0) & ABSOLUTE_MOTION:
                    tracks[name].add_unknown(time)
                else:
                    field = f"last_{axis}" if "last_x" in fields else f"d{axis}"
                    tracks[name].add(time, fields[field])
        # The first state says what was held at the start. Later ones race with the events.
        elif topic == "keyboard/state" and topic not in self.topics:
            for code in fields["buttons"]:
                self.events.key(time, code, True)
        elif topic == "mouse/state" and topic not in self.topics:
            for button in fields["buttons"]:
                tracks[_channel(button)].add(time, 1)
        self.topics.add(topic)


def _channel(button: str) -> str:
    """Return the channel of a button that ocap calls `left` or `x1`, say."""
    return mouse_button_named(f"mouse_{button}") or "mouse_unknown"


class OcapImporter(Importer):
    """The importer for ocap's `.mcap` logs."""

    suffixes = (".mcap",)
    honours = EVENT_OPTIONS

    def read(self, log: Path, video: VideoInfo, options: LogOptions) -> Imported:
        """Read the keys and the mouse, and time the frames by when ocap captured them."""
        parsed, messages = _OcapMessages(EventCollector(log, options)), Mcap(log)
        first, last = np.iinfo(np.int64).max, 0
        for topic, time, data in messages:
            parsed.events.count()
            first, last = min(first, time), max(last, time)
            if topic in TOPICS:
                if len(data) > MAX_MESSAGE_BYTES:
                    cause = f"a message on the topic {topic} has over {MAX_MESSAGE_BYTES >> 20} MiB"
                    raise PlayshardError(log, cause, "Check that ocap made this file.")
                try:
                    parsed.take(topic, time, json.loads(data))
                except MALFORMED:
                    cause = f"a message on the topic {topic} is not as ocap 0.3 to 0.5 writes it"
                    raise PlayshardError(log, cause, "Check that ocap made this file.") from None

        view = video.view.replace(held=True)
        if not parsed.captured and not messages.whole:
            note = f"{log}: it is cut off before its first frame, so the video has no actions."
            return Imported(ActionLog((), (), {}, notes=(note,)), view=view)
        shown = _capture_times(log, np.reshape(parsed.captured, (-1, 2)), video)
        check_span(log, shown)
        # Pointer positions are no substitute for motion: a game that locks the pointer has none.
        moves = "mouse/raw" in parsed.topics
        mouse = [channel for channel in MOUSE if moves or channel.name not in MOTION]
        notes = []
        if not moves:
            notes.append("it has no raw mouse motion, so there is no mouse_dx or mouse_dy")
        if parsed.pointer.has_places:
            mouse += POINTER
            notes += parsed.pointer.add_to(parsed.events.tracks, video.view.size)
        if not messages.whole:
            notes.append("it is cut off or damaged, so the actions after that are unknown")
        # The last message of a whole file is often a press, which needs a step to be part of.
        known = range(first, last + LONGEST_BRIDGE * messages.whole)
        zero = int(shown[0]) - nanos(options.offset or 0)
        frames = Frames(shown - shown[0], video.times, np.zeros(len(shown), bool))
        actions = parsed.events.action_log(mouse, zero, known, notes)
        if has_pointer(actions.channels):  # ocap captures the cursor with the picture.
            actions = replace(actions, cursors_in_video=(Cursor.SYSTEM,))
        return Imported(actions, frames=frames, view=view)


def _capture_times(path: Path, captured: Times, video: VideoInfo) -> Times:
    """Return when each frame of the video was on screen, in Unix nanoseconds.

    `captured` has rows of a frame's time in the video file and its capture time. The video's own
    timestamps will not do: ocap stamps a picture with the time at which it began to wait for it,
    which is when the picture before came. A letter would show before its key press.
    """
    stamps = video.times + video.start
    named, times = captured.T
    frame = np.searchsorted(stamps, named - SAME_FRAME).clip(0, len(stamps) - 1)
    found = np.abs(stamps[frame] - named) <= SAME_FRAME
    if found.sum() <= min(len(named), len(stamps)) / 2:
        cause = "its screen messages do not name the frames of the video beside it"
        raise PlayshardError(path, cause, "Put the video that ocap wrote with it there, unedited.")
    frame, times = frame[found], times[found]

    following = np.append(stamps[1:], stamps[-1])
    lags = np.sort(times - following[frame])
    shown = following + lags[len(lags) // 2]
    shown[frame] = times
    # Frames that were handed over together still need times of their own.
    spacing = np.arange(len(shown)) * MILLISECOND
    return np.asarray(np.maximum.accumulate(shown - spacing) + spacing)
