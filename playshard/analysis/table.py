"""The analysis table of one view: a row for each frame, and columns from each meter.

It is stored in parts of about half a minute, so that workers can share a long video and memory
stays flat. Whatever is read and is not there yet is measured first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from playshard.analysis.meter import VIDEO_TIME, Measurement, Meter
from playshard.analysis.meters import standard_meters
from playshard.analysis.meters.borders import between_bars_in
from playshard.analysis.meters.likeness import LikenessMeter
from playshard.analysis.meters.sketch import SketchMeter
from playshard.analysis.meters.window import WindowMeter
from playshard.analysis.storage import (
    MICROSECOND,
    PartName,
    Scans,
    columns_of,
    stamps_of,
    with_stamps,
)
from playshard.arrays import Flags, Times
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.media.picture import Picture, one_thread
from playshard.media.reader import SAME_TIME, Video, rows_at
from playshard.progress import progress
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.geometry import Box
from playshard.schemas.recording import View
from playshard.schemas.time import SECOND, Nanos

# A part ends on the first keyframe after this long, so that the next one decodes nothing twice.
PART_LENGTH: Nanos = 30 * SECOND
# Where keyframes are further apart than this, a part ends without one.
LONGEST_PART: Nanos = 4 * PART_LENGTH


@dataclass(frozen=True)
class TablePart:
    """Some consecutive rows of a view's table, which are stored in one file."""

    scans: Scans
    name: PartName
    video: Path
    times: Times  # of its frames in the video
    time_before: Nanos | None  # of the view's frame before those

    def stored(self, columns: Sequence[str] | None = None) -> pa.Table:
        """Return a row for each frame, with those of the columns that have been measured."""
        table = self.scans.read(str(self.name), columns)
        if table and VIDEO_TIME in table.column_names:
            found = table[VIDEO_TIME].to_numpy()
            rows = rows_at(found, self.times)
            if np.abs(found[rows] - self.times).max() <= SAME_TIME:
                return table if len(rows) == len(table) else table.take(rows)
        return pa.table({VIDEO_TIME: self.times})

    def frames_due(self, meter: Meter) -> Flags:
        """Flag the frames that the meter measures."""
        times = self.times.tolist()
        return np.array(list(map(meter.begins_interval, times, [self.time_before, *times])))


@dataclass(frozen=True)
class MeasuringJob:
    """Decodes one part of a view for the meters whose values it lacks. It can go to a worker."""

    part: TablePart
    meters: tuple[Meter, ...]

    @property
    def subject(self) -> Path:
        return self.part.scans.recording

    def with_meters(self, further: Sequence[Meter]) -> "MeasuringJob":
        """Return the job with more meters, since it decodes the frames anyway."""
        names = {meter.name for meter in self.meters}
        return replace(self, meters=(*self.meters, *(m for m in further if m.name not in names)))

    def run(self) -> pa.Table:
        """Measure what is lacking, store it, and return the part's whole table."""
        part, stored = self.part, self.part.stored()
        meters = [meter for meter in self.meters if _lacks(stored, meter)]
        if not meters:
            return stored
        measured = self._measure(meters)
        # It is read again, since another command may have added to it meanwhile.
        table = _merged(part.stored(), measured, meters)
        part.scans.write(str(part.name), table)
        return table

    @one_thread()
    def _measure(self, meters: Sequence[Meter]) -> pa.Table:
        part, measurement = self.part, Measurement(meters)
        due = [part.frames_due(meter) for meter in meters]
        is_decoded = np.any(due, axis=0)
        times = part.times[is_decoded].tolist()
        if part.time_before is not None and any(meter.compares_frames for meter in meters):
            pictures = Video(part.video).at([part.time_before, *times])
            measurement.show_frame_before(part.time_before, next(pictures))
        else:
            pictures = Video(part.video).at(times)
        for time, decoded, flags in zip(
            part.times.tolist(), is_decoded, np.transpose(due), strict=True
        ):
            measurement.add(time, next(pictures) if decoded else None, flags.tolist())
        return measurement.table()


