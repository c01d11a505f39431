"""One recording, cut as a build with the default recipe would cut it alone. Nothing is stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from playshard.extract.scans import has_scene
from playshard.media.picture import Picture
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import frame_stats_path, is_made, scene_path
from playshard.review.folder_footage import as_built, excerpt_of
from playshard.review.view.source import Footage
from playshard.runs import runs_of
from playshard.schemas.manifest import Shape, TableRow
from playshard.schemas.recipe import Filters, Recipe
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import SECOND
from playshard.shards.builder.plan import Plan, settle_shape
from playshard.shards.builder.select_clips import ClipSelection, select_clips

# What is left out may last for hours. It is listed in pieces whose labels a page takes at once.
LONGEST_STRETCH = 4096

# A recording is cut to be listed, and again to be watched. Measuring its delay can take seconds.
_measured = lru_cache(256)(as_built)


@dataclass(frozen=True)
class Cut:
    folder: RecordingFolder
    shape: Shape
    selection: ClipSelection

    @classmethod
    def of(cls, entry: Entry, key: Pseudonyms) -> "Cut":
        folder = entry.open()
        scanned = is_scanned(folder)
        if scanned and not entry.form.examined:
            folder = _measured(entry)
            rates = frozenset(view.rate for view in folder.recording.views)
            entry = replace(entry, form=replace(entry.form, rates=rates))
        filters = Filters() if scanned else Filters(footage="none")
        recipe = Recipe(size=folder.recording.views[0].size, filters=filters)
        shape = settle_shape([entry], recipe)
        return cls(folder, shape, select_clips(folder, Plan(recipe, shape, key), ()))

    def rows(self, pseudonym: str, reason: str | None) -> Iterator[TableRow]:
        """Every step is in one row. With a `reason`, the whole recording is left out for that."""
        recording, selection = self.folder.recording, self.selection
        delays = map(recording.delay_source, range(len(recording.players)))
        delay = max(delays, key=list(DelaySource).index).value if recording.channels else None
        for first, stop, why in self._stretches(reason):
            scores = {name: values[first:stop] for name, values in selection.scores.items()}
            yield {
                "key": f"{pseudonym}_{first:08d}",  # as in a dataset
                "start": int(selection.steps.time[first]) / SECOND,
                "frames": stop - first,
                "reason": why,
                "delay": delay,
                "labels": recording.labels and recording.labels.value,
                **{
                    n: float(np.nanmean(own))
                    for n, own in scores.items()
                    if not np.isnan(own).all()
                },
            }

    def _stretches(self, reason: str | None) -> Iterator[tuple[int, int, str | None]]:
        count = len(self.selection.steps.time)
        for clip in () if reason else self.selection.clips:
            yield int(clip.steps.start), int(clip.steps.stop), None
        for why, steps in ({reason: np.arange(count)} if reason else self.selection.lost).items():
            flags = np.zeros(count, bool)
            flags[steps] = True
            for first, stop in runs_of(flags).tolist():
                for start in range(first, stop, LONGEST_STRETCH):
                    yield start, min(start + LONGEST_STRETCH, stop), why

    def footage(self, row: TableRow) -> Footage:
        folder, steps, shape = self.folder, self.selection.steps, self.shape
        start = int(row["key"].partition("_")[2])
        stop = start + row["frames"]

        def pictures(view: int, first: int) -> Iterator[Picture]:
            return excerpt_of(folder, steps, slice(start + first, stop)).pictures(view)

        excerpt = excerpt_of(folder, steps, slice(start, stop))
        return Footage(
            replace(excerpt, name=row["key"], fps=shape.fps, state_names=shape.state),
            sum(view.width * view.height for view in folder.recording.views),
            pictures,
        )


def is_scanned(folder: RecordingFolder) -> bool:
    """Whether the default filters can judge it without decoding all of it first."""
    recording, views = folder.recording, range(len(folder.recording.views))
    scans = [frame_stats_path(folder.path, view) for view in views]
    scans += [scene_path(folder.path, view) for view in views if has_scene(recording, view)]
    return not Filters().apply_to(recording.people) or all(map(is_made, scans))
