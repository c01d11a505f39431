"""Reading every gauge of a profile on every frame of a video, in one pass."""

import tempfile
from array import array
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO

import numpy as np

from playshard.arrays import Flags, Floats, Indices, Times
from playshard.extract.hud.clocks import RunningClock
from playshard.extract.hud.gauges import open_gauge
from playshard.extract.hud.gauges.interface import Gauge, Reading
from playshard.extract.hud.gauges.text import TextGauge
from playshard.extract.hud.locate import BLACK, find_hud
from playshard.extract.hud.marks import Marks
from playshard.extract.hud.outline import Outline
from playshard.extract.hud.reread import reread
from playshard.media.patches import Cutter, in_batches
from playshard.media.picture import Picture
from playshard.media.reader import Video, rows_at
from playshard.media.timestamps import sound_times
from playshard.progress import progress
from playshard.schemas.gauges import AnyGauge, Text, kind_of
from playshard.schemas.profile import Hud, Profile
from playshard.schemas.tables import Log, Series
from playshard.schemas.time import SECOND, Nanos
from playshard.usercode import blaming
from playshard.vision.ocr import Ocr, open_ocr

# Frames are read in batches of this many pixels, and at most this many frames: large enough that
# Python's own time vanishes, small enough to stay near the cache.
BATCH_PIXELS, BATCH_FRAMES = 1 << 21, 256
# Text that the font does not fit is learned from a sample of this many frames.
SAMPLE_FRAMES = 1500
# Loading OCR takes seconds, so it starts only for a misfit that lasts longer than this or recurs
# this often. A glitch of compression does neither.
NEW_GLYPH_FRAMES, NEW_GLYPH_SHARE = 8, 0.02
# A saved profile keeps OCR for text of which it has corrected more than this share of the frames.
OCR_SHARE = 0.01


@dataclass(frozen=True)
class Readings:
    """What the gauges of a profile showed on each frame of a video."""

    times: Times  # of all frames
    shown: Flags  # the frames that have the HUD
    log: Log  # one row per frame: what that frame shows
    hud: Hud  # with the marks and glyphs that were learned

    def rows_at(self, video_times: Times) -> Indices:
        """Return the rows of the frames at these times of the video."""
        return rows_at(self.times, video_times)


def read_hud(
    video: Video,
    profile: Profile,
    ocr: Ocr | None = None,
    own_gauges: Sequence[type[Gauge]] = (),
    watch: Callable[[Nanos, Picture], None] | None = None,
) -> Readings:
    """Find the profile's HUD and read it on every frame. `watch` is shown each frame too."""
    hud = find_hud(video, profile)
    times = array("q")

    def pictures() -> Iterator[Picture]:
        for time, picture in video.frames():
            times.append(time)
            if watch:
                watch(time, picture)
            yield picture

    with (
        tempfile.TemporaryFile() as spool,
        ThreadPoolExecutor(1) as beside,
        progress(
            "Reading the HUD", video.stated_duration and video.stated_duration / SECOND, "s"
        ) as advance,
    ):
        reader, seen = _HudReader(hud, spool, own_gauges), 0
        pending: Future[None] | None = None
        for batch in reader.batches(pictures()):
            if pending:
                pending.result()
            # One batch is read while the next is decoded.
            pending = beside.submit(reader.read, batch)
            advance((times[-1] - seen) / SECOND)
            seen = times[-1]
        if pending:
            pending.result()
        return reader.finish(video, sound_times(video, times), ocr or open_ocr())


@dataclass(frozen=True)
class _Batch:
    marks: list[Cutter]
    outline: list[Cutter]
    gauges: list[Cutter]
    lit: list[bool]  # only for a profile without marks or outline


@dataclass(frozen=True)
class _Misfits:
    """Lines of one batch that the font did not fit, kept on disk so that memory stays flat."""

    frames: Indices
    offset: int


