"""Choosing each channel's gauge: candidate places and a log go in, and the best gauges come out.

A shape is a bar, lamp, stick or dial, which a person can edit. A model is a learned gauge. Errors
are shares of the error of a blind guess, which always says the channel's median.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from playshard.arrays import Flags, Times
from playshard.extract.hud.learn.bars import bars, lamps
from playshard.extract.hud.learn.examples import Examples
from playshard.extract.hud.learn.models import models, rough_models, trial_models
from playshard.extract.hud.learn.movers import movers
from playshard.extract.hud.learn.search import DELAYS, Place
from playshard.media.patches import Cutter
from playshard.progress import progress
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.gauges import AnyGauge, Learned
from playshard.schemas.geometry import Box
from playshard.schemas.tables import Series
from playshard.schemas.time import MILLISECOND, Nanos

# A gauge with less error than this is good enough to look no further.
GOOD = 0.12
# Unless it misreads more than this share of the frames, which a mean error hides.
RARELY = 0.005
# One with more error than this is no gauge.
POOR = 0.4
# A shape can be edited and holds in other scenery, so a model's error must be this share of its.
CLEARLY_BETTER = 0.6
# Shares that differ by less than this differ by a frame or two.
AS_GOOD = 0.05
LEAST_EXAMPLES = 20

Propose = Callable[[Examples], Iterable[AnyGauge]]


@dataclass(frozen=True)
class PlaceFrames:
    """The patches of one candidate place, cut from the frames in `rows`."""

    place: Place
    cutter: Cutter
    rows: slice


@dataclass(frozen=True)
class GaugeFit:
    """A gauge that was fitted to one place, with the function that proposed it and its error."""

    frames: PlaceFrames
    propose: Propose
    spec: AnyGauge  # in the place's own pixels
    share: float  # its held-out error as a share of a blind guess's

    @property
    def box(self) -> Box:
        """The gauge's box in the whole picture."""
        return self.spec.box.moved(*self.frames.place.box[:2])


