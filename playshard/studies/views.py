"""The views that are studied, each with what a default build makes of its frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from playshard.analysis.meter import Meter
from playshard.analysis.meters.sketch import SketchMeter
from playshard.analysis.meters.text import TextMeter
from playshard.analysis.table import Analysis, run_measuring_jobs
from playshard.arrays import Indices
from playshard.curate.examine import examine
from playshard.errors import PlayshardError
from playshard.executors import Workers, open_executor
from playshard.privacy.paint import NameSearch
from playshard.recordings.entry import Entry, ViewArea
from playshard.schemas.geometry import Box, Size
from playshard.schemas.recipe import Recipe
from playshard.shards.builder.analyse import BuildWorkers, FirstPass, run_first_passes
from playshard.shards.builder.cutting import select_clips
from playshard.shards.builder.shape import settle_shape


@dataclass(frozen=True)
class StudiedView:
    """One view of a recording. It holds nothing of the frames, so that memory stays flat."""

    entry: Entry
    index: int
    game: Box  # the part of its picture that the profile describes
    search: NameSearch

    @property
    def meters(self) -> list[Meter]:
        """The meters that a study needs beyond a build's standard ones."""
        return [SketchMeter(self.game), *(self.search.meters if self.entry.form.people else [])]

    @property
    def text_meter(self) -> TextMeter:
        return TextMeter(self.search.area, self.search.scale)

    @property
    def is_measured(self) -> bool:
        return self.open().has(self.meters)

    def open(self) -> Analysis:
        return Analysis(self.entry.open(), self.index)

    def left_out(self) -> dict[str, Indices]:
        """Return, by reason, the frames that a build with no profile leaves out."""
        return {why: np.unique(frames[:, self.index]) for why, frames in _lost(self.entry).items()}


@lru_cache(1)
def _lost(entry: Entry) -> dict[str, Indices]:
    """Return by reason the steps that are left out, each with the frame of every view."""
    folder = entry.open()
    recipe = Recipe(size=folder.recording.views[0].size)
    selection = select_clips(folder, recipe, settle_shape([entry], recipe))
    return {reason: selection.steps.frame[steps] for reason, steps in selection.lost.items()}


def analysed(entries: Sequence[Entry], workers: Workers) -> list[Entry]:
    """Do for these recordings what a first build would, short of encoding them."""
    new = [FirstPass(one, Recipe(), None, True, False) for one in entries if not one.form.examined]
    with open_executor(workers) as pool:
        runners = BuildWorkers.of(pool, workers, entries)
        run_first_passes(new, runners)
        return examine(entries, runners.main)


def game_size(entry: Entry) -> Size:
    """Return the size of a recording's game, with any black border that may be its own."""
    area = ViewArea.of(entry.open().recording.views[0])
    return area.size if area.doubtful else area.game.size


def views_of(entries: Sequence[Entry], size: Size) -> Iterator[StudiedView | PlayshardError]:
    """Yield each view whose game has the shape of `size`, and an error for any other."""
    for entry in entries:
        for index, view in enumerate(entry.open().recording.views):
            if game := view.game_of_shape(size):
                area = ViewArea.of(view).game
                yield StudiedView(entry, index, game, NameSearch.of(area, area.size))
            else:
                cause = f"its {view.size} picture is not shaped as the profile's {size}"
                yield PlayshardError(entry.path, cause, "Study it into a profile of its own.")


def measure(views: Sequence[StudiedView], workers: Workers) -> list[PlayshardError]:
    """Take the sketches and read the text that the views' tables lack. Returns what failed."""
    jobs = [job for view in views for job in view.open().jobs(view.meters)]
    return run_measuring_jobs(jobs, workers if len(jobs) > 1 else 0, "Reading text")
