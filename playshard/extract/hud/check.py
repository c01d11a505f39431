"""A picture that shows what a profile reads: sample frames, and each gauge over time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from playshard.arrays import Indices
from playshard.extract.hud.diagnose import explain
from playshard.extract.hud.profiles import check_writable, write_profile
from playshard.extract.hud.read import Readings, read_hud
from playshard.extract.hud.run import HudSettings
from playshard.extract.ocr import open_ocr
from playshard.media import drawing
from playshard.media.drawing import Canvas, accent
from playshard.media.reader import Video
from playshard.results import Result
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND

COLUMNS, SAMPLES = 3, 6
FRAME_WIDTH, GAP, LINE = 520, 12, 20
WIDTH = COLUMNS * (FRAME_WIDTH + GAP) + GAP
# A gauge's row: its close-ups on the left, its curve on the right.
CLOSE_UP, ROW = 84, 132
OTHER_BOXES = "#ffffff"


@dataclass(frozen=True, kw_only=True)
class HudResult(Result):
    summary: str  # a line on each gauge, then why those fail that do


def check(path: Path, settings: HudSettings, output: Path, save: Path | None) -> HudResult:
    drawing.check_png_target(output)
    if save:
        check_writable(save)
    video, ocr = Video(path, threads=0), open_ocr(settings.ocr)
    readings = read_hud(video, settings.profile, ocr, settings.gauges)
    _picture(video, readings).save(output)
    if save:
        write_profile(save, readings.hud.profile, "Saved by playshard hud check.")
    lines = [f"{name}: {_summary(series)}" for name, series in readings.log.items()]
    lines += explain(video, readings, ocr)
    return HudResult(made=[output, save] if save else [output], summary="\n".join(lines))


def _summary(series: Series) -> str:
    known = series.value[~np.isnan(series.value)]
    if not len(known):
        return "never read"
    return (
        f"{known.min():.4g} to {known.max():.4g}, read on {len(known) / len(series):.1%} of frames"
    )


def _picture(video: Video, readings: Readings) -> Canvas:
    count, gauges = len(readings.times), readings.hud.profile.gauges
    rows = np.unique(((np.arange(SAMPLES) + 0.5) * count / SAMPLES).astype(int))
    frames = [Image.fromarray(picture.rgb()) for picture in video.at(readings.times[rows])]
    height = round(FRAME_WIDTH * video.size.height / video.size.width) + LINE + GAP
    top = -(-len(rows) // COLUMNS) * height + 2 * GAP
    canvas = Canvas(WIDTH, top + ROW * len(gauges))
    for index, (row, frame) in enumerate(zip(rows, frames, strict=True)):
        x, y = GAP + index % COLUMNS * (FRAME_WIDTH + GAP), GAP + index // COLUMNS * height
        _frame(canvas, x, y, frame, readings, int(row))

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
        _curve(canvas, FRAME_WIDTH + 2 * GAP, y + LINE, series, rows, accent(index))
    return canvas


def _frame(
    canvas: Canvas, x: int, y: int, frame: Image.Image, readings: Readings, row: int
) -> None:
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


def _curve(canvas: Canvas, x: int, y: int, series: Series, samples: Indices, colour: str) -> None:
    """Each column spans the values of its frames. Unknown stretches are marked beneath."""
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
