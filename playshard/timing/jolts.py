"""What a game's controls do to its camera: learned from right play, and expected of other play.

A jolt is a sudden change in the camera's motion. With a right log, changes of the controls account
for many of them. With a wrong one there are both jolts and changes, and they do not meet.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from playshard.arrays import Doubles, Flags, Floats
from playshard.timing.links import REACH_SECONDS, RUNS, Evidence, chance_of
from playshard.timing.search import STILL

# In shares of the picture for each step. The pan is unsure in turns that are faster than the
# first, and flutters by the second.
FAST, FLUTTER = 0.05, 0.003
# A jolt is measured against the changes in this many steps around it.
SURROUNDINGS = 7
# A model is tried on play that it has not seen. Blocks of steps are dealt to the folds in turn.
FOLDS, BLOCK = 4, 16
# As if each control had changed this often to no effect, so that one coincidence teaches nothing.
PRIOR_CHANGES = 3.0


@dataclass(frozen=True)
class Lesson:
    """The sums that a regression needs, for each fold. Those of several recordings add up."""

    controls: Doubles  # [FOLDS, channels, channels]
    both: Doubles  # [FOLDS, channels, ways]
    camera: Doubles  # [FOLDS, ways]

    def __add__(self, other: "Lesson") -> "Lesson":
        return Lesson(
            self.controls + other.controls, self.both + other.both, self.camera + other.camera
        )

    def __sub__(self, other: "Lesson") -> "Lesson":
        return Lesson(
            self.controls - other.controls, self.both - other.both, self.camera - other.camera
        )

    def model(self) -> "Model":
        controls, both = self.controls.sum(axis=0), self.both.sum(axis=0)
        tried = _regression(controls - self.controls, both - self.both)
        met = np.einsum("fcw,fcw->w", tried, self.both).clip(0)
        foreseen = np.einsum("fcw,fcw->w", tried, self.controls @ tried)
        return Model(
            _regression(controls, both),
            answered=(met / (foreseen + STILL)).clip(max=1),
            explained=met / (self.camera.sum(axis=0) + STILL),
        )


@dataclass(frozen=True)
class Model:
    effects: Doubles  # [channels, ways]: the jolt that a change of each channel brings
    # For each way, on play that it had not seen:
    answered: Doubles  # the share of the jolts that it foresaw which came
    explained: Doubles  # the share of the jolts that came which it foresaw


@dataclass(frozen=True)
class Match:
    """How well foreseen jolts meet the real ones, in standard deviations of chance."""

    seen: Doubles  # for each shift, with 0 in the middle
    expected: float  # at shift 0, of a right log

    @property
    def at_zero(self) -> float:
        return float(self.seen[len(self.seen) // 2])

    @property
    def near_zero(self) -> float:
        """The best within a frame, by which a game's delay wanders."""
        return float(self.seen[len(self.seen) // 2 - 1 :][:3].max())

    @property
    def shift(self) -> int:
        return int(self.seen.argmax()) - len(self.seen) // 2

    @property
    def runner_up(self) -> float:
        """The best that is not beside the peak."""
        return float(self.seen[np.abs(np.arange(len(self.seen)) - self.seen.argmax()) > 2].max())


@dataclass(frozen=True)
class Jolts:
    """Of one player, with the changes of the controls."""

    camera: Floats  # [steps, ways]
    changes: Floats  # [steps, the channels that change]
    changing: Flags  # for each channel
    runs: Sequence[tuple[int, int]]  # the steps of each of `RUNS`
    reach: int  # the largest shift that is tried

    @classmethod
    def of(cls, evidence: Evidence) -> "Jolts":
        changes = _changes(np.column_stack(evidence.signals).astype(np.float32))
        changing = np.asarray(changes.any(axis=0))
        runs = [evidence.span(run) for run in RUNS]
        camera = _jolts(evidence.pan)
        return cls(camera, changes[:, changing], changing, runs, evidence.reach(REACH_SECONDS))

    def lesson(self, shift: int, steps: slice = slice(None)) -> Lesson:
        """From these steps, if the log fits at `shift`."""
        changes = np.zeros((len(self.changes), len(self.changing)))
        changes[:, self.changing] = np.roll(self.changes, shift, axis=0)
        numbers = np.arange(len(changes))[steps]
        folds = [numbers[numbers // BLOCK % FOLDS == fold] for fold in range(FOLDS)]
        return Lesson(
            np.array([changes[fold].T @ changes[fold] for fold in folds]),
            np.array([changes[fold].T @ self.camera[fold] for fold in folds]),
            np.array([(self.camera[fold] ** 2).sum(axis=0) for fold in folds], np.float64),
        )

    def match(self, model: Model, shift: int = 0, steps: slice = slice(None)) -> Match:
        """In these steps, with `shift` counted as 0."""
        foreseen = np.roll(self.changes, shift, axis=0) @ model.effects[self.changing]
        camera = np.zeros_like(foreseen)
        camera[steps] = self.camera[steps]
        # The lesser of the two, since a control may do nothing for a while, as after a death, and
        # a camera may shake by itself.
        by_controls = model.answered * (foreseen[steps] ** 2).sum(axis=0)
        by_camera = model.explained * (camera**2).sum(axis=0)
        expected = model.answered @ np.minimum(by_controls, by_camera)
        spectra = np.fft.rfft(camera, axis=0) * np.fft.rfft(foreseen, axis=0).conj()
        around = np.fft.irfft(spectra @ model.answered, len(camera))
        sums = around[np.arange(-self.reach, self.reach + 1)]
        chance = chance_of(sums).item()
        return Match(sums / chance, float(expected / chance))


def _regression(controls: Doubles, both: Doubles) -> Doubles:
    prior = PRIOR_CHANGES * np.eye(controls.shape[-1])
    return np.asarray(np.linalg.solve(controls + prior, both), np.float64)


def _jolts(motion: Floats) -> Floats:
    """From -1 to 1: each step's share of the change around it."""
    change = _changes(FAST * np.tanh(motion / FAST))
    around = cv2.boxFilter(change**2, -1, (1, SURROUNDINGS), normalize=False)
    return np.asarray(change * np.abs(change) / (around + FLUTTER**2), np.float32)


def _changes(values: Floats) -> Floats:
    return np.diff(values, axis=0, prepend=values[:1])