class Analysis:
    """The analysis table of one view of a recording."""

    def __init__(self, folder: RecordingFolder, index: int) -> None:
        self.folder, self.index, self.scans = folder, index, Scans(folder.path, folder.recording.id)

    @property
    def view(self) -> View:
        return self.folder.recording.views[self.index]

    @cached_property
    def times(self) -> Times:
        """The time in the video of each of the view's frames."""
        return self.folder.frames(self.index).video_time

    def read(self, meter: Meter, times: Times | None = None) -> pa.Table:
        """Return the meter's columns for the frames at these rising times, by default for all."""
        table = self.read_around(meter, times)
        return table if times is None else table.take(rows_at(table[VIDEO_TIME].to_numpy(), times))

    def read_around(self, meter: Meter, times: Times | None) -> pa.Table:
        """Return the meter's columns for every frame of the parts that these times need."""
        empty = Measurement([meter]).table()
        return pa.concat_tables([empty, *self.read_parts(meter, times)])

    def read_parts(self, meter: Meter, times: Times | None = None) -> Iterator[pa.Table]:
        """Yield what `read_around` returns, a part at a time."""
        columns, parts = columns_of([meter]), self._parts_with(times, [meter])
        with progress(
            "Analysing", sum(len(part.times) for part in parts), show=len(parts) > 1
        ) as advance:
            for part in parts:
                table = part.stored(columns)
                if _lacks(table, meter):
                    table = self._job(part, [meter]).run()
                yield table.select(columns).cast(Measurement([meter]).table().schema)
                advance(len(part.times))

    def jobs(self, meters: Sequence[Meter], times: Times | None = None) -> list[MeasuringJob]:
        """Return the jobs that measure what these meters lack for the frames at these times."""
        return [
            self._job(part, meters)
            for part in self._parts_with(times, meters)
            if _part_lacks(part, meters)
        ]

    def fill(
        self, meters: Sequence[Meter], times: Times | None = None, further: Sequence[Meter] = ()
    ) -> None:
        """Run `jobs` in this process. The `further` meters join wherever frames are decoded."""
        jobs = [job.with_meters(further) for job in self.jobs(meters, times)]
        for failure in run_measuring_jobs(jobs, 0, "Analysing"):
            raise failure

    def has(self, meters: Sequence[Meter]) -> bool:
        """Tell whether these meters' columns are stored for all frames. No video is opened."""
        parts = self._stored_parts()
        return parts is not None and not any(_part_lacks(part, meters) for part in parts)

    def discard(self, meter: Meter) -> None:
        """Remove a meter's columns from the stored parts."""
        for part in self._parts_named(PartName.all_in(self.scans, self.index)):
            if meter.name in (stamps := stamps_of(part.stored([VIDEO_TIME]))):
                del stamps[meter.name]
                table = part.stored()
                others = [name for name in table.column_names if name not in meter.columns]
                self.scans.write(str(part.name), with_stamps(table.select(others), stamps))

    def _job(self, part: TablePart, meters: Sequence[Meter]) -> MeasuringJob:
        return MeasuringJob(part, tuple(meters)).with_meters(self._companions)

    @cached_property
    def video(self) -> Video:
        return Video(self.folder.video(self.index))

    @cached_property
    def _companions(self) -> list[Meter]:
        """The meters that a build will want, and that therefore join any pass."""
        meters = list(standard_meters(self.folder.recording, self.index))
        if not (area := self.view.current_area):
            meters += _by_first_frame(self.video.first_picture)
            meters += filter(None, [WindowMeter.of(self.view)])
        else:
            meters += [SketchMeter(area.box), LikenessMeter(area.box)]
        return meters

    def _parts_with(self, times: Times | None, meters: Sequence[Meter]) -> list[TablePart]:
        """Return the parts that hold these frames, or the context that the meters need of them."""
        if times is None:
            return self._parts
        before, after = np.max([meter.context for meter in meters], axis=0)
        return [
            part
            for part in self._parts
            if np.searchsorted(times, part.times[0] - after)
            < np.searchsorted(times, part.times[-1] + before, "right")
        ]

    @cached_property
    def _parts(self) -> list[TablePart]:
        """The stored parts if they hold every frame, and else parts that end on keyframes."""
        if (stored := self._stored_parts()) is not None:
            return stored
        names, first, ends = [], 0, _part_ends(self.video)
        while first < len(self.times):
            stop = int(np.searchsorted(self.times, next(ends) + SAME_TIME, "right"))
            if stop > first:
                names.append(
                    PartName.of(self.index, int(self.times[first]), int(self.times[stop - 1]))
                )
            first = stop
        # A recording that was analysed while it was being made has grown since.
        for outdated in set(PartName.all_in(self.scans, self.index)) - set(names):
            self.scans.remove(str(outdated))
        return self._parts_named(names)

    def _stored_parts(self) -> list[TablePart] | None:
        parts = self._parts_named(PartName.all_in(self.scans, self.index))
        held = np.concatenate([self.times[:0], *(part.times for part in parts)])
        return parts if np.array_equal(held, self.times) else None

    def _parts_named(self, names: Sequence[PartName]) -> list[TablePart]:
        parts, video, times = [], self.folder.video(self.index), self.times
        for name in names:
            bounds = name.first * MICROSECOND - SAME_TIME, name.last * MICROSECOND + SAME_TIME
            first, stop = np.searchsorted(times, bounds).tolist()
            if first < stop:
                before = int(times[first - 1]) if first else None
                parts.append(TablePart(self.scans, name, video, times[first:stop], before))
        return parts


