"""Carrying tags and logs from single-view recordings, the parts, into their synced recording.

It is done when they are synced, and again whenever a part changes.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from playshard.arrays import Doubles, Floats, Times
from playshard.errors import PlayshardError
from playshard.extract.sync.offsets import ClockShift
from playshard.media.reader import rows_at
from playshard.recordings.entry import labels_digest
from playshard.recordings.folder import RecordingFolder, log_path
from playshard.recordings.tables import write_log
from playshard.schemas.recording import DELAY_METHOD, DelaySource, Part, Recording
from playshard.schemas.tables import NO_ROWS, Frames, Log, Series
from playshard.schemas.time import NEVER, SECOND, Nanos

# A log is kept for this long before and after the frames, which is as far as a delay can move it.
MARGIN: Nanos = 2 * SECOND


def with_parts(synced: Recording, folders: Sequence[RecordingFolder]) -> Recording:
    """Return the synced recording's description, updated with its parts' tags and players.

    A tag or a delay that was given to the synced recording stays until the part's own changes.
    """
    parts = [folder.recording for folder in folders]
    now = [
        Part(
            id=part.id,
            generation=part.generation,
            labels=labels_digest(part, folder.tables_digest()),
            game=part.game,
            map=part.map,
            player=part.players[0],
            keep=part.views[0].keep,
            no_people=part.views[0].no_people,
        )
        for part, folder in zip(parts, folders, strict=True)
    ]
    pairs = list(zip(synced.parts or [Part(id="")] * len(now), now, strict=True))
    tags = {}
    for tag in ("game", "map"):
        changed = (
            getattr(new, tag) for old, new in pairs if getattr(new, tag) != getattr(old, tag)
        )
        tags[tag] = next(filter(None, changed), getattr(synced, tag))
    players = []
    for own, (old, new) in zip(synced.players, pairs, strict=True):
        name = own.name if new.player.name == old.player.name else new.player.name or own.name
        given = own.delay_source is DelaySource.GIVEN and new.player.delay == old.player.delay
        method = DELAY_METHOD if new.player.measured_on.endswith(DELAY_METHOD) else ""
        players.append(
            (own if given else new.player.replace(measured_on=method)).replace(name=name)
        )
    for index, part in enumerate(parts):
        synced = synced.with_view(index, hud=part.views[0].hud, footage=part.footage(0))
    for index, (old, new) in enumerate(pairs):
        if new.keep != old.keep:
            synced = synced.with_view(index, keep=new.keep)
        if new.no_people != old.no_people:
            synced = synced.with_view(index, no_people=new.no_people)
    mapped = [part for part in parts if part.map and part.map == tags["map"]]
    return synced.replace(
        **tags,
        map_guessed=bool(mapped) and all(part.map_guessed for part in mapped),
        people=any(part.people for part in parts),
        channels=parts[0].channels,
        state=tuple(dict.fromkeys(name for part in parts for name in part.state)),
        state_kinds={name: kind for part in parts for name, kind in part.state_kinds.items()},
        private_state=tuple(dict.fromkeys(name for part in parts for name in part.private_state)),
        players=players,
        parts=now,
    )


def refresh(synced: RecordingFolder, folders: Sequence[RecordingFolder]) -> None:
    """Rewrite a synced recording's logs and description from its parts as they are now.

    The description is written last, so that a killed run leaves the work to be done again.
    """
    if len({frozenset(folder.recording.channels) for folder in folders}) > 1:
        remedy = "Make all of them with the same profile or the same --channels."
        raise PlayshardError(synced.path, "its parts no longer have the same channels", remedy)
    starts = []
    for index, folder in enumerate(folders):
        frames = synced.frames(index)
        write_log(
            log_path(synced.path, index), retimed_log(folder, _recovered_shifts(frames, folder), 0)
        )
        starts.append(int(frames.video_time[0]))

    def refreshed(recording: Recording) -> Recording:
        for index, start in enumerate(starts):
            recording = recording.with_view(index, start=start)
        return with_parts(recording, folders)

    synced.change(refreshed)


def _recovered_shifts(synced: Frames, part: RecordingFolder) -> list[ClockShift]:
    """Recover the shifts of a part's clock, by comparing its frames with the synced ones."""
    own = part.frames(0)
    times = own.time[rows_at(own.video_time, synced.video_time)]
    shifts = synced.time - times
    firsts = np.flatnonzero(np.diff(shifts, prepend=shifts[0] - 1))
    starts = [int(times[0]) - MARGIN, *times[firsts[1:]].tolist()]
    ends = [*starts[1:], int(times[-1]) + MARGIN]
    return list(map(ClockShift, starts, ends, shifts[firsts].tolist()))


def retimed_log(folder: RecordingFolder, spans: Sequence[ClockShift], zero: Nanos) -> Iterator[Log]:
    """Yield a part's log in windows, on the synced clock: each span shifted, less `zero`."""
    movements = {c.name for c in folder.recording.channels if c.kind.is_movement}
    retimers: dict[str, _Retimer] = {}
    for window in folder.log_windows(0):
        for name in window:
            retimers.setdefault(name, _Retimer(spans, zero, name in movements))
        yield {
            name: retimers[name].until(int(series.time[-1]), series)
            for name, series in window.items()
            if len(series)
        }
    yield {name: retimer.until(NEVER, NO_ROWS) for name, retimer in retimers.items()}


class _Retimer:
    """Moves one series onto the synced clock, a window at a time.

    Each span gets a first row with what held at its start, and a last row of NaN.
    """

    def __init__(self, spans: Sequence[ClockShift], zero: Nanos, is_movement: bool) -> None:
        self._spans, self._zero, self._is_movement = spans, zero, is_movement
        # Where spans overlap on the new clock, the later one's rows hold.
        starts = [span.start + span.shift for span in spans[1:]]
        self._limits = np.minimum.accumulate([NEVER, *reversed(starts)])[::-1]
        self._done = -NEVER
        self._held = Series.of([-NEVER], [np.nan], 0)  # the last row so far

    def until(self, time: Nanos, window: Series) -> Series:
        """Return the new rows up to and including `time`, given the series' rows up to then."""
        series, parts = Series.joined([self._held, window]), [NO_ROWS]
        for span, limit in zip(self._spans, self._limits, strict=True):
            if span.start <= time and span.end > self._done:
                own, value, confidence = self._during(series, span)
                due = (own > self._done) & (own <= time) & (own + span.shift < limit)
                moved = own[due] + span.shift - self._zero
                parts.append(Series.of(moved, value[due], confidence[due]))
        self._done = time
        self._held = Series.of([time], series.value[-1:].copy(), series.confidence[-1])
        return Series.joined(parts)

    def _during(self, series: Series, span: ClockShift) -> tuple[Times, Doubles, Floats]:
        first, last = np.searchsorted(series.time, [span.start, span.end])
        before = max(first - 1, 0)
        held = series.value[before] * (not self._is_movement)
        return (
            np.r_[span.start, series.time[first:last], span.end],
            np.r_[held, series.value[first:last], np.nan],
            np.r_[series.confidence[before], series.confidence[first:last], 0],
        )
