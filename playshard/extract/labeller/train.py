"""The `labeller train` command: training examples go in, and a labeller's file comes out."""

import logging
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from playshard.arrays import Flags, Floats
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.extract.labeller.appearance import learn_appearance
from playshard.extract.labeller.examples import (
    AppearanceSamples,
    MotionJob,
    StepTable,
    TrainingExample,
    TrainingSet,
    measure_example,
)
from playshard.extract.labeller.fit import BATCH, WINDOW, exported, fit, weigh_rest
from playshard.extract.labeller.model_file import write_labeller
from playshard.extract.labeller.motion import CONTEXT, WIDTH
from playshard.extract.labeller.passes import NetworkRun
from playshard.extract.labeller.scores import Score, judge
from playshard.progress import counted, progress
from playshard.schemas.labeller import Description

logger = logging.getLogger(__name__)

HELD_OUT_SHARE = 1 / 7
# Training needs this many steps.
FEWEST_STEPS = 2 * WINDOW
# Scoring needs this many more.
FEWEST_HELD_OUT = 20
# By default each step is seen this many times, within these numbers of updates.
PASSES, FEWEST_UPDATES, MOST_UPDATES = 30, 200, 6000
# Frames from which the game's looks are learnt.
SAMPLES = 2000


@dataclass(frozen=True)
class TrainingOutcome:
    """Each channel's score, the recordings that were held out, and those that failed."""

    scores: list[Score]
    held_out: list[Path]
    failures: list[PlayshardError]


def train(
    training_set: TrainingSet, output: Path, updates: int | None, workers: Workers
) -> TrainingOutcome:
    """Train a labeller, score it on held-out play, and write it with the channels that pass.

    If every channel is declined, nothing is written.
    """
    _check_length(sum(int(example.usable.sum()) for example in training_set.examples), FEWEST_STEPS)
    with tempfile.TemporaryDirectory(prefix="playshard-", ignore_cleanup_errors=True) as folder:
        steps, measured, failures = _measure_all(training_set, Path(folder) / "motion", workers)
        held, held_paths = _held_out([job for job, _ in measured], len(steps.span))
        usable = np.asarray(~np.isnan(steps.actions).any(axis=1))
        taught = np.flatnonzero(usable & ~held)
        _check_length(len(taught), FEWEST_STEPS)
        _check_length(int((usable & held).sum()), FEWEST_HELD_OUT)
        spreads = steps.per_period()[taught].std(axis=0)
        enough = np.clip(PASSES * len(taught) // (BATCH * WINDOW), FEWEST_UPDATES, MOST_UPDATES)
        # A channel that never changes has nothing to teach.
        shown = np.where(held[:, None] | (spreads == 0), np.nan, steps.actions)
        scales = np.where(steps.is_binary | (spreads == 0), 1, spreads)
        network = fit(replace(steps, actions=shown), taught, scales, updates or int(enough))
        weigh_rest(network, steps, np.flatnonzero(usable & held), scales)
        outputs = _outputs(exported(network), steps, held)[usable[held]]
    span, truth = steps.span[usable & held], steps.actions[usable & held]
    verdicts = [
        judge(channel, float(spreads[index]), outputs[..., index], span, truth[:, index])
        for index, channel in enumerate(training_set.channels)
    ]
    if kept := {index: learned for index, (learned, _) in enumerate(verdicts) if learned}:
        description = Description(
            game=training_set.game,
            fps=training_set.fps,
            channels=tuple(kept.values()),
            delay_known=all(job.example.delay_known for job, _ in measured),
            appearance=learn_appearance(
                [job.example for job, _ in measured], [s for _, s in measured]
            ),
        )
        network.keep_channels(list(kept))
        write_labeller(output, exported(network), description)
    return TrainingOutcome([score for _, score in verdicts], held_paths, failures)


def _check_length(steps: int, fewest: int) -> None:
    if steps < fewest:
        cause = f"they hold too little play: {counted(steps, 'step')} where {fewest} are needed"
        raise PlayshardError("recordings", cause, "Give several, of some minutes in all.")


def _measure_all(
    training_set: TrainingSet, file: Path, workers: Workers
) -> tuple[StepTable, list[tuple[MotionJob, AppearanceSamples]], list[PlayshardError]]:
    """Measure every example's motion, and return the steps, each job's samples and the failures.

    The examples lie end to end, with blank rows between them. Their motion stays in `file`.
    """
    *firsts, rows = np.cumsum(
        [CONTEXT, *(len(one) + CONTEXT for one in training_set.examples)]
    ).tolist()
    motion = np.memmap(file, np.float16, "w+", shape=(rows, WIDTH))
    span = np.zeros(rows, np.float32)
    actions = np.full((rows, len(training_set.channels)), np.nan, np.float32)
    jobs = [
        MotionJob(example, file, first, max(rows // SAMPLES, 2))
        for example, first in zip(training_set.examples, firsts, strict=True)
    ]
    measured, failures = [], []
    with progress("Measuring motion", sum(map(len, training_set.examples))) as advance:
        for job, outcome in run_jobs(measure_example, jobs, workers):
            advance(len(job.example))
            if isinstance(outcome, PlayshardError):
                failures.append(outcome)
                motion[job.rows] = 0
            else:
                measured.append((job, outcome))
                span[job.rows] = job.example.seconds * training_set.fps
                actions[job.rows] = job.example.actions
    if not measured:
        raise failures[0]
    steps = StepTable(
        motion, span, actions, tuple(channel.kind for channel in training_set.channels)
    )
    return steps, sorted(measured, key=lambda pair: pair[0].first_row), failures


def _held_out(jobs: list[MotionJob], rows: int) -> tuple[Flags, list[Path]]:
    """Choose the rows to hold out for scoring, and return them with their recordings' paths.

    Whole recordings are held out, since the steps of one are much alike.
    """
    held, footage = np.zeros(rows, bool), _chosen_footage([job.example for job in jobs])
    chosen = [job for job in jobs if job.example.footage in footage]
    for job in chosen:
        held[job.rows] = True
    if not chosen:
        logger.warning(
            "There is one recording, so its last fifth is held out. That flatters the scores."
        )
        for job in jobs:
            usable = job.first_row + np.flatnonzero(job.example.usable)
            held[usable[len(usable) * 4 // 5] : job.rows.stop] = True
    return held, list(dict.fromkeys(job.example.path for job in chosen))


def _chosen_footage(examples: list[TrainingExample]) -> set[str]:
    """Choose about a seventh of the footage to hold out, evenly over the maps.

    Of few recordings, it takes the one whose length fits best, and of a single one nothing.
    """
    lengths = Counter[str]()
    for example in sorted(examples, key=lambda example: (example.map or "", example.footage)):
        lengths[example.footage] += int(example.usable.sum())
    names, wanted = list(lengths), HELD_OUT_SHARE * lengths.total()
    if (count := round(HELD_OUT_SHARE * len(names))) > 1:
        return {names[(2 * index + 1) * len(names) // (2 * count)] for index in range(count)}
    if len(names) == 1:
        return set()
    return {min(names, key=lambda name: abs(np.log(lengths[name] / wanted)))}


def _outputs(network: bytes, steps: StepTable, which: Flags) -> Floats:
    """Run the exported network as labelling does, and return its outputs on the rows `which`."""
    run, near = NetworkRun(network), np.convolve(which, np.ones(CONTEXT + 1), "same") > 0
    for row in np.flatnonzero(near):
        run.add(steps.motion[row], float(steps.span[row]))
    return np.asarray(run.outputs()[which[near]])
