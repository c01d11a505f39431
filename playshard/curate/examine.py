"""What a first build finds out about recordings and stores in them: scans, rates, areas, delays."""

from collections import defaultdict
from collections.abc import Sequence

from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.extract.area.find import find_area
from playshard.extract.scans import frame_stats_of, scan_missing
from playshard.progress import progress
from playshard.recordings.entry import Entry, needs_measuring
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import frame_stats_path, is_made
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import SECOND
from playshard.timing.measure import measure
from playshard.timing.repeats import drawn_fps
from playshard.timing.sharing import shared_delays, store_scores, stored_scores

# A recording's place in a list, and one of its players.
Seat = tuple[int, int]


def examine(entries: Sequence[Entry], workers: Workers) -> list[Entry]:
    """The same recordings as they are afterwards. One that fails does so again when it is built."""
    new, done = [entry for entry in entries if not entry.form.examined], {}
    with progress("Measuring delays", sum(entry.frames for entry in new)) as advance:
        for entry, outcome in run_jobs(_examine, new, workers):
            if not isinstance(outcome, PlayshardError):
                done[entry.id] = outcome
            advance(entry.frames)
    return [done.get(entry.id, entry) for entry in entries]


def share_delays(entries: Sequence[Entry]) -> list[Entry]:
    """Among recordings of one game and rig."""
    groups: dict[object, list[Seat]] = defaultdict(list)
    for index, entry in enumerate(entries):
        form = entry.form
        for number, player in enumerate(entry.players if entry.game else ()):
            if player.delay_source in (DelaySource.MEASURED, DelaySource.UNKNOWN):
                rig = (form.rig, form.sizes, form.captured_rates, form.channels)
                groups[str(entry.game).casefold(), rig].append((index, number))
    shared = list(entries)
    for seats in groups.values():
        if len(seats) > 1:
            _share(shared, seats)
    return shared


def make_missing_scans(entries: Sequence[Entry], workers: Workers) -> dict[str, PlayshardError]:
    """Returns the recordings that could not be looked at, by id."""
    missing = [
        entry
        for entry in entries
        if not all(is_made(frame_stats_path(entry.path, view)) for view in range(entry.form.views))
    ]
    failed = {}
    with progress("Looking at frames", sum(entry.frames for entry in missing)) as advance:
        for entry, fault in run_jobs(_scan, missing, workers):
            if fault:
                failed[entry.id] = fault
            advance(entry.frames)
    return failed


def _scan(entry: Entry) -> None:
    scan_missing(entry.open())


def _examine(entry: Entry) -> Entry:
    folder = entry.open()
    scan_missing(folder)
    recording = folder.recording
    for index, view in enumerate(recording.views):
        rate = drawn_fps(view, frame_stats_of(folder, index).change)
        recording = recording.with_view(index, drawn_fps=rate)
        if not view.current_area:
            recording = recording.with_view(index, area=find_area(folder, index))
    for index in range(len(recording.players)):
        if needs_measuring(recording, index, entry.tables):
            found = measure(RecordingFolder(folder.path, recording), index)
            if found.delay is None:
                store_scores(folder.path, index, found.scores)
                recording = recording.with_delay(index, 0, DelaySource.UNKNOWN, entry.tables)
            else:
                recording = recording.with_delay(
                    index, found.delay, DelaySource.MEASURED, entry.tables
                )
    return entry.updated(recording)


def _share(entries: list[Entry], seats: Sequence[Seat]) -> None:
    measured, unclear = [], {}
    for index, number in seats:
        player = entries[index].players[number]
        if player.delay_source is DelaySource.MEASURED:
            measured.append(player.delay)
        elif (scores := stored_scores(entries[index].path, number)) is not None:
            unclear[index, number] = scores
    period = round(SECOND / max(entries[seats[0][0]].form.rates))
    delays = shared_delays(measured, list(unclear.values()), period) if unclear else []
    for (index, number), delay in zip(unclear, delays, strict=True):
        if delay is not None:
            recording = entries[index].open().recording
            entries[index] = entries[index].updated(
                recording.with_delay(number, delay, DelaySource.SHARED, entries[index].tables)
            )