class AnalysisWriter:
    """Fills the table of a new recording's first view, for a command that decodes it anyway."""

    def __init__(self, folder: Path, video: Video, meters: Sequence[Meter]) -> None:
        self._scans, self._meters = Scans(folder), [*meters, *_by_first_frame(video.first_picture)]
        self._ends = _part_ends(video)
        self._end = next(self._ends)
        self._measurement = Measurement(self._meters)
        self._last: tuple[Nanos, Picture] | None = None

    def add(self, time: Nanos, picture: Picture) -> None:
        if self._last and time > self._end + SAME_TIME:
            self.finish()
            self._measurement = Measurement(self._meters)
            self._measurement.show_frame_before(*self._last)
        while time > self._end + SAME_TIME:
            self._end = next(self._ends)
        self._measurement.add(time, picture)
        self._last = time, picture

    def finish(self) -> None:
        """Store the part that was being measured."""
        if table := self._measurement.table():
            times = table[VIDEO_TIME]
            name = PartName.of(0, times[0].as_py(), times[-1].as_py())
            self._scans.write(
                str(name), with_stamps(table, {m.name: m.stamp for m in self._meters})
            )


def run_measuring_jobs(
    jobs: Sequence[MeasuringJob], workers: Workers, task: str
) -> list[PlayshardError]:
    """Run the jobs, show their progress as `task`, and return the errors of those that fail."""
    failures = []
    with progress(task, sum(len(job.part.times) for job in jobs), show=len(jobs) > 1) as advance:
        for job, failure in run_jobs(_run_for_storage, jobs, workers):
            failures += [failure] if failure else []
            advance(len(job.part.times))
    return failures


def _run_for_storage(job: MeasuringJob) -> None:
    job.run()  # Its table need not be sent back from a worker.


def _by_first_frame(first: Picture) -> list[Meter]:
    """Return the meters for the game alone, which lies between the first frame's bars, if any."""
    game = between_bars_in([first], first.size) or Box(0, 0, *first.size)
    return [SketchMeter(game), LikenessMeter(game)]


def _part_ends(video: Video) -> Iterator[Nanos]:
    """Yield, without end, the time up to which each part of this video's table reaches."""
    end = 0
    is_short = video.stated_duration is not None and video.stated_duration <= PART_LENGTH
    for keyframe in () if is_short else video.keyframes(PART_LENGTH):
        while keyframe - end > LONGEST_PART:
            end += LONGEST_PART
            yield end
        end = keyframe
        yield end
    while True:
        end += LONGEST_PART
        yield end


def _lacks(stored: pa.Table, meter: Meter) -> bool:
    return not meter.accepts(stamps_of(stored).get(meter.name, ""))


def _part_lacks(part: TablePart, meters: Sequence[Meter]) -> bool:
    stored = part.stored([VIDEO_TIME])
    return any(_lacks(stored, meter) for meter in meters)


def _merged(stored: pa.Table, measured: pa.Table, meters: Sequence[Meter]) -> pa.Table:
    """Return the stored columns with the measured ones."""
    columns = dict(zip(stored.column_names, stored.columns, strict=True))
    columns |= {name: measured[name] for meter in meters for name in meter.columns}
    stamps = stamps_of(stored) | {meter.name: meter.stamp for meter in meters}
    return with_stamps(pa.table(columns), stamps)