@dataclass(frozen=True)
class GaugeFitter:
    """Fits gauges to a log on the `training` frames of a video, and scores them on the rest."""

    times: Times
    training: Flags
    log: Mapping[str, Series]

    def examples(
        self, channel: Channel, frames: PlaceFrames, delay: Nanos
    ) -> tuple[Examples, Examples]:
        """Pair a place's patches with the log `delay` earlier, as (training, held-out) examples."""
        logged = {n: s.at(self.times[frames.rows] - delay) for n, s in self.log.items()}
        values = logged[channel.name].astype(np.float32)
        others = np.nan_to_num(np.array(list(logged.values()), np.float32).T)
        everything = Examples(frames.cutter.take(), values, channel.kind, others)
        known, training = ~np.isnan(values), self.training[frames.rows]
        return everything.some(known & training), everything.some(known & ~training)

    def blind_error(self, channel: Channel) -> float:
        """Return the mean absolute error of always guessing the channel's median."""
        values = self.log[channel.name].at(self.times)
        return float(np.nanmean(np.abs(values - np.nanmedian(values))))

    def rough_fit(self, channel: Channel, places: Sequence[PlaceFrames]) -> GaugeFit | None:
        """Quickly find a channel's gauge among its places: a shape, else a rough model, or None."""

        def fits(propose: Propose, among: Sequence[PlaceFrames]) -> Iterator[GaugeFit]:
            return filter(None, (self.fit(channel, f, f.place.delay, propose) for f in among))

        first = next(fits(rough_models, places[:1]), None)
        if first and first.share < POOR:
            box = first.frames.place.box
            places = [one for one in places if _is_same_place(one.place.box, box)]
        found = []
        for fit in fits(lamps if channel.kind is Kind.BUTTON else bars, places):
            found.append(fit)
            # A stick's knob can pass for a bar, until it is read over other scenery.
            if fit.share < GOOD and channel.kind is not Kind.AXIS:
                return fit
        model = min(fits(rough_models, places), key=_share, default=None)
        # Moving shapes take long to try, so they are tried only where the model found most.
        if model and model.share < 1 and channel.kind is not Kind.BUTTON:
            found += fits(movers, [model.frames])
        shape = min(found, key=_share, default=None)
        if shape and shape.share < POOR:
            return shape
        best = min(filter(None, (shape, model)), key=_share, default=None)
        return best if best and best.share < 2 * POOR else None

    def final_fits(
        self, rough: Mapping[Channel, GaugeFit], wider: Mapping[str, PlaceFrames], delay: Nanos
    ) -> dict[Channel, GaugeFit]:
        """Fit each channel's gauge again at the true delay, and drop those that stay poor.

        A model takes the place of a shape that is not good. A shape that reaches beyond its place
        is judged on its frames in `wider`, since what lies there may mislead it.
        """
        fits: dict[Channel, GaugeFit] = {}
        with progress("Fitting gauges", len(rough), "channels") as advance:
            for channel in sorted(rough, key=lambda channel: channel.kind is Kind.BUTTON):
                frames, propose = rough[channel].frames, rough[channel].propose
                fit = None if propose is rough_models else self.fit(channel, frames, delay, propose)
                if fit and channel.name in wider:
                    fit = self._judged_on(channel, wider[channel.name], fit, delay)
                # Lamps on a drawing that needs models are no plain patches of colour either, and
                # a model can tell a lamp from a cover of the same colour.
                on_drawing = channel.kind is Kind.BUTTON and any(
                    isinstance(other.spec, Learned) for other in fits.values()
                )
                misreads = fit and self._misreads(channel, fit, delay)
                if not fit or fit.share >= GOOD or misreads or on_drawing:
                    propose = trial_models if channel.kind is Kind.AXIS else models
                    model = self.fit(channel, frames, delay, propose)
                    if model and (
                        not fit
                        or model.share <= _to_beat(fit, on_drawing)
                        or (misreads and self._is_good(channel, model, delay))
                    ):
                        fit = model
                if fit and fit.share < POOR and fit.propose is trial_models:
                    fit = self._from_all_frames(channel, fit, delay)
                if fit and fit.share < POOR:
                    fits[channel] = fit
                advance(1)
        return {channel: fits[channel] for channel in rough if channel in fits}

    def _is_good(self, channel: Channel, fit: GaugeFit, delay: Nanos) -> bool:
        return fit.share < GOOD and not self._misreads(channel, fit, delay)

    def _misreads(self, channel: Channel, fit: GaugeFit, delay: Nanos) -> bool:
        """Return whether a gauge is far off on more than a few frames, held out or not."""
        parts = self.examples(channel, fit.frames, delay)
        return bool(np.concatenate([part.misread(fit.spec) for part in parts]).mean() > RARELY)

    def _judged_on(
        self, channel: Channel, frames: PlaceFrames, fit: GaugeFit, delay: Nanos
    ) -> GaugeFit | None:
        """Return a fit's gauge with the errors that it has on the frames of a larger place."""
        spec = fit.spec.replace(box=fit.box.moved(-frames.place.box.x, -frames.place.box.y))
        return self.fit(channel, frames, delay, lambda _: [spec])

    def _from_all_frames(self, channel: Channel, fit: GaugeFit, delay: Nanos) -> GaugeFit | None:
        """Train a fit's model again on all frames, including those that were held out.

        A stick may reach some corner only there.
        """
        whole = replace(self, training=np.ones_like(self.training))
        examples, _ = whole.examples(channel, fit.frames, delay)
        return next((replace(fit, spec=spec) for spec in models(examples)), None)

    def fit(
        self, channel: Channel, frames: PlaceFrames, delay: Nanos, propose: Propose
    ) -> GaugeFit | None:
        """Return the best gauge that `propose` offers for a place, with its held-out error."""
        examples, held_out = self.examples(channel, frames, delay)
        if len(examples.values) < LEAST_EXAMPLES or len(examples.by_level[0]) < 2:
            return None
        trial, best, least = examples.few(400), None, np.inf
        for spec in propose(examples):
            if (error := trial.error(spec)) < least:
                best, least = spec, error
            if error < GOOD * examples.blind_error:
                break
        if not (best and len(held_out.values)):
            return None
        return GaugeFit(frames, propose, best, held_out.error(best) / self.blind_error(channel))

    def delay(self, fits: Mapping[Channel, GaugeFit]) -> Nanos:
        """Return the delay from log to screen at which the log best explains all the readings."""
        delays = np.arange(
            DELAYS[-1] + 50 * MILLISECOND, DELAYS[0] - 50 * MILLISECOND, -MILLISECOND
        )
        misses = np.zeros(len(delays))
        for channel, fit in fits.items():
            rows = fit.frames.rows
            unlabelled = np.zeros(0, np.float32)
            examples = Examples(fit.frames.cutter.take(), unlabelled, channel.kind, unlabelled)
            readings = examples.read(fit.spec)
            logged = self.log[channel.name].at(self.times[rows] - delays[:, None])
            misses += np.nan_to_num(np.abs(logged - readings), nan=0.1) @ self.training[rows]
        # With a row per frame, a frame's worth of delays tie. The longest is the one without lag.
        return int(delays[misses.argmin()]) if fits else 0


def _is_same_place(box: Box, other: Box) -> bool:
    """Return whether `box` overlaps `other` and is not much larger, so is the same place."""
    return box.shared_area(other) > 0 and box.area < 4 * other.area


def _share(fit: GaugeFit) -> float:
    return fit.share


def _to_beat(shape: GaugeFit, on_drawing: bool) -> float:
    """Return the highest error at which a model takes this shape's place."""
    return shape.share + AS_GOOD if on_drawing else shape.share * CLEARLY_BETTER
