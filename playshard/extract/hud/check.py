"""The `hud check` command, which shows how well a profile reads a video.

A video and a profile go in. Out come a picture, with sample frames and each gauge's curve over
time, and a text that says why a gauge is often unknown and what to change in the profile.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from playshard.arrays import Floats, Indices
from playshard.extract.hud.colours import distance, dot, hex_colour, to_rgb
from playshard.extract.hud.gauges.lamp import LampGauge
from playshard.extract.hud.gauges.learned import DOUBTFUL, LearnedGauge
from playshard.extract.hud.gauges.text import MIN_OCR_CONFIDENCE, TextGauge
from playshard.extract.hud.profiles import check_writable, write_profile
from playshard.extract.hud.read import Readings, read_hud
from playshard.extract.hud.reread import LEAST_COLOUR
from playshard.extract.hud.run import HudSettings
from playshard.media import drawing
from playshard.media.drawing import Canvas, accent
from playshard.media.patches import cut
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.results import Result
from playshard.schemas.gauges import AnyGauge, Bar, Dial, Lamp, Learned, Stick, Text, kind_of
from playshard.schemas.geometry import Placement
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND
from playshard.vision.ocr import Ocr, open_ocr

COLUMNS, SAMPLES = 3, 6
FRAME_WIDTH, GAP, LINE = 520, 12, 20
WIDTH = COLUMNS * (FRAME_WIDTH + GAP) + GAP
# The width of one close-up, in pixels. A gauge's row has them on the left of its curve.
CLOSE_UP = 84
# The height of a gauge's row, in pixels.
ROW = 132
OTHER_BOXES = "#ffffff"

# A gauge that is unknown on more than this share of the frames gets an explanation.
NOTABLE = 0.03
# The explanation is drawn from this many of those frames.
DIAGNOSED_FRAMES = 9
# A colour is in a box if some pixel is this close to it.
PRESENT = 60.0


@dataclass(frozen=True, kw_only=True)
class HudResult(Result):
    """The result of `hud check` or `hud learn`, with a summary to print."""

    summary: str  # a line on each gauge, then the reasons for any that often fail


def check(path: Path, settings: HudSettings, output: Path, save: Path | None) -> HudResult:
    """Read a video's HUD, draw the readings as the PNG `output`, and summarize them.

    With `save`, also write the profile there, completed with what was learned from this video.
    """
    drawing.check_png_target(output)
    if save:
        check_writable(save)
    video, ocr = Video(path, threads=0), open_ocr(settings.ocr)
    readings = read_hud(video, settings.profile, ocr, settings.gauges)
    _draw_sheet(video, readings).save(output)
    if save:
        write_profile(save, readings.hud.profile, "Saved by playshard hud check.")
    lines = [f"{name}: {_summary(series)}" for name, series in readings.log.items()]
    lines += explain(video, readings, ocr)
    return HudResult(made=[output, save] if save else [output], summary="\n".join(lines))


def _summary(series: Series) -> str:
    """Describe a gauge's range of values, and on what share of the frames it was read."""
    known = series.value[~np.isnan(series.value)]
    if not len(known):
        return "never read"
    return (
        f"{known.min():.4g} to {known.max():.4g}, read on {len(known) / len(series):.1%} of frames"
    )


