"""The screen of each frame of some clips, from the runs that the index stores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Flags, Integers
from playshard.schemas.screens import UNSEEN

SCREEN_COLUMNS = ["screens", "screen_frames"]


@dataclass(frozen=True)
class ScreenRuns:
    """Clips that lie end to end, divided into runs in which no view's screen changes."""

    names: Sequence[str]
    starts: Integers  # [runs + 1] the place of each run's first frame, then the end
    shown: Integers  # [runs, views] places in `names`
    wanted: Flags  # [runs] whether every view shows one of the screens that were asked for

    @classmethod
    def of(
        cls, clips: pa.Table, views: int, names: Sequence[str], asked: Sequence[str] | None
    ) -> "ScreenRuns":
        """Read the index's rows. A clip that was built with no screens is one unseen run."""
        frames = clips["frames"].combine_chunks()
        whole = pa.ListArray.from_arrays(np.arange(len(frames) + 1, dtype=np.int32), frames)
        lengths = pc.list_flatten(pc.coalesce(clips["screen_frames"], whole)).to_numpy()
        screens = pc.list_flatten(pc.fill_null(clips["screens"], [UNSEEN] * views))
        shown = pc.index_in(screens, pa.array(names)).to_numpy().reshape(-1, views)
        chosen = set(map(str.casefold, names if asked is None else asked))
        wanted = np.array([name.casefold() in chosen for name in names])[shown].all(axis=1)
        return cls(names, np.append(0, np.cumsum(lengths, dtype=np.int64)), shown, wanted)

    def at(self, places: Integers) -> Integers:
        """Return the screens of the frames at these places, as `[frames, views]`."""
        return self.shown[self._runs_at(places)].astype(np.int64)

    def in_clips(self, starts: Integers, wholly: bool) -> Flags:
        """Flag the clips with a wanted screen, or `wholly` so. `starts` are as in `ClipIndex`."""
        combine = np.logical_and if wholly else np.logical_or
        return np.asarray(combine.reduceat(self.wanted, self._runs_at(starts[:-1])))

    def within(self, origins: Integers, stops: Integers, every: int) -> tuple[Integers, Integers]:
        """Cut stretches of places down to their wanted parts, and return those in the same form.

        Each part begins a multiple of `every` frames after its stretch does.
        """
        changes = self.starts[1:-1][np.diff(self.wanted)]
        firsts = np.union1d(origins, changes)
        ends = np.append(firsts[1:], self.starts[-1])
        own = np.searchsorted(origins, firsts, "right") - 1
        is_wanted = self.wanted[self._runs_at(firsts)]
        firsts, ends = firsts + (origins[own] - firsts) % every, np.minimum(ends, stops[own])
        is_wanted &= firsts < ends
        return firsts[is_wanted], ends[is_wanted]

    def _runs_at(self, places: Integers) -> Integers:
        return np.asarray(np.searchsorted(self.starts, places, "right") - 1)


def stored_screens(tables: Sequence[pa.Table]) -> list[str]:
    """Return the names of all screens in these indexes, in alphabetical order."""
    found = (pc.unique(pc.list_flatten(table["screens"])).to_pylist() for table in tables)
    return sorted({UNSEEN}.union(*found))
