"""Running a trained labeller or the user's own: frames go in, and each step's actions come out.

Either kind holds only a chunk of frames at a time.
"""

import hashlib
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from playshard.arrays import Doubles, Flags, Floats, Halves, Pixels
from playshard.errors import PlayshardError
from playshard.extract.labeller.appearance import Recognizer
from playshard.extract.labeller.interface import Labeller
from playshard.extract.labeller.motion import (
    BLANK,
    CHUNK,
    CONTEXT,
    WORKING_SIZE,
    MotionMeter,
    is_still,
)
from playshard.extract.labeller.pictures import Shrinker, grey
from playshard.extract.labeller.scores import labels_of
from playshard.inference import new_session
from playshard.media.picture import Picture
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.labeller import Description
from playshard.schemas.time import SECOND, Nanos
from playshard.usercode import FIX_IT, blaming

# Steps this close to a menu or another game take the change of picture for motion.
NEAR_STRANGE = 2
# The steps that a model of the user's own labels in one call.
OWN_CHUNK = 128


@dataclass(frozen=True)
class TrainedLabeller:
    """The checked contents of a labeller's file."""

    network: bytes  # the whole file
    description: Description

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.network).hexdigest()[:16]


@dataclass(frozen=True)
class Estimates:
    """A labeller's answers, with a row for the step after each picture but the last."""

    values: Doubles  # [steps, channels], NaN where unknown
    confidence: Doubles
    strange: dict[str, Flags]  # the steps that are unknown, under each reason


class Pass(Protocol):
    """One run of a labeller over one video, which takes the frames in turn."""

    def add(self, time: Nanos, picture: Picture, span: float) -> None:
        """Take the next picture.

        `span` is the time since the last one in the labeller's frame periods, or 0 after a break.
        """

    def finish(self) -> Estimates: ...


class NetworkRun:
    """Runs the ONNX network on a stream of steps, in chunks that overlap for context."""

    def __init__(self, network: bytes) -> None:
        self._session, self._count = new_session(network), 0
        self._waiting, self._done = [(BLANK, 0.0)] * CONTEXT, list[Floats]()

    def add(self, motion: Halves, span: float) -> None:
        """Take the next step, and run the network once a chunk is full."""
        self._waiting.append((motion, span))
        self._count += 1
        if len(self._waiting) == CHUNK:
            motions, spans = (
                np.array(part, np.float32) for part in zip(*self._waiting, strict=True)
            )
            (outputs,) = self._session.run(None, {"motion": motions, "span": spans})
            self._done.append(outputs[CONTEXT:-CONTEXT].copy())
            del self._waiting[: -2 * CONTEXT]

    def outputs(self) -> Floats:
        """End the run, and return each step's values and logits as `[steps, 2, channels]`."""
        count = self._count
        while len(self._done) * (CHUNK - 2 * CONTEXT) < max(count, 1):
            self.add(BLANK, 0)
        return np.concatenate(self._done)[:count]


class TrainedPass:
    """A `Pass` of a trained labeller, which also leaves frames that are not play unknown."""

    def __init__(self, labeller: TrainedLabeller) -> None:
        self._description, self._run = labeller.description, NetworkRun(labeller.network)
        self._meter, self._recognizer = MotionMeter(), Recognizer(labeller.description.appearance)
        self._shrink, self._spans, self._still = Shrinker(WORKING_SIZE), array("f"), array("b")
        self._started = False

    def add(self, time: Nanos, picture: Picture, span: float) -> None:
        small = self._shrink(picture)
        self._recognizer.add(time, small, picture)
        motion, is_first = self._meter.next(grey(small), bool(span)), not self._started
        self._started = True
        if not is_first:
            self._run.add(motion, span)
            self._spans.append(span)
            self._still.append(bool(span and is_still(motion)))

    def finish(self) -> Estimates:
        """Return each step's actions, which are unknown across a break and outside of play."""
        outputs, spans = self._run.outputs(), np.array(self._spans, np.float32)
        columns = [
            labels_of(outputs[..., index], spans, channel)
            for index, channel in enumerate(self._description.channels)
        ]
        values, confidence = (np.column_stack(part) for part in zip(*columns, strict=True))
        strange = self._recognizer.strange(np.array([*self._still, False], bool))
        frames = np.any(list(strange.values()), axis=0)
        near = np.convolve(frames, np.ones(2 * NEAR_STRANGE + 2))[NEAR_STRANGE + 1 :]
        values[(near[: len(spans)] > 0) | (spans == 0)] = np.nan
        return Estimates(values, confidence, {why: flags[:-1] for why, flags in strange.items()})


