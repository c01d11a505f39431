"""Videos in, recordings out, with the actions that a labeller estimates."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from playshard.analysis.meters import BASIC_METERS
from playshard.analysis.table import AnalysisWriter
from playshard.errors import PlayshardError, explain
from playshard.executors import Workers, threads_for_each
from playshard.extract.inputs import Input, Made, find_inputs, run_extractions, with_series
from playshard.extract.labeller.choice import Chosen
from playshard.extract.labeller.label import Labelling
from playshard.extract.labeller.pictures import game_area
from playshard.media.picture import Picture, one_thread
from playshard.media.reader import Video
from playshard.media.timestamps import describe_view, read_times
from playshard.progress import progress
from playshard.recordings.drafts import new_draft, prepare_root
from playshard.recordings.folder import ID_DIGITS, RecordingFolder, log_path
from playshard.recordings.search import first_recording, folders_by_id
from playshard.recordings.tables import write_log
from playshard.schemas.recording import (
    DelaySource,
    Player,
    Recording,
    Tags,
    footage_id,
    recording_id,
)
from playshard.schemas.tables import Frames, Log
from playshard.schemas.time import ROUNDING, Nanos, measure_fps

# A video's rate is taken from this many frames at its start.
RATE_FRAMES = 60
# In place of a labeller's digest while the log is being replaced.
UNFINISHED = "unfinished"


@dataclass(frozen=True)
class _LabellingJob:
    given: Input
    labeller: Chosen
    root: Path
    tags: Tags
    threads: int
    stored: Sequence[Path] = ()  # the folders that may hold its recording already

    @property
    def subject(self) -> Path:
        return self.given.path

    @property
    def id(self) -> str:
        return recording_id("label", self.given.video.checksum)


def label_videos(
    paths: Sequence[Path], labeller: Chosen, root: Path, tags: Tags, workers: Workers = None
) -> Iterator[Path | PlayshardError]:
    """Yield each video's recording, or why there is none. A cut-off video yields both.

    A video has one such recording under any name. With another labeller, it is labelled again.
    """
    prepare_root(root)
    inputs, failures = find_inputs(paths)
    yield from failures
    threads, stored = threads_for_each(len(inputs)), folders_by_id(root.absolute())
    jobs: dict[str, _LabellingJob] = {}
    for given in inputs:
        job = _LabellingJob(given, labeller, root.absolute(), tags, threads)
        jobs.setdefault(job.id, replace(job, stored=stored.get(job.id[:ID_DIGITS], ())))
    yield from run_extractions(_run, list(jobs.values()), root, workers)


@one_thread()
def _run(job: _LabellingJob) -> Made:
    try:
        if known := first_recording(job.stored):
            return _label_again(job, known)
        if job.given.source:
            return _from_recording(job, job.given.source)
        with job.given.video.in_one_piece(job.root) as whole:
            return _from_video(replace(job, given=job.given._replace(video=whole)))
    except OSError as error:
        raise explain(error, job.subject) from None


def _from_video(job: _LabellingJob) -> Made:
    incoming = job.given.video
    video = incoming.open(job.threads)
    with new_draft(job.root, job.subject.stem, job.id) as draft:
        fps = measure_fps(np.array(list(islice(video.times(), RATE_FRAMES)), np.int64))
        area = game_area(video, None, lambda: read_times(video))
        labelling, cuts_passed = Labelling(job.labeller, job.subject, fps, area), 0

        def label(time: Nanos, picture: Picture) -> None:
            nonlocal cuts_passed
            before, cuts_passed = cuts_passed, bisect_left(video.cuts, time + ROUNDING)
            labelling.add(time, picture, cuts_passed > before)

        analysis = AnalysisWriter(draft.path, video, BASIC_METERS)
        if not len(times := read_times(video, label, analysis.add)):
            raise PlayshardError(job.subject, "it has no whole frame", "Copy it again.")
        frames = Frames.unbroken(times).cut_at(video.cuts)
        view = describe_view(video, times, incoming.name)
        incoming.copy_to(draft.path / view.video)
        incoming.check_unchanged()
        view = view.replace(footage=footage_id(incoming.checksum))
        bare = Recording(id=job.id, source="extract", views=(view,), players=(Player(),))
        log = labelling.log(frames)
        analysis.finish()
        folder = draft.commit(_described(bare, job, log), [frames], [log])
    return Made.of(folder, incoming.path, incoming.damage or video.damage)


def _from_recording(job: _LabellingJob, source: RecordingFolder) -> Made:
    """Label a recording's video, and keep its frames, tags and state values in the new one.

    If the source has actions of its own, a build prefers those.
    """
    with new_draft(job.root, source.path.name.rpartition("-")[0], job.id) as draft:
        view = source.recording.views[0].replace(
            video=job.given.video.name, footage=source.recording.footage(0)
        )
        log = _labelled(job, source)
        job.given.video.copy_to(draft.path / view.video, source.video(0))
        job.given.video.check_unchanged()
        # Tags that a bare video's recording gets later are passed on to what replaces it.
        is_bare = not source.recording.channels and source.recording.source != "extract"
        bare = source.recording.replace(
            id=job.id,
            source="extract",
            views=(view,),
            players=source.recording.players[:1],
            replaces=(source.recording.id,) if is_bare else (),
            revision="",
        )
        recording = _described(bare, job, log)
        folder = draft.commit(recording, [source.frames(0)], [_with_state(log, recording, source)])
    return Made(folder.path)


def _label_again(job: _LabellingJob, folder: RecordingFolder) -> Made:
    recording = folder.recording
    if job.given.source:
        # Its own tags, where it has been given some, go over those of its source.
        recording = Tags.of(recording).apply(Tags.of(job.given.source.recording).apply(recording))
    if recording.players[0].labeller == job.labeller.digest:
        return Made(folder.update(job.tags.apply(recording)).path)
    log = _labelled(job, folder)
    described = _described(recording, job, log)
    windows = _with_state(log, described, folder)
    # This description matches no labeller, so a kill between the two files heals.
    player = recording.players[0].replace(labeller=UNFINISHED)
    folder = folder.update(recording.replace(channels=(), players=(player,)))
    write_log(log_path(folder.path, 0), windows)
    return Made(folder.update(described).path)


def _labelled(job: _LabellingJob, folder: RecordingFolder) -> Log:
    view, frames = folder.recording.views[0], folder.frames(0)
    if not len(frames):
        raise PlayshardError(job.subject, "it has no frames", "Leave it out.")
    video = Video(folder.video(0), job.threads, name=job.subject)
    area = game_area(video, view, lambda: frames.video_time)
    labelling = Labelling(job.labeller, job.subject, view.fps, area)
    with progress(f"Reading {video.name}", len(frames)) as advance:
        for row, picture in enumerate(video.at(frames.video_time)):
            labelling.add(int(frames.time[row]), picture, bool(frames.cut[row]))
            advance(1)
    return labelling.log(frames)


def _with_state(log: Log, recording: Recording, source: RecordingFolder) -> Iterator[Log]:
    return with_series(source.log_windows(0), set(recording.state) - set(log), log)


def _described(recording: Recording, job: _LabellingJob, log: Log) -> Recording:
    labeller = job.labeller
    player = Player(
        name=recording.players[0].name,
        delay_source=DelaySource.EXACT if labeller.delay_known else DelaySource.UNKNOWN,
        labeller=labeller.digest,
    )
    recognized = np.isfinite(log[labeller.channels[0].name].value).mean() > 0.5
    recording = recording.replace(
        game=recording.game or (labeller.game if recognized else None),
        channels=labeller.channels,
        state=[name for name in recording.state if name not in log],
        private_state=[name for name in recording.private_state if name not in log],
        players=(player,),
    )
    return job.tags.apply(recording)