def _draw_sheet(video: Video, readings: Readings) -> Canvas:
    """Draw sample frames, and beneath them a row of close-ups and a curve for each gauge."""
    count, gauges = len(readings.times), readings.hud.profile.gauges
    rows = np.unique(((np.arange(SAMPLES) + 0.5) * count / SAMPLES).astype(int))
    frames = [Image.fromarray(picture.rgb()) for picture in video.at(readings.times[rows])]
    height = round(FRAME_WIDTH * video.size.height / video.size.width) + LINE + GAP
    top = -(-len(rows) // COLUMNS) * height + 2 * GAP
    canvas = Canvas(WIDTH, top + ROW * len(gauges))
    for index, (row, frame) in enumerate(zip(rows, frames, strict=True)):
        x, y = GAP + index % COLUMNS * (FRAME_WIDTH + GAP), GAP + index // COLUMNS * height
        _draw_frame(canvas, x, y, frame, readings, int(row))

    for index, (name, spec) in enumerate(gauges.items()):
        y, series = top + index * ROW, readings.log[name]
        canvas.text(GAP, y, f"{name} ({spec.gauge}): {_summary(series)}", accent(index))
        box = readings.hud.placement.cover(spec.box.grown(3))
        scale = (CLOSE_UP - 4) / max(box.width, box.height)
        size = max(round(box.width * scale), 1), max(round(box.height * scale), 1)
        for place, (row, frame) in enumerate(zip(rows, frames, strict=True)):
            x, value = GAP + place * CLOSE_UP, series.value[row]
            crop = frame.crop((box.x, box.y, box.right, box.bottom))
            canvas.image.paste(crop.resize(size, Image.Resampling.NEAREST), (x, y + LINE))
            canvas.text(x, y + LINE + size[1] + 2, "unknown" if np.isnan(value) else f"{value:.4g}")
        _draw_curve(canvas, FRAME_WIDTH + 2 * GAP, y + LINE, series, rows, accent(index))
    return canvas


def _draw_frame(
    canvas: Canvas, x: int, y: int, frame: Image.Image, readings: Readings, row: int
) -> None:
    """Draw one video frame at (x, y), with the profile's boxes outlined on it."""
    note = "" if readings.shown[row] else ", no HUD"
    canvas.text(x, y, f"frame {row}, {readings.times[row] / SECOND:.2f} s{note}")
    scale, y = FRAME_WIDTH / frame.width, y + LINE
    canvas.image.paste(frame.resize((FRAME_WIDTH, round(frame.height * scale))), (x, y))
    profile = readings.hud.profile
    colours = {name: accent(index) for index, name in enumerate(profile.gauges)}
    for field, box in profile.boxes.items():
        group, _, name = field.partition(".")
        left, top, width, height = (side * scale for side in readings.hud.placement.cover(box))
        corners = x + left - 1, y + top - 1, x + left + width, y + top + height
        is_gauge = group in ("channels", "state")
        canvas.draw.rectangle(corners, outline=colours[name] if is_gauge else OTHER_BOXES)
        if group in ("private", "keep", "minimap"):
            canvas.text(corners[2] - 2, corners[1], group, OTHER_BOXES, "ra")


def _draw_curve(
    canvas: Canvas, x: int, y: int, series: Series, samples: Indices, colour: str
) -> None:
    """Plot a gauge's values over time at (x, y), with unknown stretches marked beneath.

    A vertical line marks each frame in `samples`.
    """
    width, height = WIDTH - GAP - x, ROW - LINE - 2 * GAP
    canvas.draw.rectangle((x, y, x + width, y + height), drawing.PANEL)
    across = x + (series.time - series.time[0]) * width // max(int(np.ptp(series.time)), 1)
    for column in across[samples]:
        canvas.draw.line((column, y, column, y + height), drawing.FAINT)
    unknown = np.isnan(series.value)
    for column in np.unique(across[unknown]):
        canvas.draw.line((column, y + height + 2, column, y + height + 6), drawing.FAINT)
    if not unknown.all():
        low, high = np.nanmin(series.value), np.nanmax(series.value)
        down = y + 3 + (high - series.value) / ((high - low) or 1) * (height - 6)
        points = np.column_stack([across, down])
        for run in np.split(points, np.flatnonzero(unknown)):
            canvas.draw.line(run[~np.isnan(run[:, 1])].ravel().tolist(), colour)


class Fault(NamedTuple):
    """Why a gauge could not be read on one frame, and what the user can do about it."""

    cause: str
    remedy: str


def explain(video: Video, readings: Readings, ocr: Ocr) -> Iterator[str]:
    """Yield a line of advice if the HUD is often missing, and one per often unknown gauge."""
    profile, placement = readings.hud.profile, readings.hud.placement
    if (absent := 1 - readings.shown.mean()) > NOTABLE:
        cause = "the marks do not match" if profile.marks else "the picture is blank"
        remedy = "If it shows there, move the marks to parts that never change, or set marks = []."
        if profile.outline:
            cause = "the outline does not match"
            remedy = "If it shows there, delete the outline, or learn it from footage like this."
        yield f"No HUD on {absent:.0%} of the frames: {cause}. {remedy}"
    for name, spec in profile.gauges.items():
        unknown = np.flatnonzero(np.isnan(readings.log[name].value) & readings.shown)
        if (share := len(unknown) / len(readings.shown)) > NOTABLE:
            rows = np.unique(
                unknown[np.linspace(0, len(unknown) - 1, DIAGNOSED_FRAMES).astype(int)]
            )
            faults = [
                _text_fault(spec, name in profile.channels, picture, placement, ocr)
                if isinstance(spec, Text)
                else _shape_fault(spec, cut(picture, spec.box, placement)[:, None])
                for picture in video.at(readings.times[rows])
            ]
            # Causes differ in what they quote, and remedies do not.
            ((remedy, _),) = Counter(fault.remedy for fault in faults).most_common(1)
            first = [fault.remedy for fault in faults].index(remedy)
            yield (
                f"{name} is unknown on {share:.0%} of the frames. "
                f"On frame {rows[first]}, {faults[first].cause}. {remedy}"
            )


def _shape_fault(spec: AnyGauge, patch: Floats) -> Fault:
    """Say why a gauge that is not text is unreadable in a YCC patch `[3, 1, height, width]`."""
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


def _text_fault(spec: Text, is_channel: bool, picture: Picture, at: Placement, ocr: Ocr) -> Fault:
    """Say why a text gauge is unreadable in a picture, by running OCR on and around its box."""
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
    """Return the text's colour: the median of the tenth of pixels least like the background."""
    away = patch - np.median(patch, axis=(1, 2), keepdims=True)
    strength = dot(away, away)
    return hex_colour(np.median(patch[:, strength >= np.quantile(strength, 0.9)], axis=1))
