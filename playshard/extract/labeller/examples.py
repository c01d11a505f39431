"""The labeller's training data: videos with true actions go in, and measured steps come out.

A step leads from one frame to the next. Its motion is measured once, kept in a temporary file, and
read from there in windows.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.analysis.meters.text_grid import text_bits
from playshard.arrays import Doubles, Flags, Floats, Halves, Indices, Pixels, Times
from playshard.extract.labeller.motion import BLANK, DISTANCES, WORKING_SIZE, MotionMeter, is_still
from playshard.extract.labeller.pictures import Shrinker, game_area, grey, resized
from playshard.media.picture import one_thread
from playshard.media.reader import Video
from playshard.media.reframe import cropped
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.labeller import GLANCE
from playshard.schemas.recording import View


@dataclass(frozen=True)
class TrainingExample:
    """One player's video and true actions in one recording.

    Step t leads from its frame to that of step t + 1.
    """

    path: Path
    video: Path
    view: View
    footage: str  # the same for all that shows the same play
    map: str | None
    delay_known: bool
    video_times: Times  # [steps] of each one's frame
    seconds: Doubles  # [steps] that each lasts; 0 where no frame follows
    actions: Floats  # [steps, channels]; NaN where unknown, in a menu or while typing

    def __len__(self) -> int:
        return len(self.video_times)

    @property
    def usable(self) -> Flags:
        """Whether all actions of each step are known."""
        return np.asarray(~np.isnan(self.actions).any(axis=1))


@dataclass(frozen=True)
class TrainingSet:
    """All the examples that one labeller is trained on, with their shared rate and channels."""

    game: str | None
    fps: float
    channels: tuple[Channel, ...]
    examples: list[TrainingExample]


@dataclass(frozen=True)
class MotionJob:
    """The job of decoding one example and writing its motion into a file that all jobs share."""

    example: TrainingExample
    file: Path  # for the motion of all examples, as float16 `[rows, WIDTH]`
    first_row: int
    sample_every: int  # steps

    @property
    def subject(self) -> Path:
        return self.example.path

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + len(self.example))


@dataclass(frozen=True)
class AppearanceSamples:
    """What is kept of one example's frames to learn how the game's play looks."""

    glances: list[Pixels]
    texts: list[bytes]  # as in `Scene`
    still: Flags  # [steps]


@one_thread()
def measure_example(job: MotionJob) -> AppearanceSamples:
    """Decode an example, write each step's motion to the job's file, and return sample frames."""
    example, meter = job.example, MotionMeter()
    video = Video(example.video)
    area = game_area(video, example.view, lambda: np.unique(example.video_times))
    shrink, samples = (
        Shrinker(WORKING_SIZE),
        AppearanceSamples([], [], np.zeros(len(example), bool)),
    )
    sampled = set(np.flatnonzero(example.usable)[:: job.sample_every].tolist())
    with job.file.open("r+b") as file:
        file.seek(job.first_row * BLANK.nbytes)
        for step, whole in enumerate(video.at(example.video_times)):
            picture = cropped(whole, area)
            small = shrink(picture)
            if step in sampled:
                samples.glances.append(resized(small, GLANCE))
                samples.texts.append(text_bits(picture))
            motion = meter.next(grey(small), bool(step and example.seconds[step - 1]))
            if step:
                samples.still[step - 1] = is_still(motion)
                file.write(motion.tobytes())
    return samples


@dataclass(frozen=True)
class StepTable:
    """The steps of all examples end to end, with each step's motion, length and actions."""

    motion: Halves  # [steps, WIDTH]
    span: Floats  # [steps] in periods of the labeller's rate; 0 for a blank row
    actions: Floats  # [steps, channels], NaN where nothing is to be learnt
    kinds: tuple[Kind, ...]

    def take(self, rows: slice) -> "StepTable":
        return StepTable(self.motion[rows], self.span[rows], self.actions[rows], self.kinds)

    def merged(self, bounds: Indices) -> "StepTable":
        """Merge the steps between successive `bounds`, as if only those frames were captured."""
        part = self.take(slice(bounds[0], bounds[-1]))
        starts, counts = bounds[:-1] - bounds[0], np.diff(bounds)
        motion = np.array(part.motion[starts + counts - 1])
        motion[:, DISTANCES] = np.add.reduceat(part.motion[:, DISTANCES].astype(np.float32), starts)
        span = np.add.reduceat(part.span, starts) * (np.minimum.reduceat(part.span, starts) > 0)
        total = np.add.reduceat(part.actions, starts)
        actions = np.select(
            [self.is_binary, self.is_movement],
            [total.clip(max=1), total],
            total / counts[:, None],
        )
        return StepTable(motion, span, actions.astype(np.float32), self.kinds)

    @property
    def is_binary(self) -> Flags:
        """Whether each channel is a button."""
        return np.array([kind.is_binary for kind in self.kinds])

    @property
    def is_movement(self) -> Flags:
        """Whether each channel is a movement, such as the mouse's."""
        return np.array([kind.is_movement for kind in self.kinds])

    def per_period(self) -> Floats:
        """Return the actions, with each movement divided by its step's length to give a speed."""
        spans = np.where(self.is_movement, self.span.clip(0.5)[:, None], 1)
        return np.asarray(self.actions / spans, np.float32)
