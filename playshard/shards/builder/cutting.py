"""Deciding which of a recording's steps a dataset keeps, and cutting those into clips."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from playshard.arrays import Flags, Floats, Indices, Times
from playshard.curate.filters import FILTERS
from playshard.curate.filters.actions import Idle, Unsure
from playshard.curate.filters.custom import custom_verdict
from playshard.curate.filters.interface import Filter, PictureFilter, Play, ViewFrames
from playshard.curate.filters.names import TELEPORTS
from playshard.curate.filters.picture import picture_scores
from playshard.curate.jumps import jumps
from playshard.curate.replays import replays
from playshard.curate.screens import StepScreens
from playshard.curate.typed_text import only_keys_unknown, typing_spells
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.keeping import kept_frames
from playshard.schemas.manifest import Shape
from playshard.schemas.profile import Profile
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.schemas.span import Span
from playshard.shards.align.cut import Clip, cut_clips
from playshard.shards.align.steps import Steps, align
from playshard.timing.repeats import Repeats


@dataclass(frozen=True)
class ClipSelection:
    """A recording's steps, the clips that are kept of them, and why the others are left out."""

    steps: Steps
    clips: list[Clip]
    scores: dict[str, Floats]  # per step
    left_out: Counter[str]  # frames, by reason
    examples: dict[str, int]  # for each reason, a step that it left out
    repeated: int  # steps that show a picture again
    lost: dict[str, Indices]  # the steps that are left out, by reason
    screens: StepScreens | None  # None where no profile has screens


