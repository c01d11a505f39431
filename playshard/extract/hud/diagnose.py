"""Why a gauge is unknown on many frames, and what to change in the profile."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from playshard.arrays import Floats
from playshard.extract.hud.colours import distance, dot, hex_colour, to_rgb
from playshard.extract.hud.gauges.lamp import LampGauge
from playshard.extract.hud.gauges.learned import DOUBTFUL, LearnedGauge
from playshard.extract.hud.gauges.text import MIN_OCR_CONFIDENCE, TextGauge
from playshard.extract.hud.read import Readings
from playshard.extract.hud.reread import LEAST_COLOUR
from playshard.extract.ocr import Ocr
from playshard.media.patches import cut
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.schemas.gauges import AnyGauge, Bar, Dial, Lamp, Learned, Stick, Text, kind_of
from playshard.schemas.geometry import Placement

# Unknown on more than this share of the frames is worth explaining, from so many of them.
NOTABLE, SAMPLES = 0.03, 9
# A colour is in a box if some pixel is this close to it.
PRESENT = 60.0


class Fault(NamedTuple):
    cause: str
    remedy: str


def explain(video: Video, readings: Readings, ocr: Ocr) -> Iterator[str]:
    """A line for the marks if they often fail, and for each gauge that does."""
    profile, placement = readings.hud.profile, readings.hud.placement
    if (absent := 1 - readings.shown.mean()) > NOTABLE:
        cause = "the marks do not match" if profile.marks else "the picture is blank"
        remedy = "If it shows there, move the marks to parts that never change, or set marks = []."
        yield f"No HUD on {absent:.0%} of the frames: {cause}. {remedy}"
    for name, spec in profile.gauges.items():
        unknown = np.flatnonzero(np.isnan(readings.log[name].value) & readings.shown)
        if (share := len(unknown) / len(readings.shown)) > NOTABLE:
            rows = np.unique(unknown[np.linspace(0, len(unknown) - 1, SAMPLES).astype(int)])
            faults = [
                _text(spec, name in profile.channels, picture, placement, ocr)
                if isinstance(spec, Text)
                else _shape(spec, cut(picture, spec.box, placement)[:, None])
                for picture in video.at(readings.times[rows])
            ]
            # Causes differ in what they quote, and remedies do not.
            ((remedy, _),) = Counter(fault.remedy for fault in faults).most_common(1)
            first = [fault.remedy for fault in faults].index(remedy)
            yield (
                f"{name} is unknown on {share:.0%} of the frames. "
                f"On frame {rows[first]}, {faults[first].cause}. {remedy}"
            )


def _shape(spec: AnyGauge, patch: Floats) -> Fault:
    seen = hex_colour(np.median(patch, axis=(1, 2, 3)))
    if isinstance(spec, Lamp):
        away = LampGauge(spec).strangeness(patch)[0]
        remedy = "Unless it is covered there, correct on and off, or raise tolerance."
        return Fault(f"it is {seen}, which is {away:.0f} levels from on or off", remedy)
    if isinstance(spec, Learned):
        if LearnedGauge(spec).odds_in_sight(patch)[0] >= DOUBTFUL:
            return Fault(
                "it looks like several values at once",
                "Use a sharper video, or learn the profile from footage like this.",
            )
        remedy = "If nothing covers it, learn the profile from footage like this."
        return Fault("it is covered, or is not the drawing that was learned", remedy)
    if isinstance(spec, Dial) and not spec.colour:
        remedy = "Unless it is covered there, centre the box on the hub and delete the picture."
        return Fault("the wheel is like its picture at no angle", remedy)
    if isinstance(spec, Bar | Stick | Dial):
        field, colour = ("fill", spec.fill) if isinstance(spec, Bar) else ("colour", spec.colour)
        if colour and distance(patch, colour).min() > PRESENT:
            remedy = f"Unless it is covered there, correct box and {field}."
            return Fault(f"the box is mostly {seen} and holds no {colour}", remedy)
        remedy = "Check its other fields against the close-ups, or let hud learn fit it."
        return Fault(f"{colour} is in the box, but not in the shape of one {spec.gauge}", remedy)
    return Fault("its class gives no value", f"See the code of the {spec.gauge} gauge.")


def _text(spec: Text, is_channel: bool, picture: Picture, at: Placement, ocr: Ocr) -> Fault:
    gauge, patch = TextGauge(spec), cut(picture, spec.box, at)
    wider = spec.box.grown(spec.box.height // 2)
    text, around = (
        words.text if words.confidence >= MIN_OCR_CONFIDENCE else ""
        for words in ocr.read([to_rgb(patch), to_rgb(cut(picture, wider, at))])
    )
    if not gauge.spelling(text):
        if gauge.spelling(around):
            return Fault(f"the box cuts through {around!r}", "Make the box hold the whole line.")
        if len(text) > 1:
            remedy = "Narrow the box to one value, choose another gauge, or add the text to words."
            return Fault(f"it shows {text!r}, which is no {spec.gauge}", remedy)
        remedy = "If the game shows the value there, move the box or use a sharper video."
        return Fault("the box holds nothing legible", remedy)
    value, (low, high) = gauge.parse(gauge.spelling(text)), kind_of(spec).limits
    if is_channel and not low <= value <= high:
        remedy = "Give the numbers at its ends, as in shows = [0, 100]."
        return Fault(f"it shows {text!r}, and a channel goes from {low:g} to {high:g}", remedy)
    if gauge.only_text(patch[:, None]).mean() < LEAST_COLOUR:
        return Fault(f"{text!r} is written in {_ink_colour(patch)}", "Add that to colour.")
    if not spec.needs_ocr:
        return Fault(f"the glyphs do not fit {text!r}", "Set ocr = true, which is slower.")
    remedy = "Fit the box closely around the text, or use a sharper video."
    return Fault(f"it may show {text!r}, but no second reading agrees", remedy)


def _ink_colour(patch: Floats) -> str:
    """That of the tenth of the pixels that is least like the background."""
    away = patch - np.median(patch, axis=(1, 2), keepdims=True)
    strength = dot(away, away)
    return hex_colour(np.median(patch[:, strength >= np.quantile(strength, 0.9)], axis=1))