class _HudReader:
    def __init__(self, hud: Hud, spool: IO[bytes], own_gauges: Sequence[type[Gauge]]) -> None:
        self._hud, self._spool = hud, spool
        # Beside an outline, marks may be another HUD's, whose brightness says nothing of this one.
        self._marks = Marks(() if hud.profile.outline else hud.profile.marks or ())
        self._outline = Outline(hud.profile.outline)
        self._gauges = {
            name: open_gauge(spec, own_gauges) for name, spec in hud.profile.gauges.items()
        }
        self._shown: list[Flags] = []
        self._readings: dict[str, list[Reading]] = {name: [] for name in self._gauges}
        self._misfits: dict[str, list[_Misfits]] = {name: [] for name in self._gauges}
        self._clocks = {
            name: RunningClock(gauge)
            for name, gauge in self._gauges.items()
            if isinstance(gauge, TextGauge) and gauge.spec.gauge == "clock" and gauge.font
        }
        self._count = 0

    def batches(self, pictures: Iterator[Picture]) -> Iterator[_Batch]:
        placement, boxes = self._hud.placement, [gauge.box for gauge in self._gauges.values()]
        area = sum(max(box.area, placement.cover(box).area) for box in boxes + self._outline.boxes)
        capacity = int(np.clip(BATCH_PIXELS // max(area, 1), 1, BATCH_FRAMES))
        for like, alike in in_batches(pictures, capacity):
            batch = _Batch(
                [Cutter(like, box, placement, capacity, True) for box in self._marks.boxes],
                [Cutter(like, box, placement, capacity) for box in self._outline.boxes],
                [Cutter(like, box, placement, capacity) for box in boxes],
                [],
            )
            cutters = batch.marks + batch.outline + batch.gauges
            for picture in alike:
                planes = picture.planes()
                for cutter in cutters:
                    cutter.add(planes)
                if not (batch.marks or batch.outline):
                    batch.lit.append(int(np.ptp(planes[0][::4, ::4])) > BLACK)
            yield batch

    def read(self, batch: _Batch) -> None:
        shown, gain, offset = np.array(batch.lit), 1.0, 0.0
        if batch.marks:
            shown, gain, offset = self._marks.look([cutter.take()[0] for cutter in batch.marks])
        if batch.outline:
            shown = self._outline.shown([cutter.take() for cutter in batch.outline])
        for (name, gauge), cutter in zip(self._gauges.items(), batch.gauges, strict=True):
            patches = cutter.take()
            patches[0] -= offset
            patches /= gain
            reading = self._read_one(name, gauge, patches, shown)
            self._readings[name].append(Reading.where(shown, *reading))
        self._shown.append(shown)
        self._count += len(shown)

    def _read_one(self, name: str, gauge: Gauge, patches: Floats, shown: Flags) -> Reading:
        if not isinstance(gauge, TextGauge):
            with blaming(f"the gauge for {name}"):
                value, confidence = (
                    np.broadcast_to(part, len(shown)) for part in gauge.read(patches)
                )
                return Reading.where(np.isfinite(value), value, confidence)
        ink = gauge.ink(patches)
        reading, unsure = gauge.read_ink(ink)
        if name in self._clocks:
            self._clocks[name].guess(patches, unsure & shown & np.isnan(reading.value))
        if len(frames := np.flatnonzero(unsure & shown)):
            self._misfits[name].append(_Misfits(frames + self._count, self._spool.tell()))
            self._spool.write((ink[frames] * 255 + 0.5).astype(np.uint8).tobytes())
        return reading

    def finish(self, video: Video, times: Times, ocr: Ocr) -> Readings:
        profile, shown, log = self._hud.profile, np.concatenate(self._shown)[: len(times)], {}
        readings = {
            name: Reading(*map(np.concatenate, zip(*parts, strict=True)))
            for name, parts in self._readings.items()
        }
        texts = {name: one for name, one in self._gauges.items() if isinstance(one, TextGauge)}
        for name, gauge in texts.items():
            self._study(gauge, self._misfits[name], readings[name], ocr)
        for name, clock in self._clocks.items():
            clock.fill(readings[name], times)
        by_glyphs = {name: readings[name].value.copy() for name in texts}
        if again := {one: readings[name] for name, one in texts.items() if one.spec.needs_ocr}:
            reread(video, times, shown, self._hud.placement, again, ocr)
        for name, spec in profile.channels.items():
            readings[name] = _within(spec, readings[name])
        for name, (read, confidence) in readings.items():
            value = np.round(read.astype(np.float64), 4)
            log[name] = Series.of(times, value[: len(times)], confidence[: len(times)])
        taught = {
            name: _taught(one, by_glyphs[name], readings[name]) for name, one in texts.items()
        }
        hud = self._hud.replace(profile=profile.with_gauges(taught))
        return Readings(times, shown, log, hud)

    def _study(
        self, gauge: TextGauge, misfits: Sequence[_Misfits], reading: Reading, ocr: Ocr
    ) -> None:
        """Learn the glyphs that are missing, and correct `reading` with them."""
        unsure = np.concatenate([[], *(batch.frames for batch in misfits)])
        lasting = (unsure[NEW_GLYPH_FRAMES:] - unsure[:-NEW_GLYPH_FRAMES] == NEW_GLYPH_FRAMES).any()
        if not (lasting or len(unsure) > NEW_GLYPH_SHARE * len(reading.value)):
            return
        step = len(unsure) // SAMPLE_FRAMES + 1
        gauge.learn(np.concatenate([self._ink(gauge, one)[::step].copy() for one in misfits]), ocr)
        for batch in misfits:
            again, _ = gauge.read_ink(self._ink(gauge, batch))
            reading.value[batch.frames], reading.confidence[batch.frames] = again

    def _ink(self, gauge: TextGauge, batch: _Misfits) -> Floats:
        self._spool.seek(batch.offset)
        data = np.frombuffer(self._spool.read(len(batch.frames) * gauge.box.area), np.uint8)
        return (data.reshape(-1, gauge.box.height, gauge.box.width) / 255).astype(np.float32)


def _within(spec: AnyGauge, reading: Reading) -> Reading:
    """Clip a reading to its channel's range, which a shape may overshoot a little.

    A number beyond the range is on another scale, and becomes unknown.
    """
    value = reading.value.clip(*kind_of(spec).limits)
    if not isinstance(spec, Text):
        return Reading(value, reading.confidence)
    return Reading.where(value == reading.value, value, reading.confidence)


def _taught(gauge: TextGauge, by_glyphs: Floats, final: Reading) -> Text:
    """Return the gauge's settings with its learned font, and OCR on if that font falls short."""
    if not (gauge.font and gauge.font.glyphs):
        return gauge.spec
    corrected = ~np.isclose(by_glyphs, final.value, rtol=0, equal_nan=True)
    ocr = True if corrected.mean() > OCR_SHARE else gauge.spec.ocr
    return gauge.spec.replace(glyphs=gauge.font.stored(), ocr=ocr)