def select_clips(
    folder: RecordingFolder,
    recipe: Recipe,
    shape: Shape,
    drops: Sequence[Span] = (),
    custom_filters: Sequence[Filter] = (),
    profile: Profile | None = None,
) -> ClipSelection:
    """Align a recording, decide which steps to leave out, and cut the rest into clips.

    The build, its dry run, the report and the viewer all call this.
    """
    recording = folder.recording
    applies = recipe.filters.apply_to(recording.people)
    fps, channels = (
        shape.fps or recording.views[0].fps,
        recipe.renamed(recording.game, recording.channels),
    )
    views = [ViewFrames(folder, i, folder.frames(i), fps) for i in range(len(recording.views))]
    off = recipe.filters.off
    kept = [kept_frames(view.view, view.table) for view in views]
    finds_repeats = applies and Reason.REPEATED not in off and shape.fps is not None
    repeats = [_outside(view.repeats, kept[view.index]) for view in views if finds_repeats]
    steps = align(folder, shape, recipe.state, repeats, recipe.pointer, channels)
    screens = StepScreens.of(views, steps.frame, profile) if profile and profile.screens else None
    play = _play(folder, recipe, shape, steps, views)
    of_pictures = [one for one in FILTERS if isinstance(one, PictureFilter)]
    others = [one for one in FILTERS if not isinstance(one, PictureFilter)]
    verdicts = {one: one.judge(play) for one in (FILTERS if applies else others)}
    own = [(one, custom_verdict(one, play)) for one in custom_filters]

    shown = steps.frames[0].time[steps.frame[:, 0]]
    withdrawn = (Reason.FORGOTTEN, Reason.EXCLUDED)
    surplus = {
        why: np.zeros(len(shown), bool) for why in (*withdrawn, Reason.MAP_FULL, Reason.COPY)
    }
    for drop in drops:
        times = steps.frames[drop.view].video_time[steps.frame[:, drop.view]]
        surplus[Reason(drop.reason)] |= drop.contains(times)
    if applies and recipe.filters.drops_duplicates:
        surplus[Reason.COPY] |= replays(views[0])[steps.frame[:, 0]]
    # The user has the last word on these steps, except where they are private or unusable.
    wanted = np.any([flags[rows] for flags, rows in zip(kept, steps.frame.T, strict=True)], axis=0)
    spared = wanted.copy()
    for last in np.flatnonzero(steps.final):  # An episode's ending is data, even if nothing moves.
        spared[max(last + 1 - recipe.shortest_clip, 0) : last + 1] = True
    filtered = {
        one.reason: verdict.drop & ~spared & (one.reason not in off)
        for one, verdict in verdicts.items()
    }
    # A profile's word on a screen goes over what the picture suggests.
    if screens and applies:
        filtered |= {one.reason: filtered[one.reason] & ~screens.vouched_for for one in of_pictures}
    # A step counts under the first of these that claims it.
    faults = {
        **{why.value: surplus[why] for why in (*withdrawn, Reason.MAP_FULL)},
        Reason.TYPING.value: _typing(folder, recipe, views, shown),
        **({Reason.SCREEN.value: screens.unwanted & ~wanted} if screens else {}),
        **{one.reason: filtered[one.reason] for one in of_pictures if applies},
        Reason.COPY.value: surplus[Reason.COPY] & ~wanted,
        **{reason.value: flags for reason, flags in steps.faults.items()},
        **{one.reason: filtered[one.reason] for one in others if applies},
        **{one.reason: verdict.drop & ~wanted for one, verdict in own},
    }
    cut = steps.cut.copy()
    for view in views if applies and recipe.filters.not_playing and TELEPORTS not in off else ():
        jumped = np.diff(np.cumsum(jumps(view))[steps.frame[:, view.index]]) > 0
        cut[1:] |= jumped & ~wanted[1:]
    shortest = 1 if Reason.SHORT in off else recipe.shortest_clip
    if recording.has_episodes:  # A whole episode is never too short.
        shortest = min(shortest, _shortest_episode(steps))
    clips, lost = cut_clips(cut, faults, recipe.clip_frames, shortest, recipe.exact_length)

    distinct = len(np.unique(steps.frame[:, 0]))
    left_out = Counter({reason: len(rows) for reason, rows in lost.items()})
    if repeats and views[0].view.rate == views[0].view.fps:
        left_out[Reason.REPEATED.value] = int(repeats[0].repeated.sum())
    left_out[Reason.RESAMPLED.value] = len(steps.frames[0]) - distinct - left_out[Reason.REPEATED]
    scores = {
        one.score_name: verdict.score
        for one, verdict in (*verdicts.items(), *own)
        if one.score_name and verdict.score is not None
    }
    # No action follows a final observation, so it says nothing about the labels.
    for name in scores.keys() & {Unsure.score_name, Idle.score_name}:
        scores[name] = np.where(steps.final, np.float32("nan"), scores[name])
    if not (applies or recording.people):
        scores |= picture_scores(play)
    examples = {
        reason: int(rows[len(rows) // 2])
        for reason, rows in lost.items()
        if reason not in withdrawn
    }
    repeated = len(steps.frame) - distinct
    return ClipSelection(steps, clips, scores, +left_out, examples, repeated, lost, screens)


def _shortest_episode(steps: Steps) -> int:
    """Return the fewest steps from the recording's start or an episode's end to the next end."""
    ends = np.union1d(np.flatnonzero(steps.final) + 1, [0, len(steps.final)])
    return int(np.diff(ends).min())


def _outside(repeats: Repeats, kept: Flags) -> Repeats:
    """Return the repeats that lie outside the frames which the user keeps."""
    return replace(repeats, repeated=repeats.repeated & ~kept, stalled=repeats.stalled & ~kept)


def _typing(
    folder: RecordingFolder, recipe: Recipe, views: Sequence[ViewFrames], times: Times
) -> Flags:
    """Flag the steps, which begin at these times, during which a player typed text."""
    recording, typing = folder.recording, np.zeros(len(times), bool)
    if not (recording.people and recipe.filters.typing) or recording.source == "generate":
        return typing
    has_buttons = any(channel.kind.is_binary for channel in recording.channels)
    for index, player in enumerate(recording.players if has_buttons else ()):
        if player.labeller:
            continue  # A model knows no key that the picture does not show.
        log, view = folder.thin_log(index), views[recording.view_of(index)]
        typing |= only_keys_unknown(recording.channels, log, times - player.delay)
        frames = view.table.time - player.delay
        for spell in typing_spells(recording.channels, log, frames, view.stats.change):
            first, last = np.searchsorted(times, np.add(spell, player.delay))
            typing[max(first - 1, 0) : last] = True
    return typing


def _play(
    folder: RecordingFolder, recipe: Recipe, shape: Shape, steps: Steps, views: list[ViewFrames]
) -> Play:
    for labels in (steps.time, steps.actions, steps.confidence, steps.state):
        labels.flags.writeable = False  # A filter's slip must not become a label.
    return Play(
        recording=folder.recording,
        fps=steps.fps,
        channels=shape.channels,
        state_names=shape.state,
        time=steps.time,
        actions=steps.actions,
        confidence=steps.confidence,
        state=steps.state,
        known=~(steps.faults[Reason.UNKNOWN] | steps.faults[Reason.LAST]),
        resting=steps.resting,
        views=views,
        shown=steps.frame,
        limits=recipe.filters,
        shortest_clip=recipe.shortest_clip,
        own_channels=recipe.renamed(folder.recording.game, folder.recording.channels),
    )
