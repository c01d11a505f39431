"""Let a user's own program write a recording. Frames and events go in, and a folder comes out."""

import uuid
from array import array
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from playshard.arrays import Pixels
from playshard.capture.state_log import event_log
from playshard.errors import UsageError
from playshard.files import sha256_of
from playshard.locations import locate
from playshard.media.picture import Picture
from playshard.media.timestamps import MAX_FPS, MAX_HOURS
from playshard.media.writer import LOSSLESS, VideoWriter, h264
from playshard.recordings.drafts import Draft, new_draft, prepare_root
from playshard.recordings.folder import folder_name
from playshard.recordings.search import find_by_id
from playshard.schemas.geometry import Size
from playshard.schemas.recording import Player, Recording, Tags, View
from playshard.schemas.state import GivenState, parse_state
from playshard.schemas.tables import Frames
from playshard.schemas.time import DEFAULT_FPS, SECOND, nanos


class RecordingWriter:
    """A writer that makes one recording from frames and events, for use in a `with` block.

    The recording appears at `path` when the block ends without an error.

    `channels` gives each one's kind: button, trigger, axis, delta or position. `state` is names, or
    gives each one's kind: level, amount or flag. `people=False` says that no name or face can be on
    screen, so that a build paints and filters nothing. With `shown`,
    an event is what its frame shows; else it is what was done on seeing the frame at its time.
    """

    def __init__(
        self,
        output: str | PathLike[str],
        channels: Mapping[str, str],
        *,
        fps: float = DEFAULT_FPS,
        state: GivenState = (),
        name: str = "recording",
        game: str | None = None,
        map: str | None = None,
        player: str | None = None,
        people: bool = True,
        shown: bool = False,
        lossless: bool = False,
    ) -> None:
        if not 0 < fps <= MAX_FPS:
            raise UsageError(f"fps={fps}", "out of range", f"Give more than 0, up to {MAX_FPS}.")
        self.path: Path | None = None
        self._root, self._name, self._fps = locate(output), name, fps
        self._people, self._shown, self._lossless = people, shown, lossless
        self._tags, self._state = Tags.given(game, map, player), parse_state(state)
        self._events = event_log(channels, self._state)
        self._times, self._size = array("q"), Size(0, 0)
        self._drafting, self._video_file = ExitStack(), ExitStack()
        self._draft: Draft | None = None
        self._video: VideoWriter | None = None

    def __enter__(self) -> Self:
        prepare_root(self._root)
        self._draft = self._drafting.enter_context(
            new_draft(self._root, self._name, uuid.uuid4().hex)
        )
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._drafting:
            self._video_file.close()
            if not failure:
                self.path = self._commit()

    def add_frame(self, rgb: Pixels, seconds: float | None = None) -> None:
        """Append an RGB frame, uint8 `[height, width, 3]`, at `seconds` after the first frame.

        Without `seconds`, the frames follow each other at `fps`.
        """
        if not self._draft:
            raise UsageError("RecordingWriter", "it is not open", "Use it in a with block.")
        pixels = np.asarray(rgb)
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or min(pixels.shape[:2]) < 2:
            cause = f"it is {pixels.dtype} {list(pixels.shape)}"
            raise UsageError(f"frame {len(self._times)}", cause, "Give uint8 [height, width, 3].")
        earliest = self._times[-1] / SECOND + 0.5 / MAX_FPS if self._times else 0
        latest = MAX_HOURS * 3600 if self._times else 0
        if not earliest <= (len(self._times) / self._fps if seconds is None else seconds) <= latest:
            remedy = "Give rising times, in seconds from the first frame."
            raise UsageError(f"frame {len(self._times)}", f"its time is {seconds}", remedy)
        if not self._video:
            self._size = size = Size(pixels.shape[1], pixels.shape[0])
            file = self._video_file.enter_context((self._draft.path / "p1.mp4").open("wb", 0))
            encoding = LOSSLESS if self._lossless else h264(size)
            self._video = self._video_file.enter_context(
                VideoWriter(file, size, self._fps, encoding)
            )
        time = None if seconds is None else nanos(seconds)
        self._times.append(self._video.write(Picture.from_array(pixels), time))

    def add_event(self, seconds: float, name: str, value: float) -> None:
        """Note that a channel or state value took `value`, `seconds` after the first frame.

        Events may come in any order. A value holds until the next of its name, and NaN is unknown.
        Before its first event, a channel is at rest, and an amount or a flag is 0. Each event of an
        amount counts once.
        """
        self._events.add(seconds, name, value)

    def _commit(self) -> Path:
        """Store the recording and return its folder.

        If it is there already, only update its tags.
        """
        if not (self._draft and self._times):
            raise UsageError("RecordingWriter", "it got no frame", "Call add_frame.")
        frames, video = Frames.unbroken(self._times), self._draft.path / "p1.mp4"
        actions = self._events.action_log(frames.time, self._shown)
        width, height = self._size
        view = View(video=video.name, width=width, height=height, frames=len(frames), fps=self._fps)
        recording = Recording(
            id=actions.recording_id(sha256_of(video), frames),
            source="import",
            people=self._people,
            channels=tuple(one for one in actions.channels if one.name not in self._state),
            state=tuple(self._state),
            state_kinds={name: kind for name, kind in self._state.items() if kind.gathered_as},
            views=(view,),
            players=(Player(timing=actions.timing),),
        )
        if stored := find_by_id(self._root, recording.id):
            return stored.update(
                self._tags.apply(stored.recording.replace(people=self._people))
            ).path
        draft = replace(self._draft, final=self._root / folder_name(self._name, recording.id))
        return draft.commit(self._tags.apply(recording), [frames], [actions.log]).path
