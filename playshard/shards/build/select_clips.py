"""A recording's steps, scored by the filters and cut into the clips that a dataset keeps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from playshard.arrays import Flags, Floats
from playshard.curate import filters
from playshard.curate.filters import Footage, Verdict
from playshard.curate.frame_stats import frame_stats_of
from playshard.curate.reasons import Drop, Reason
from playshard.recordings.folder import RecordingFolder
from playshard.shards.align.cut import Clip, cut_clips
from playshard.shards.align.steps import Steps, align
from playshard.shards.build.plan import Plan


@dataclass(frozen=True)
class ClipSelection:
    steps: Steps
    clips: list[Clip]
    scores: dict[str, Floats]  # per step
    left_out: Counter[str]
    examples: dict[str, int]  # for each reason, a step that it left out
    repeated: int


def select_clips(folder: RecordingFolder, plan: Plan, drops: Sequence[Drop]) -> ClipSelection:
    steps, limits = align(folder, plan.shape), plan.recipe.filters
    known = ~(steps.faults[Reason.UNKNOWN] | steps.faults[Reason.LAST])
    verdicts = [
        filters.unsure(steps.confidence, known, plan.shape.fps, limits),
        filters.idle(steps.actions, [c.kind for c in plan.shape.channels], steps.time, limits),
    ]
    faults: dict[Reason, Flags] = dict(steps.faults)
    if limits.apply_to(folder.recording.people):
        verdicts += _of_pictures(folder, plan, steps)
        for verdict in verdicts:
            faults[verdict.reason] = faults.get(verdict.reason, False) | verdict.drop
    shown = steps.frames[0].time[steps.frame[:, 0]]
    for drop in drops:
        inside = (shown >= drop.first) & (shown <= drop.last)
        faults[drop.reason] = faults.get(drop.reason, False) | inside

    ordered = {reason: faults[reason] for reason in Reason if reason in faults}
    recipe = plan.recipe
    clips, lost = cut_clips(steps.cut, ordered, recipe.clip_frames, recipe.shortest_clip)
    distinct = len(np.unique(steps.frame[:, 0]))
    left_out = Counter({reason.value: len(rows) for reason, rows in lost.items()})
    left_out[Reason.RESAMPLED.value] = len(steps.frames[0]) - distinct
    scores = {
        name: np.mean([v.score for v in verdicts if v.name == name], axis=0)
        for name in {verdict.name for verdict in verdicts}
    }
    examples = {reason.value: int(rows[len(rows) // 2]) for reason, rows in lost.items()}
    return ClipSelection(steps, clips, scores, +left_out, examples, len(steps.frame) - distinct)


def _of_pictures(folder: RecordingFolder, plan: Plan, steps: Steps) -> list[Verdict]:
    """Each view's verdicts on its own frames, carried over to the steps that show them."""
    verdicts = []
    for index, view in enumerate(folder.recording.views):
        footage, rows = (
            Footage(view, steps.frames[index].time, frame_stats_of(folder, index)),
            steps.frame[:, index],
        )
        for judge in filters.PICTURE_FILTERS:
            own = judge(footage, plan.recipe.filters)
            verdicts.append(Verdict(own.name, own.score[rows], own.reason, own.drop[rows]))
    return verdicts
