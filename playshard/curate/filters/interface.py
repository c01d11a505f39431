"""What a filter is given and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from playshard.analysis.meters import may_show_menus
from playshard.analysis.meters.camera import CameraMeter, CameraMotion
from playshard.analysis.meters.picture import THUMBNAIL, FrameStats, PictureMeter
from playshard.analysis.meters.text_grid import TextGridMeter, TextGrids
from playshard.analysis.table import Analysis
from playshard.arrays import Flags, Floats, Indices, Pixels, Times
from playshard.errors import PlayshardError
from playshard.media.picture import Converter
from playshard.media.reader import Video
from playshard.recordings.controls import controls_on_screen
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.recipe import Filters
from playshard.schemas.recording import Recording, View
from playshard.schemas.tables import Frames
from playshard.timing.repeats import Repeats, find_repeats
from playshard.timing.responses import Responses

# In a game whose picture mostly moves, more than this share of it changes from frame to frame,
# on more than this share of the frames.
MIN_CHANGE_OF_PLAY, MOVING_FRAMES = 0.02, 0.25
# In a game of a few shapes on a backdrop, more than this share of the picture is one shade.
MAX_PLAINNESS_OF_PLAY = 0.6
# Shades this close to a frame's commonest one count as that shade.
PLAIN_LEVELS = 10


@dataclass(frozen=True)
class ViewFrames:
    """One view's frames at their own rate, with what the analysis table says of each."""

    folder: RecordingFolder
    index: int
    table: Frames
    fps: float  # the dataset's

    @property
    def view(self) -> View:
        return self.folder.recording.views[self.index]

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self.folder, self.index)

    @property
    def may_show_menus(self) -> bool:
        return may_show_menus(self.folder.recording, self.index)

    @cached_property
    def stats(self) -> FrameStats:
        return FrameStats.of(self.analysis.read(PictureMeter()))

    @cached_property
    def camera(self) -> CameraMotion:
        return CameraMotion.of(self.analysis.read(CameraMeter()))

    @cached_property
    def text(self) -> TextGrids:
        return TextGrids.of(self.analysis.read(TextGridMeter()))

    @cached_property
    def responses(self) -> Responses:
        return Responses(self.stats, self.table.time, controls_on_screen(self.folder, self.index))

    @cached_property
    def repeats(self) -> Repeats:
        return find_repeats(self.responses, self.view, self.fps)

    @property
    def brightness(self) -> Floats:
        """The brightest part of each frame, from 0 to 1."""
        return np.asarray(self.stats.thumbnail.max(axis=1) / np.float32(255))

    @cached_property
    def plainness(self) -> Floats:
        """The share of each frame that has its commonest shade."""
        pictures = self.stats.thumbnail
        usual = np.median(pictures, axis=1).astype(np.uint8)[:, None]
        near = np.maximum(pictures, usual) - np.minimum(pictures, usual) < PLAIN_LEVELS
        return np.asarray(near.mean(axis=1, dtype=np.float32))

    @cached_property
    def moving(self) -> Flags:
        """The frames that show motion, or that repeat a picture in the midst of it."""
        return (self.stats.change > MIN_CHANGE_OF_PLAY) | self.repeats.repeated

    @cached_property
    def is_action_game(self) -> bool:
        """Whether play is a detailed picture that mostly moves, unlike a board or a few shapes."""
        return bool(
            self.moving.mean() > MOVING_FRAMES
            and np.median(self.plainness[self.moving]) < MAX_PLAINNESS_OF_PLAY
        )


@dataclass(frozen=True)
class Play:
    """One recording at the dataset's rate. A step is one frame of the dataset."""

    recording: Recording
    fps: float
    channels: Sequence[Channel]
    state_names: Sequence[str]
    time: Times  # [steps] nanoseconds from the recording's first frame
    actions: Floats  # [steps, players, channels], NaN where unknown
    confidence: Floats  # [steps, players, channels]
    state: Floats  # [steps, players, values]
    known: Flags  # [steps] all actions are known
    resting: Flags  # [steps] no control is in use, also of those that the dataset lacks
    views: Sequence[ViewFrames]
    shown: Indices  # [steps, views] the frame of each view that a step shows
    limits: Filters  # the recipe's
    shortest_clip: int  # the recipe's, in steps
    own_channels: Sequence[Channel]  # the recording's, under the dataset's names

    def __len__(self) -> int:
        return len(self.time)

    def values(self, name: str, player: int = 0) -> Floats:
        """Return one channel or state value of a player, with a value for each step."""
        names = [*(channel.name for channel in self.channels), *self.state_names]
        if name not in names:
            raise PlayshardError(name, "no such channel or state value", f"Use {', '.join(names)}.")
        both = np.concatenate([self.actions[:, player], self.state[:, player]], axis=1)
        return both[:, names.index(name)]

    def thumbnails(self, view: int = 0) -> Pixels:
        """Return each step's grey thumbnail as `[steps, 12, 16]`. That costs no decoding."""
        frames = self.views[view]
        return frames.stats.thumbnail[self.shown[:, view]].reshape(
            -1, THUMBNAIL.height, THUMBNAIL.width
        )

    def frames(self, size: tuple[int, int] | None = None, view: int = 0) -> Iterator[Pixels]:
        """Yield each step's RGB picture, unpainted, at this width and height or else its own."""
        frames = self.views[view]
        convert = Converter(Size(*size) if size else frames.view.size, "rgb24")
        video = Video(frames.folder.video(view))
        return map(convert.pixels, video.at(frames.table.video_time[self.shown[:, view]]))


@dataclass(frozen=True)
class Verdict:
    """A filter's answer: the steps to leave out, and optionally a score for each step."""

    drop: Flags  # [steps]
    score: Floats | None = None  # [steps]


class Filter(ABC):
    """Names the steps to leave out. Its docstring explains its reason in the report."""

    reason: str  # under which its frames are counted
    score_name: str | None = None  # the index's column for each clip's mean score

    @abstractmethod
    def judge(self, play: Play) -> Verdict: ...


class PictureFilter(Filter):
    """Judges every frame of each view, also those that the dataset's rate skips."""

    @abstractmethod
    def judge_view(self, frames: ViewFrames, limits: Filters) -> tuple[Flags, Floats]:
        """Return for each frame whether to leave it out, and its score."""

    def judge(self, play: Play) -> Verdict:
        drops, scores = [], []
        for frames, shown in zip(play.views, play.shown.T, strict=True):
            drop, score = self.judge_view(frames, play.limits)
            drops.append(drop[shown])
            scores.append(score[shown])
        return Verdict(np.any(drops, axis=0), np.mean(scores, axis=0))
