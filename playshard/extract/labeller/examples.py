"""What a labeller learns from: steps with true actions, and what the picture did in each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Pixels, Times
from playshard.extract.labeller.motion import BLANK, WORKING_SIZE, MotionMeter, is_still
from playshard.extract.labeller.pictures import Shrinker, game_area, grey, one_thread, resized
from playshard.media.reader import Video
from playshard.media.reframe import cropped
from playshard.schemas.channels import Channel
from playshard.schemas.labeller import GLANCE
from playshard.schemas.recording import View
from playshard.vision.scene import text_bits


@dataclass(frozen=True)
class TrainingExample:
    """One player's part in a recording. Step t leads from its frame to that of step t + 1."""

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
        return np.asarray(~np.isnan(self.actions).any(axis=1))


@dataclass(frozen=True)
class TrainingSet:
    game: str | None
    fps: float
    channels: tuple[Channel, ...]
    examples: list[TrainingExample]


@dataclass(frozen=True)
class MotionJob:
    """The job of decoding one lesson."""

    example: TrainingExample
    file: Path  # for the motion of all lessons, as float16 `[rows, WIDTH]`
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
    """How a lesson's play looks."""

    glances: list[Pixels]
    texts: list[bytes]  # as in `Scene`
    still: Flags  # [steps]


@one_thread()
def measure_example(job: MotionJob) -> AppearanceSamples:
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
