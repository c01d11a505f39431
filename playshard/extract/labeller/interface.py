"""The base class for a labeller of the user's own: frames go in, and actions come out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from numpy.typing import ArrayLike

from playshard.arrays import Doubles, Pixels


class Labeller(ABC):
    """A model that infers actions from frames.

    It is sent to the workers, so load a large model on first use.
    """

    channels: Mapping[str, str]  # each one's kind: button, trigger, axis or delta
    size: tuple[int, int] = (160, 120)  # the width and height at which it gets the frames
    fps: float | None = None  # of faster video it gets every second or third frame
    context: int = 8  # frames that it needs on either side of a step

    @abstractmethod
    def label(self, frames: Pixels, seconds: Doubles) -> tuple[ArrayLike, ArrayLike]:
        """Return the actions between frames and their confidence, each `[T - 1, channels]`.

        NaN is unknown, and confidence is from 0 to 1.

        `frames` is a piece of unbroken video as RGB `[T, height, width, 3]`, and `seconds` has
        their times. Row t is what was done after seeing frame t, and shows in frame t + 1.
        """
