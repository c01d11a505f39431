"""Deciding each recording's rate, game area and delays, which a first build stores in it."""

from collections import defaultdict
from collections.abc import Sequence

from playshard.analysis.area import find_area
from playshard.analysis.meters.picture import FrameStats, PictureMeter
from playshard.analysis.table import Analysis
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.progress import progress
from playshard.recordings.entry import Entry, needs_measuring
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import SECOND
from playshard.timing.measure import measure
from playshard.timing.repeats import drawn_fps
from playshard.timing.sharing import shared_delays, store_scores, stored_scores

# A recording's place in a list, and one of its players.
Seat = tuple[int, int]


def examine(entries: Sequence[Entry], workers: Workers) -> list[Entry]:
    """Decide and store what the recordings lack, and return their entries as they are afterwards.

    One that fails is returned unchanged, and fails again when it is built.
    """
    new, done = [entry for entry in entries if not entry.form.examined], {}
    with progress("Measuring delays", sum(entry.frames for entry in new)) as advance:
        for entry, outcome in run_jobs(_examine, new, workers):
            if not isinstance(outcome, PlayshardError):
                done[entry.id] = outcome
            advance(entry.frames)
    return [done.get(entry.id, entry) for entry in entries]


def share_delays(entries: Sequence[Entry]) -> list[Entry]:
    """Give recordings with an unclear delay that of others of the same game and rig."""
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


def with_rates(folder: RecordingFolder) -> RecordingFolder:
    """Return the recording with the rate at which the game drew each view. Nothing is stored."""
    recording = folder.recording
    for index, view in enumerate(recording.views):
        change = FrameStats.of(Analysis(folder, index).read(PictureMeter())).change
        recording = recording.with_view(index, drawn_fps=drawn_fps(view, change))
    return folder.described_as(recording)


def with_areas(folder: RecordingFolder) -> RecordingFolder:
    """Return the recording with the part of each view that the game fills. Nothing is stored."""
    recording = folder.recording
    for index, view in enumerate(recording.views):
        if not view.current_area:
            recording = recording.with_view(index, area=find_area(Analysis(folder, index)))
    return folder.described_as(recording)


def with_delays(folder: RecordingFolder, tables: str) -> RecordingFolder:
    """Return the recording with each delay that was not sought yet on the tables of this digest."""
    recording = folder.recording
    for index in range(len(recording.players)):
        if needs_measuring(recording, index, tables):
            found = measure(folder, index)
            if found.delay is None:
                store_scores(folder.path, index, found.scores)
            source = DelaySource.UNKNOWN if found.delay is None else DelaySource.MEASURED
            recording = recording.with_delay(index, found.delay or 0, source, tables)
    return folder.described_as(recording)


def _examine(entry: Entry) -> Entry:
    folder = with_delays(with_areas(with_rates(entry.open())), entry.tables)
    return entry.updated(folder.recording)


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
