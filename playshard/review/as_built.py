"""Ask the builder what a default build would make of one recording, without building it.

An `Entry` goes in, and its steps and clips come out. This is the only module of `review` that uses
the scans, the delay measurement and the builder's decisions. It stores nothing but missing scans.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache

from playshard.analysis.meters import standard_meters
from playshard.analysis.meters.sketch import SketchMeter
from playshard.analysis.table import Analysis
from playshard.arrays import Floats, Indices
from playshard.curate.examine import with_delays, with_rates
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Filters, Recipe
from playshard.shards.align.cut import cut_clips
from playshard.shards.align.steps import Steps, align
from playshard.shards.builder.cutting import select_clips
from playshard.shards.builder.shape import settle_shape
from playshard.shards.profiles import shipped_profile
from playshard.timing.pointer import with_pointers


@dataclass(frozen=True)
class CutRecording:
    """One recording, aligned into steps and cut into clips."""

    folder: RecordingFolder  # with the rates and delays that were used
    shape: Shape
    steps: Steps
    clips: list[slice]  # the steps of each clip
    lost: dict[str, Indices]  # the steps that are in no clip, by reason
    # The rest is filled by `cut_as_built` only.
    scores: dict[str, Floats] = field(default_factory=dict)  # one value for each step
    left_out: Counter[str] = field(default_factory=Counter)  # frames, by reason
    examples: dict[str, int] = field(default_factory=dict)  # one left-out step for each reason
    repeated: int = 0  # the number of steps that show a picture again


def has_scans(entry: Entry, make_missing: bool = False) -> bool:
    """Return whether the default filters can judge a recording without decoding it first.

    With `make_missing`, decode it now and store the scans. That gives False only if they cannot be
    stored, and raises if the video cannot be read.
    """
    folder, profile = entry.open(), shipped_profile(entry.game)
    if not Filters().apply_to(folder.recording.people):
        return True
    for view in range(entry.form.views):
        analysis, meters = Analysis(folder, view), list(standard_meters(folder.recording, view))
        if profile and (game := analysis.view.game_of_shape(profile.size)):
            meters.append(SketchMeter(game))
        if not analysis.has(meters):
            if not make_missing:
                return False
            try:
                analysis.fill(meters)
            except OSError:
                return False
    return True


def cut_as_built(entry: Entry, scanned: bool) -> CutRecording:
    """Cut a recording into the clips that a default build of it alone would give.

    Unless it is `scanned` (see `has_scans`), no filter runs and no rate or delay is measured.
    """
    folder = _cached_measurements(entry) if scanned and not entry.form.examined else entry.open()
    shape, filters = _shape(entry, folder), Filters() if scanned else Filters(footage="none")
    profile = shipped_profile(entry.game) if scanned else None
    chosen = select_clips(folder, Recipe(filters=filters), shape, profile=profile)
    return CutRecording(
        folder,
        shape,
        chosen.steps,
        [clip.steps for clip in chosen.clips],
        chosen.lost,
        chosen.scores,
        chosen.left_out,
        chosen.examples,
        chosen.repeated,
    )


def align_as_built(entry: Entry, measured: RecordingFolder) -> CutRecording:
    """Align a recording as a build would, and cut it only where steps are unusable.

    No filter runs, and clips have no longest length. `measured` is from `with_measurements`.
    """
    shape = _shape(entry, measured)
    steps = align(measured, shape)
    faults = {reason.value: flags for reason, flags in steps.faults.items()}
    clips, lost = cut_clips(steps.cut, faults, len(steps.cut), Recipe().shortest_clip)
    return CutRecording(measured, shape, steps, [clip.steps for clip in clips], lost)


def with_measurements(entry: Entry) -> RecordingFolder:
    """Open a recording with the rates, cursors and delays that a build would find and store."""
    folder = entry.open()
    if entry.form.examined:
        return folder
    folder = with_pointers(folder)
    return with_delays(with_rates(folder) if has_scans(entry) else folder, entry.tables)


# The viewer cuts a recording to list it, and again to play it. Measuring can take seconds.
_cached_measurements = lru_cache(256)(with_measurements)


def _shape(entry: Entry, folder: RecordingFolder) -> Shape:
    """Return the shape of a dataset of this recording alone, at the rates that `folder` has."""
    views = folder.recording.views
    form = replace(entry.form, rates=frozenset(view.rate for view in views))
    return settle_shape([replace(entry, form=form)], Recipe(size=views[0].size))
