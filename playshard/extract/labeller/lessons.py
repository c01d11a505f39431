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
class Lesson:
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
class Course:
    game: str | None
    fps: float
    channels: tuple[Channel, ...]
    lessons: list[Lesson]


@dataclass(frozen=True)
class Watching:
    """The job of decoding one lesson."""

    lesson: Lesson
    file: Path  # for the motion of all lessons, as float16 `[rows, WIDTH]`
    first_row: int
    sample_every: int  # steps

    @property
    def subject(self) -> Path:
        return self.lesson.path

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + len(self.lesson))


@dataclass(frozen=True)
class Samples:
    """How a lesson's play looks."""

    glances: list[Pixels]
    texts: list[bytes]  # as in `Scene`
    still: Flags  # [steps]


@one_thread()
def watch(job: Watching) -> Samples:
    lesson, meter = job.lesson, MotionMeter()
    video = Video(lesson.video)
    area = game_area(video, lesson.view, lambda: np.unique(lesson.video_times))
    shrink, samples = Shrinker(WORKING_SIZE), Samples([], [], np.zeros(len(lesson), bool))
    sampled = set(np.flatnonzero(lesson.usable)[:: job.sample_every].tolist())
    with job.file.open("r+b") as file:
        file.seek(job.first_row * BLANK.nbytes)
        for step, whole in enumerate(video.at(lesson.video_times)):
            picture = cropped(whole, area)
            small = shrink(picture)
            if step in sampled:
                samples.glances.append(resized(small, GLANCE))
                samples.texts.append(text_bits(picture))
            motion = meter.next(grey(small), bool(step and lesson.seconds[step - 1]))
            if step:
                samples.still[step - 1] = is_still(motion)
                file.write(motion.tobytes())
    return samples
