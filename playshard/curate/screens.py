"""What a profile's screens mean for a recording's steps: which are left out, and which stay."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from playshard.analysis.screens.recognize import screen_names, screens_on_frames
from playshard.arrays import Flags, Indices
from playshard.curate.filters.interface import ViewFrames
from playshard.schemas.profile import Profile
from playshard.schemas.screens import PLAY, UNSEEN


@dataclass(frozen=True)
class StepScreens:
    """The screen that each view shows at each step."""

    profile: Profile
    names: Sequence[str]
    shown: Indices  # [steps, views] places in `names`

    @classmethod
    def of(cls, views: Sequence[ViewFrames], frames: Indices, profile: Profile) -> "StepScreens":
        """Recognize the screens. `frames` is the frame of each view that each step shows."""
        shown = [screens_on_frames(v.analysis, profile)[frames[:, v.index]] for v in views]
        return cls(profile, screen_names(profile.screens), np.column_stack(shown))

    @property
    def unseen(self) -> Flags:
        """Flag, for each step and view, a screen that the profile lacks."""
        return self._among([UNSEEN])

    @property
    def unwanted(self) -> Flags:
        """Flag the steps at which any view shows a screen that is left out."""
        names = [name for name, screen in self.profile.screens.items() if not screen.keep]
        return np.asarray(self._among(names).any(axis=1))

    @property
    def vouched_for(self) -> Flags:
        """Flag the steps at which a kept screen is recognized by its edges, as play never is."""
        names = [name for name, screen in self.profile.screens.items() if screen.keep]
        return np.asarray((self._among(names) & ~self._among([PLAY])).any(axis=1))

    def runs(self, steps: slice) -> tuple[list[str], list[int]]:
        """Return the runs of some steps: each view's screen in each run, and their lengths."""
        shown = self.shown[steps]
        starts = np.flatnonzero(np.diff(shown, axis=0, prepend=-1).any(axis=1))
        names = [self.names[place] for place in shown[starts].ravel().tolist()]
        return names, np.diff(starts, append=len(shown)).tolist()

    def _among(self, names: Sequence[str]) -> Flags:
        return np.asarray(np.array([name in names for name in self.names])[self.shown])
