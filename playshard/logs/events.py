"""Collect the events that a user's program reports one by one into an `ActionLog`."""

import math
from array import array
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import TypeAdapter, ValidationError

from playshard.arrays import Times
from playshard.errors import UsageError
from playshard.logs.action_log import ActionLog
from playshard.logs.clock import snapped
from playshard.media.timestamps import MAX_HOURS
from playshard.schemas.channels import Channel, Kind, Name
from playshard.schemas.recording import Timing
from playshard.schemas.stored import field_errors
from playshard.schemas.tables import Series
from playshard.schemas.time import ROUNDING, nanos

# A dataset holds float32.
LARGEST_VALUE = float(np.finfo(np.float32).max)


class EventLog:
    """A log that a program fills with events, each a time, a name and a value.

    Every channel is at rest, and every state value unknown, until its first event.
    """

    def __init__(self, channels: Mapping[str, str], state: Sequence[str] = ()) -> None:
        """Start an empty log. `channels` gives each one's kind, such as button or axis."""
        try:
            self._channels = TypeAdapter(tuple[Channel, ...]).validate_python(
                [{"name": name, "kind": kind} for name, kind in dict(channels).items()]
            )
            self._state = TypeAdapter(tuple[Name, ...]).validate_python(state)
        except ValueError as error:
            cause = field_errors(error) if isinstance(error, ValidationError) else "not a mapping"
            raise UsageError("channels", cause, 'Write it as in {"steer": "axis"}.') from None
        if len({*channels, *state}) < len(channels) + len(state):
            raise UsageError("state", "two values have one name", "Rename one.")
        self._kinds = {channel.name: channel.kind for channel in self._channels}
        self._rows = {name: (array("q"), array("d")) for name in (*channels, *state)}

    def add(self, seconds: float, name: str, value: float) -> None:
        """Note that a channel or state value took `value`, `seconds` after the first frame.

        Events may come in any order. A value holds until the next of its name, and NaN is unknown.
        """
        if name not in self._rows:
            raise UsageError(
                name, "no such channel or state value", f"Use {', '.join(self._rows)}."
            )
        if not abs(seconds) < MAX_HOURS * 3600:
            remedy = "Give the seconds from the first frame."
            raise UsageError(name, f"an event's time is {seconds}", remedy)
        kind = self._kinds.get(name, Kind.DELTA)  # A state value has no range, like a delta.
        fits = kind.is_valid(value) and abs(value) <= LARGEST_VALUE
        if not (fits or math.isnan(value)):
            allowed = kind.describe_valid(largest=LARGEST_VALUE)
            raise UsageError(name, f"it is {value} at {seconds} s", f"Give {allowed}.")
        times, values = self._rows[name]
        times.append(nanos(seconds))
        values.append(value)

    def action_log(self, frames: Times, shown: bool = False) -> ActionLog:
        """Return the events as a log of the video whose frames are at these nanoseconds.

        `shown` says that an event is what its frame shows, not what was done on seeing it.
        """
        log = {}
        for name, (times, values) in self._rows.items():
            # An event whose time differs from a frame's only by rounding means that frame.
            time, value = snapped(np.array(times, np.int64), frames, ROUNDING), np.array(values)
            if name in self._kinds:
                time, value = np.insert(time, 0, time.min(initial=0)), np.insert(value, 0, 0)
            order = np.argsort(time, kind="stable")
            log[name] = Series.of(time[order], value[order])
        return ActionLog(self._channels, self._state, log, Timing.SHOWN if shown else Timing.INPUT)
