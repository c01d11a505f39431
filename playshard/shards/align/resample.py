"""Which source frame each step of a dataset shows, and when that step begins."""

from dataclasses import dataclass

import numpy as np

from playshard.arrays import Flags, Indices, Times
from playshard.schemas.recording import View
from playshard.schemas.tables import Frames
from playshard.schemas.time import SECOND, Nanos, exact_rate
from playshard.timing.repeats import longest_gap


@dataclass(frozen=True)
class Picks:
    """The frames of one view that the steps of one unbroken stretch show."""

    frame: Indices  # [steps] rows of the view's frame table
    bounds: Times  # [steps + 1] step i lasts from bounds[i] to bounds[i + 1]
    present: Flags  # [steps] False where this view's capture was interrupted


class Timeline:
    """A view's frames, to be shown at another rate or at their own.

    Without `fps`, each frame is one step. A frame that is `final` ends an episode: it gets exactly
    one step at any rate, and play is cut after it.
    """

    def __init__(
        self, view: View, frames: Frames, fps: float | None, final: Flags | None = None
    ) -> None:
        self.times, self._held, self._each_frame = frames.time, view.held, fps is None
        self._final = np.zeros(len(frames), bool) if final is None else final
        fps = fps or view.fps
        self._source_period = SECOND / float(exact_rate(view.rate))
        self._period = SECOND / float(exact_rate(fps))
        # A frame this much after a beat still belongs to it, so jitter neither skips nor repeats.
        self._early = 0 if self._each_frame else int(min(self._source_period, self._period) * 0.499)
        broken = frames.cut.copy()
        broken[1:] |= self._final[:-1]
        if not view.held:
            broken[1:] |= np.diff(self.times) > longest_gap(view.rate, fps)
        broken[:1] = True
        self._firsts = np.flatnonzero(broken)
        self._lasts = np.append(self._firsts[1:], len(frames)) - 1

    @property
    def period(self) -> Nanos | None:
        """The time between source frames, or None where the capture has no steady rate."""
        return None if self._held else round(self._source_period)

    def beats(self) -> list[Times]:
        """Return for each unbroken stretch the times of its steps, and the last one's end."""
        return [
            self._stretch(int(first), int(last))
            for first, last in zip(self._firsts, self._lasts[: len(self._firsts)], strict=True)
        ]

    def _stretch(self, first: int, last: int) -> Times:
        times = self.times[first : last + 1]
        if not (self._each_frame or self._final[last]):
            return self._beat(times)
        end = self.times[last + 1 : last + 2].min(initial=times[-1] + round(self._source_period))
        if not self._each_frame and len(times) > 1:
            beat = self._beat(times)
            before = max(np.searchsorted(beat, times[-1] - self._early), 1)
            times = np.append(beat[:before], times[-1])
        return np.append(times, end)

    def _beat(self, times: Times) -> Times:
        origin = int(times[0]) + (0 if self._held else self._phase(times))
        span = (times[-1] - origin) / self._period
        reach = self._early / self._period
        # The last picture of a held capture must get a step; it comes on no beat of its own.
        steps = int(np.ceil(span - reach) if self._held else np.floor(span + reach)) + 1
        offsets: Times = np.rint(np.arange(max(steps, 1) + 1) * self._period).astype(np.int64)
        return offsets + origin

    def _phase(self, times: Times) -> Nanos:
        """Return how far the capture's beat is from its first frame, which may have come late."""
        turns = np.exp(2j * np.pi * (times - times[0]) / self._source_period).mean()
        phase = np.angle(turns) / (2 * np.pi) * self._source_period
        return int(np.clip(round(phase, -4), -self._early, self._early))

    def pick(self, beat: Times) -> Picks:
        """Choose the frame that is on screen at each of the beat's times."""
        due = beat[:-1]
        latest = np.searchsorted(self.times, due + self._early, "right") - 1
        frame = np.maximum(latest, 0)
        stretch = np.searchsorted(self._firsts, frame, "right") - 1
        # How long a stretch's last frame stays on screen.
        stay = self._period if self._held else self._source_period - self._early
        present = (latest >= 0) & (due - self.times[self._lasts[stretch]] <= stay)
        # The first step after a cut in this view marks it, for a beat that knows no such cut.
        present[1:] &= (stretch[1:] == stretch[:-1]) | ~present[:-1]

        # A step begins when its frame appeared, so that all done before is seen in that frame.
        fresh = (np.diff(latest, prepend=-1) > 0) & (self.times[frame] > due - self._period)
        bounds = np.append(np.where(fresh, self.times[frame], due), beat[-1])
        return Picks(frame, bounds, present)
