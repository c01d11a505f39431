"""Running a labeller on a video: every frame goes in, and a log with a row for each comes out.

A video that is faster than the labeller has frames skipped, and each answer is spread over them.
"""

import logging
from array import array

import numpy as np

from playshard.errors import PlayshardError
from playshard.extract.labeller.choice import Chosen
from playshard.extract.labeller.pictures import LONGEST_SPAN, stride_for
from playshard.media.picture import Picture
from playshard.media.reframe import cropped
from playshard.schemas.geometry import Box
from playshard.schemas.tables import Frames, Log, Series
from playshard.schemas.time import ROUNDING, SECOND, Nanos

logger = logging.getLogger(__name__)

# A cause that makes more than this share of the steps unknown is worth a line to the user.
NOTABLE_UNKNOWN = 0.01


class Labelling:
    """Feeds one video's frames to a labeller at its own rate, and turns the answers into a log."""

    def __init__(self, labeller: Chosen, name: object, fps: float, area: Box) -> None:
        own_fps = labeller.fps or fps
        if own_fps > LONGEST_SPAN * fps:
            cause = (
                f"it has {fps:g} frames a second, and the labeller needs {own_fps / LONGEST_SPAN:g}"
            )
            raise PlayshardError(name, cause, "Train a labeller on recordings of a lower rate.")
        self._labeller, self._name, self._area = labeller, name, area
        self._period = SECOND / own_fps
        self._shortest = (stride_for(fps, own_fps) - 0.5) * SECOND / fps
        self._pass, self._count = labeller.start(), 0
        self._taken = array("q")  # the numbers of the frames that the labeller got
        self._last: Nanos | None = None

    def add(self, time: Nanos, picture: Picture, cut: bool) -> None:
        """Take the video's next frame. `cut` says that play was interrupted just before it."""
        since = 0 if cut or self._last is None else time - self._last
        if not since or since >= self._shortest:
            followed = since <= LONGEST_SPAN * self._period + ROUNDING
            self._pass.add(time, cropped(picture, self._area), followed * since / self._period)
            self._taken.append(self._count)
            self._last = time
        self._count += 1

    def log(self, frames: Frames) -> Log:
        """Finish labelling, and return a log with the action that followed each frame.

        The action after the last frame is unknown.
        """
        estimates = self._pass.finish()
        taken = np.array(self._taken)
        taken = taken[taken < len(frames)]
        counts = np.diff(taken)
        for why, flags in estimates.strange.items():
            if flags.sum() > NOTABLE_UNKNOWN * len(flags):
                logger.warning(
                    f"{self._name}: {flags.mean():.0%} of the frames {why}, "
                    "so their actions are unknown."
                )
        log = {}
        for index, channel in enumerate(self._labeller.channels):
            values, confidence = np.full(len(frames), np.nan), np.zeros(len(frames))
            own = estimates.values[: len(counts), index]
            values[: taken[-1]] = np.repeat(
                own / counts if channel.kind.is_movement else own, counts
            )
            confidence[: taken[-1]] = np.repeat(estimates.confidence[: len(counts), index], counts)
            log[channel.name] = Series.of(
                frames.time, values, np.where(np.isnan(values), 0, confidence)
            )
        return log
