"""Scoring a labeller: the network's outputs go in, and labels and their accuracy come out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from playshard.arrays import Doubles, Flags, Floats
from playshard.runs import runs_of
from playshard.schemas.channels import Channel
from playshard.schemas.labeller import LearnedChannel
from playshard.vision.networks import sigmoid

# A value that is off by less than this many standard deviations of its channel is right.
TOLERANCE = 0.25
# The picture shows a channel if the network explains this share of its variance.
LEAST_EXPLAINED = 0.25
# A button must be pressed this often in the held-out play, since once may be luck.
FEWEST_USES = 2
# Only a logged input is certain.
SUREST = 0.999


@dataclass(frozen=True)
class Score:
    """How well the labeller infers one channel on held-out play."""

    channel: str
    measure: str  # F1 or R²
    score: float | None
    guess: float | None  # that of the best constant
    declined: str | None  # why the labeller leaves it out


def labels_of(outputs: Floats, span: Floats, channel: LearnedChannel) -> tuple[Doubles, Doubles]:
    """Turn one channel's outputs `[steps, 2]` into values, and the probability of each."""
    probability = sigmoid(channel.slope * outputs[:, 1] + channel.offset).astype(np.float64)
    if channel.kind.is_binary:
        down = np.where(np.isnan(probability), np.nan, probability > 0.5)
        return down, np.maximum(probability, 1 - probability).clip(max=SUREST)
    value = outputs[:, 0].astype(np.float64) * channel.tolerance / TOLERANCE
    # A control at rest is exactly 0, which a network never says.
    value[np.abs(value) < channel.tolerance / 3] = 0
    if channel.kind.is_movement:
        value *= span
    return value.clip(*channel.kind.limits), probability.clip(max=SUREST)


def judge(
    channel: Channel, spread: float, outputs: Floats, span: Floats, truth: Floats
) -> tuple[LearnedChannel | None, Score]:
    """Score a channel on held-out play, and calibrate its confidence.

    Returns the calibrated channel, or None if it is declined, and its score.
    """
    is_button = channel.kind.is_binary
    measure = "F1" if is_button else "R²"
    used = channel.kind.is_active(truth)
    if not spread or not np.ptp(truth) or (is_button and len(runs_of(used)) < FEWEST_USES):
        why = "too seldom used in the held-out play" if spread else "never changes"
        return None, Score(channel.name, measure, None, None, why)
    tolerance = 0.0 if is_button else TOLERANCE * spread
    learned = LearnedChannel(
        **dict(channel), score=0, guess=0, tolerance=tolerance, slope=1, offset=0
    )
    values, _ = labels_of(outputs, span, learned)
    event = used if is_button else np.abs(values - truth) <= tolerance
    slope, offset = _calibration(outputs[:, 1], event)
    if is_button:
        probability = sigmoid(slope * outputs[:, 1] + offset)
        explained = r_squared(probability, truth)
        score, guess = f1(probability > 0.5, used), f1(np.ones_like(used), used)
    else:
        explained, score, guess = r_squared(values, truth), r_squared(values, truth), 0.0
    if not (explained >= LEAST_EXPLAINED and score > guess):
        return None, Score(channel.name, measure, score, guess, "the picture does not show it")
    learned = learned.replace(score=score, guess=guess, slope=slope, offset=offset)
    return learned, Score(channel.name, measure, score, guess, None)


def f1(said: Flags, truth: Flags) -> float:
    return float(2 * (said & truth).sum() / max(said.sum() + truth.sum(), 1))


def r_squared(said: Floats | Doubles, truth: Floats | Doubles) -> float:
    return float(1 - np.mean((said - truth) ** 2) / np.var(truth))


def table(scores: Sequence[Score]) -> str:
    """Format the scores as a table to print, with a line for each channel."""
    width = max(len("channel"), *(len(score.channel) for score in scores))
    lines = [f"{'channel':{width}}  held out  constant guess"]
    for one in scores:
        figures = "" if one.score is None else f"{one.measure} {one.score:5.2f}  {one.guess:14.2f}"
        verdict = f"declined: {one.declined}" if one.declined else ""
        lines.append(f"{one.channel:{width}}  {figures:24}  {verdict}".rstrip())
    return "\n".join(lines)


def _calibration(logits: Floats, event: Flags) -> tuple[float, float]:
    """Fit (slope, offset) that turn logits into the probability of `event`, by Platt scaling.

    Its softened targets keep the slope finite where nothing is ever wrong.
    """
    hits, misses = event.sum(), (~event).sum()
    target = np.where(event, (hits + 1) / (hits + 2), 1 / (misses + 2))
    inputs = np.column_stack([logits, np.ones(len(logits))])
    weights = np.zeros(2)
    for _ in range(30):  # Newton's method
        probability = sigmoid((inputs @ weights).astype(np.float32))
        curvature = (inputs.T * probability * (1 - probability)) @ inputs + 1e-3 * np.eye(2)
        weights += np.linalg.solve(curvature, inputs.T @ (target - probability))
    return float(weights[0]), float(weights[1])