class OwnPass:
    """A `Pass` of the user's own labeller, which gets unbroken chunks of RGB frames."""

    def __init__(
        self, labeller: Labeller, channels: Sequence[Channel], size: Size, context: int
    ) -> None:
        self._labeller, self._channels, self._context = labeller, channels, context
        self._shrink = Shrinker(size)
        self._frames, self._times = list[Pixels](), list[Nanos]()
        self._labelled = 0  # of the steps between those frames
        self._parts: list[Doubles] = [np.empty((2, 0, len(channels)))]

    def add(self, time: Nanos, picture: Picture, span: float) -> None:
        """Take the next picture, and call the labeller when a chunk is full or play breaks off."""
        if self._frames and not span:
            self._label(len(self._frames) - 1)
            self._parts.append(np.full((2, 1, len(self._channels)), np.nan))
            self._frames, self._times, self._labelled = [], [], 0
        self._frames.append(self._shrink(picture))
        self._times.append(time)
        context, stop = self._context, self._labelled + OWN_CHUNK
        if len(self._frames) > stop + context:
            self._label(stop)
            passed = max(stop - context, 0)
            del self._frames[:passed], self._times[:passed]
            self._labelled = stop - passed

    def finish(self) -> Estimates:
        self._label(len(self._frames) - 1)
        values, confidence = np.concatenate(self._parts, axis=1)
        return Estimates(values, confidence, {})

    def _label(self, stop: int) -> None:
        """Call the user's labeller on the held frames, and keep its new steps before `stop`."""
        if stop > self._labelled:
            with blaming(f"--labeller {type(self._labeller).__name__}"):
                answer = self._labeller.label(
                    np.stack(self._frames), np.divide(self._times, SECOND)
                )
            self._parts.append(self._checked(answer)[:, self._labelled : stop])

    def _checked(self, answer: object) -> Doubles:
        """Validate a user's answer, and return actions and confidence as `[2, steps, channels]`."""
        subject = f"--labeller {type(self._labeller).__name__}"
        shape = (len(self._frames) - 1, len(self._channels))
        parts = answer if isinstance(answer, tuple | list) and len(answer) == 2 else ()
        try:
            arrays = [np.asarray(part, np.float64) for part in parts]
        except (TypeError, ValueError, RuntimeError):
            arrays = []
        if [part.shape for part in arrays] != [shape, shape]:
            cause = (
                f"for {shape[0] + 1} frames it must return actions and confidence of {list(shape)}"
            )
            raise PlayshardError(subject, cause, FIX_IT)
        for channel, values, confidence in zip(self._channels, *(a.T for a in arrays), strict=True):
            known = ~np.isnan(values)
            fits = channel.kind.is_valid(values) & (np.abs(values) <= np.finfo(np.float32).max)
            if len(wrong := values[known & ~fits]):
                cause = f"it returned {wrong[0]:g} for the {channel.kind} {channel.name}"
                raise PlayshardError(subject, cause, FIX_IT)
            if not ((confidence >= 0) & (confidence <= 1))[known].all():
                raise PlayshardError(subject, "a confidence is not from 0 to 1", FIX_IT)
        return np.stack(arrays)
