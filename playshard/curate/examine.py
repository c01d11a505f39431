"""Deciding each recording's rate, area, cursors and delays, which a first build stores in it."""

from collections.abc import Sequence

from playshard.analysis.area import find_area
from playshard.analysis.meters.picture import FrameStats, PictureMeter
from playshard.analysis.table import Analysis
from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.progress import progress
from playshard.recordings.entry import Entry, needs_measuring
from playshard.recordings.folder import RecordingFolder
from playshard.timing.delay import measure_delay
from playshard.timing.pointer import with_pointers
from playshard.timing.repeats import drawn_fps


def examine(entries: Sequence[Entry], workers: Workers) -> list[Entry]:
    """Decide and store what the recordings lack, and return their entries as they are afterwards.

    Each is decided alone. One that fails is returned unchanged, and fails again when built.
    """
    new, done = [entry for entry in entries if not entry.form.examined], {}
    with progress("Measuring delays", sum(entry.frames for entry in new)) as advance:
        for entry, outcome in run_jobs(_examine, new, workers):
            if not isinstance(outcome, PlayshardError):
                done[entry.id] = outcome
            advance(entry.frames)
    return [done.get(entry.id, entry) for entry in entries]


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
            recording = recording.with_measured_delay(
                index, measure_delay(folder, index).delay, tables
            )
    return folder.described_as(recording)


def _examine(entry: Entry) -> Entry:
    """Examine a recording, and again if a tag that was set meanwhile may change the outcome."""
    while True:
        read = entry.open()
        folder = with_pointers(read)
        if folder.recording.people:
            folder = with_delays(with_areas(with_rates(folder)), entry.tables)
        if examined := entry.updated(read.recording, folder.recording):
            return examined
