"""Turn recordings with true inputs into the examples that a labeller is trained on.

They are aligned and filtered as a build would do it.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

import numpy as np

from playshard.curate.examine import examine
from playshard.errors import PlayshardError, UsageError
from playshard.executors import Workers, run_jobs
from playshard.extract.labeller.examples import TrainingExample, TrainingSet
from playshard.extract.labeller.pictures import LONGEST_SPAN, stride_for
from playshard.progress import counted, progress
from playshard.recordings.entry import Entry
from playshard.schemas.channels import POINTER, Channel
from playshard.schemas.geometry import Size
from playshard.schemas.labeller import MAX_CHANNELS, MAX_FPS
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import SECOND
from playshard.shards.builder.cutting import select_clips
from playshard.shards.builder.gather import read_descriptions

logger = logging.getLogger(__name__)

# Sixteen hours at 35 frames a second. Their motion takes 5 GB of temporary files.
MAX_FRAMES = 2_000_000


@dataclass(frozen=True)
class _AlignJob:
    """One recording to align, with the channels and the rate of the whole training set."""

    entry: Entry
    channels: tuple[Channel, ...]
    fps: float

    @property
    def subject(self) -> Path:
        return self.entry.path


def gather_examples(
    sources: Sequence[Path], names: Sequence[str], workers: Workers
) -> tuple[TrainingSet, list[PlayshardError]]:
    """Align the recordings below `sources`, and return a training set and the failures.

    It has the channels in `names`, or without any, all that the recordings share.
    """
    entries, failures = read_descriptions(sources, workers)
    if failures and not entries:
        raise failures[0]
    entries = _with_true_inputs(entries)
    game, channels = _game(entries), _channels(entries, names)
    if (frames := sum(entry.frames * entry.form.players for entry in entries)) > MAX_FRAMES:
        cause = f"they have {frames:,} frames, and the limit is {MAX_FRAMES:,}"
        raise UsageError("recordings", cause, "Give a part of them.")
    entries = examine(entries, workers)
    fps = median_low(min(entry.form.rates) for entry in entries)
    fps /= stride_for(fps, MAX_FPS)
    found = {}
    with progress("Aligning", len(entries), "recordings") as advance:
        for job, outcome in run_jobs(
            _examples_of, [_AlignJob(e, channels, fps) for e in entries], workers
        ):
            advance(1)
            if isinstance(outcome, PlayshardError):
                failures.append(outcome)
            else:
                found[job.entry.id] = outcome
    examples = [
        example for name in sorted(found) for example in found[name] if example.usable.any()
    ]
    if not examples:
        remedy = "See why with playshard build --dry-run."
        raise next(iter(failures), PlayshardError("recordings", "they hold no play", remedy))
    return TrainingSet(game, fps, channels, _with_known_delay(examples)), failures


def _with_true_inputs(entries: Sequence[Entry]) -> list[Entry]:
    """Keep the recordings whose actions no model estimated, and each footage only once.

    Where several hold the same footage, the one with the best labels is kept.
    """
    labelled = [e for e in entries if e.frames and e.form.channels and not e.form.model_labelled]
    if not labelled:
        remedy = "Give some from record, generate or import --actions."
        raise UsageError("recordings", "none has actions from a log or a HUD", remedy)
    if others := len(entries) - len(labelled):
        logger.info(f"Left out, with no actions or only a model's: {counted(others, 'recording')}.")

    def rank(entry: Entry) -> tuple[object, ...]:
        return not entry.form.read_off_hud, -entry.form.views, entry.claim

    best, taken = [], set[str]()
    for entry in sorted(labelled, key=rank, reverse=True):
        if taken.isdisjoint(entry.footage):
            best.append(entry)
            taken.update(entry.footage)
    return sorted(best, key=lambda entry: entry.id)


def _game(entries: Sequence[Entry]) -> str | None:
    """Return the game of these recordings, if any names one. Raise if they name several."""
    games = {entry.game.casefold(): entry.game for entry in entries if entry.game}
    if len(games) > 1:
        cause = f"they are of several games ({', '.join(sorted(games.values())[:4])})"
        raise UsageError("recordings", cause, "Train a labeller for each.")
    return next(iter(games.values()), None)


def _channels(entries: Sequence[Entry], names: Sequence[str]) -> tuple[Channel, ...]:
    """Return the named channels, or all shared ones. Raise if a recording lacks a named one."""
    # A labeller reads the picture's motion, which says nothing of where a pointer is.
    counts = Counter(c for entry in entries for c in entry.form.channels if c not in POINTER)
    shared = {channel.name: channel for channel, count in counts.items() if count == len(entries)}
    remedy = f"They all have: {', '.join(shared) or 'none'}."
    for name in names:
        if name not in shared:
            raise UsageError(f"--channels {name}", "not every recording has this channel", remedy)
    if not 0 < len(chosen := dict.fromkeys(names or shared)) <= MAX_CHANNELS:
        cause = f"they share {len(shared)} channels, and a labeller takes 1 to {MAX_CHANNELS}"
        raise UsageError("recordings", cause, "Give others, or choose some with --channels.")
    return tuple(shared[name] for name in chosen)


def _examples_of(job: _AlignJob) -> list[TrainingExample]:
    """Align and filter one recording, and return a training example for each player."""
    folder = job.entry.open()
    recording, rate = folder.recording, min(job.entry.form.rates)
    if len(recording.players) > len(recording.views):
        cause = "its players share one screen, which does not say who did what"
        raise PlayshardError(folder.path, cause, "Leave it out.")
    if job.fps > LONGEST_SPAN * rate:
        cause = f"it has {rate:g} frames a second, too few beside the others' {job.fps:g}"
        raise PlayshardError(folder.path, cause, "Leave it out.")
    shape = Shape(
        fps=rate / stride_for(rate, job.fps),
        size=Size(2, 2),  # No picture is made, and nothing is named.
        views=len(recording.views),
        players=len(recording.players),
        channels=job.channels,
        state=(),
    )
    selection = select_clips(folder, Recipe(), shape)
    steps, kept = selection.steps, np.zeros(len(selection.steps.time), bool)
    for clip in selection.clips:
        kept[clip.steps] = True
    seconds = np.append(np.where(steps.cut[1:], 0, np.diff(steps.time) / SECOND), 0)
    # A label that was bridged is a guess.
    sure = (kept & (seconds > 0))[:, None, None] & (steps.confidence > 0)
    return [
        TrainingExample(
            path=folder.path,
            video=folder.video(index),
            view=view,
            footage=recording.footage(0),
            map=recording.map,
            delay_known=recording.delay_source(index) is not DelaySource.UNKNOWN,
            video_times=steps.frames[index].video_time[steps.frame[:, index]],
            seconds=seconds,
            actions=np.where(sure, steps.actions, np.nan)[:, index],
        )
        for index, view in enumerate(recording.views[: len(recording.players)])
    ]


def _with_known_delay(examples: list[TrainingExample]) -> list[TrainingExample]:
    """Leave out the examples whose delay is unknown, unless they are most of the play."""
    known = [example for example in examples if example.delay_known]
    if len(known) == len(examples):
        return examples
    remedy = "Give it with playshard tag --delay, and train again."
    if 2 * sum(map(len, known)) < sum(map(len, examples)):
        logger.warning(
            "The delay from input to screen is unknown, so the labeller's actions may come early. "
            f"They will be marked so. {remedy}"
        )
        return examples
    for example in examples:
        if not example.delay_known:
            logger.warning(f"{example.path}: left out, since its delay is unknown. {remedy}")
    return known
