"""Store an episode of a game that moves in steps.

Each step's frames and actions go in, and a recording with exact labels comes out. Its last
frame is the final observation, on which nobody acted.
"""

import json
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.arrays import Pixels
from playshard.errors import PlayshardError
from playshard.files import write_atomically
from playshard.media.picture import Picture
from playshard.media.writer import LOSSLESS, VideoWriter
from playshard.recordings.drafts import Draft, new_draft
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.recording import DelaySource, Player, Recording, Tags, View, seat
from playshard.schemas.state import EPISODE_FLAGS, StateKind, episode_log
from playshard.schemas.tables import Frames, Log, Series

# This file in a recording's folder holds the seed and settings that play the episode again.
ORIGIN = "origin.json"

# Frames are encoded this many bytes at a time. An emulator and an encoder that take turns after
# each small frame push each other out of the processor's caches.
BATCH_BYTES = 4 << 20


@dataclass(frozen=True)
class EpisodeLayout:
    """What is known of an episode's recording before its first frame."""

    game: str
    map: str | None
    fps: float
    channels: tuple[Channel, ...]
    state: Mapping[str, StateKind]  # without the flags that mark the episode
    players: int = 1
    people: bool = False


class EpisodeWriter:
    """A writer of one episode's recording, to which `show` and `note` add a step at a time.

    Its videos are lossless, so that a dataset can be as exact as the engine.
    """

    def __init__(
        self, draft: Draft, recording_id: str, layout: EpisodeLayout, files: ExitStack
    ) -> None:
        self._draft, self._id, self._layout, self._files = draft, recording_id, layout, files
        self._writers: list[VideoWriter] = []
        self._sizes: list[Size] = []
        self._times = array("q")
        self._rows = array("d")
        self._row_length = layout.players * (len(layout.channels) + len(layout.state))
        self._waiting: list[list[Pixels]] = []
        self._shown = self._batch = 0
        self._colour: Pixels | None = None  # of the first pixel
        self._is_blank = True
        self._terminal: bool | None = None  # None until the episode has ended

    def __len__(self) -> int:
        """Return the number of whole steps. Ctrl-C may come between a frame and its values."""
        return len(self._rows) // self._row_length

    @property
    def is_between_steps(self) -> bool:
        """Whether every frame has its values, which after Ctrl-C the last one may lack."""
        return self._shown == len(self)

    def show(self, frames: Sequence[Pixels]) -> None:
        """Add each player's next RGB frame. The pixels are not needed afterwards."""
        self._shown += 1
        if not self._writers:
            self._open(frames)
        self._waiting.append([frame.copy() for frame in frames])
        if len(self._waiting) >= self._batch:
            self._encode()
        for frame in frames if self._is_blank else ():
            self._colour = frame[0, 0].copy() if self._colour is None else self._colour
            self._is_blank &= bool((frame == self._colour).all())

    def note(self, values: Sequence[float]) -> None:
        """Add one player's values for the frame just shown: the channels, then the state values.

        Call it once for each player, in order, after each `show`.
        """
        self._rows.extend(values)

    def end(
        self, frames: Sequence[Pixels], state: Sequence[Sequence[float]], terminal: bool
    ) -> None:
        """Add each player's final observation and state values.

        `terminal` says that the game ended the episode, and not a limit.
        """
        self.show(frames)
        for values in state:
            self.note([*[0.0] * len(self._layout.channels), *values])
        self._terminal = terminal

    def check_pictures(self, subject: str) -> None:
        """Raise if all the frames so far are of one colour."""
        if self._is_blank and self._colour is not None:
            cause = f"every frame of its episode is of one colour, RGB {self._colour.tolist()}"
            remedy = "Check that it draws by hand. Some games do not with SDL_VIDEODRIVER=dummy."
            raise PlayshardError(subject, cause, remedy)

    def commit(
        self, tags: Tags, origin: Mapping[str, object], begins: bool = True
    ) -> RecordingFolder:
        """Finish the videos and store the recording.

        `origin` holds the settings that replay it. A later piece of an episode `begins` none.
        """
        layout = self._layout
        self._encode()
        self._files.close()
        del self._times[len(self) :]
        del self._rows[len(self._times) * self._row_length :]
        if not self._times:
            raise PlayshardError(
                layout.game, "it was stopped before its first frame", "Play again."
            )
        views = [
            View(video=_video(view), width=width, height=height, frames=len(self), fps=layout.fps)
            for view, (width, height) in enumerate(self._sizes)
        ]
        recording = Recording(
            id=self._id,
            source="generate",
            game=layout.game,
            map=layout.map,
            people=layout.people,
            channels=layout.channels,
            state=(*layout.state, *EPISODE_FLAGS),
            state_kinds={**layout.state, **EPISODE_FLAGS},
            views=tuple(views),
            players=(Player(delay_source=DelaySource.EXACT if layout.people else None),)
            * layout.players,
        )
        write_atomically(self._draft.path / ORIGIN, json.dumps(origin, indent=2).encode() + b"\n")
        frames = [Frames.unbroken(self._times)] * layout.players
        flags = episode_log(np.asarray(self._times), begins, self._terminal)
        logs = [{**self._log(recording, player), **flags} for player in range(layout.players)]
        return self._draft.commit(tags.apply(recording), frames, logs)

    def _encode(self) -> None:
        """Encode the waiting frames. After Ctrl-C the rest are dropped, so that none is skipped."""
        waiting, self._waiting = self._waiting, []
        for frames in waiting:
            for writer, frame in zip(self._writers, frames, strict=True):
                time = writer.write(Picture.from_array(frame))
            self._times.append(time)

    def _open(self, frames: Sequence[Pixels]) -> None:
        self._batch = BATCH_BYTES // sum(frame.nbytes for frame in frames)
        for view, frame in enumerate(frames):
            self._sizes.append(size := Size(frame.shape[1], frame.shape[0]))
            # A buffered file would raise Ctrl-C inside PyAV's callback, which swallows it.
            path = self._draft.path / _video(view)
            file = self._files.enter_context(path.open("wb", buffering=0))
            writer = VideoWriter(file, size, self._layout.fps, LOSSLESS)
            self._writers.append(self._files.enter_context(writer))

    def _log(self, recording: Recording, player: int) -> Log:
        """Return one player's log, with a row wherever a value changes and for every movement."""
        layout, times = self._layout, np.asarray(self._times)
        names = [channel.name for channel in layout.channels] + list(layout.state)
        deltas = {name for name, kind in recording.gathered_kinds.items() if kind.is_movement}
        columns = np.asarray(self._rows).reshape(len(self), layout.players, len(names))[:, player].T
        log = {}
        for name, values in zip(names, columns, strict=True):
            # A value holds until the next row, but each movement is a row of its own.
            rows = np.append(True, values[1:] != values[:-1]) | (name in deltas)
            confidence = np.ones(len(values))
            if self._terminal is not None and name not in layout.state:
                rows[-1], confidence[-1] = True, 0
            log[name] = Series.of(times[rows], values[rows], confidence[rows])
        return log


@contextmanager
def writing_episode(
    root: Path, name: str, recording_id: str, layout: EpisodeLayout
) -> Iterator[EpisodeWriter]:
    """Open an `EpisodeWriter` below `root`, which leaves nothing behind unless it is committed."""
    with new_draft(root, name, recording_id) as draft, ExitStack() as files:
        yield EpisodeWriter(draft, recording_id, layout, files)


def _video(view: int) -> str:
    return f"{seat(view)}.mp4"
