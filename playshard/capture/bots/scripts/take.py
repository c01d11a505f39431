"""One recording that a script makes: its inputs, its state values and its ending."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from playshard.arrays import Times
from playshard.capture.bots.scripts.display import VirtualDisplay
from playshard.capture.pointer import PointerTrack
from playshard.capture.record.session import Session, SessionSettings
from playshard.capture.state_log import event_log
from playshard.errors import UsageError
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.schemas.channels import has_pointer
from playshard.schemas.geometry import Box
from playshard.schemas.recording import Tags
from playshard.schemas.state import EPISODE_FLAGS, GivenState, episode_log, parse_state
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND, nanos


class Take:
    """A recording of a private display, which runs from `with` until `stop`."""

    def __init__(
        self,
        root: Path,
        settings: SessionSettings,
        display: VirtualDisplay,
        state: GivenState,
        delay: float | None,
    ) -> None:
        self._display, self._delay, self._state = display, delay, parse_state(state)
        self.period = 1 / settings.fps  # seconds
        self._channels = {channel.name for channel in settings.channels}
        if taken := sorted(self._state.keys() & {*self._channels, *EPISODE_FLAGS}):
            cause = "a channel or a mark of the episode has this name"
            raise UsageError(f"state {taken[0]}", cause, "Rename it.")
        self._events, self._began = event_log({}, self._state), Session.now()
        self._session, self._running = Session(root, settings), ExitStack()
        self._pointer = PointerTrack(self._session.log) if has_pointer(settings.channels) else None

    def __enter__(self) -> Self:
        self._running.enter_context(self._session)
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def require(self, channel: str) -> None:
        """Raise if the recording lacks this channel.

        An input that is not logged would make frames that their labels cannot explain.
        """
        if channel not in self._channels:
            remedy = "Name the key in start_recording, or give it mouse=True."
            raise UsageError(channel, "this input is no channel of the recording", remedy)

    def log_input(self, channel: str, value: float) -> None:
        self._session.log(channel, Session.now(), float(value))

    def log_state(self, name: str, value: float) -> None:
        if name not in self._state:
            remedy = f'Name it in start_recording, as in state=["{name}"].'
            raise UsageError(name, "the recording has no such state value", remedy)
        self._events.add((Session.now() - self._began) / SECOND, name, float(value))

    def log_pointer(self, clicks: bool = False) -> None:
        """Log where the pointer is now. The game may have moved it, or hidden its cursor."""
        if self._pointer:
            time, display = Session.now(), self._display
            area = Box(0, 0, *display.size)
            self._pointer.see(time, display.pointer(), area, display.cursor.look())
            if clicks:
                self._pointer.press(Session.now())

    def check(self) -> None:
        """Raise what has ended the recording early, if anything has."""
        if self._session.ending.is_set():
            self._session.stop()

    def stop(self, terminal: bool | None) -> RecordingFolder:
        """Finish the recording. Unless `terminal` is None, it is marked as a whole episode."""
        folder = self._session.stop()
        self._running.close()
        frames, kinds = folder.frames(0).time, dict(self._state)
        logged = self._events.action_log(frames - self._began).log
        state = {name: self._on_frames(series, frames) for name, series in logged.items()}
        if terminal is not None:
            kinds |= EPISODE_FLAGS
            state |= episode_log(frames, True, terminal)
        if state:
            write_log(log_path(folder.path, 0), {**folder.log(0), **state})
        recording = folder.recording.replace(state=tuple(kinds), state_kinds=kinds)
        delay = None if self._delay is None else nanos(self._delay)
        return folder.update(Tags(delay=delay).apply(recording))

    def _on_frames(self, series: Series, frames: Times) -> Series:
        """Put logged values on the frames' clock, and within the frames.

        A script logs its first values just as the first frame is grabbed, so all those of the first
        step belong to that frame.
        """
        time = (series.time + self._began).clip(max=frames[-1])
        time[time < frames[0] + nanos(self.period)] = frames[0]
        return Series(time, series.value, series.confidence)
