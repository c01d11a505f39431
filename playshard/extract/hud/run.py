"""Videos in, recordings out, with the actions read off the HUD."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from playshard.analysis.meters import BASIC_METERS
from playshard.analysis.table import AnalysisWriter
from playshard.errors import PlayshardError, UsageError, explain
from playshard.executors import Workers, threads_for_each
from playshard.executors.interface import attempt
from playshard.extract.hud.gauges.interface import Gauge
from playshard.extract.hud.locate import METHOD, find_hud
from playshard.extract.hud.read import Readings, read_hud
from playshard.extract.inputs import Made, find_inputs, run_extractions, with_series
from playshard.media.reader import Video
from playshard.media.timestamps import describe_view
from playshard.recordings.controls import controls_on_screen
from playshard.recordings.drafts import new_draft, prepare_root
from playshard.recordings.folder import ID_DIGITS, RecordingFolder, log_path
from playshard.recordings.intake import IncomingVideo
from playshard.recordings.search import first_recording, folders_by_id
from playshard.recordings.tables import write_log
from playshard.schemas.profile import Profile
from playshard.schemas.recording import (
    DelaySource,
    Player,
    Recording,
    Tags,
    Timing,
    footage_id,
    recording_id,
)
from playshard.schemas.tables import Frames, Log, Series
from playshard.vision.ocr import OcrName, open_ocr

logger = logging.getLogger(__name__)

# More frames than this without a reading are worth a line to the user.
NOTABLE_UNKNOWN = 0.01


@dataclass(frozen=True)
class HudSettings:
    profile: Profile
    ocr: OcrName = "rapidocr"
    gauges: Sequence[type[Gauge]] = ()  # the user's own kinds


@dataclass(frozen=True)
class _HudJob:
    path: Path
    source: RecordingFolder | None  # where a recording was given in place of a video
    video: IncomingVideo
    settings: HudSettings
    root: Path
    tags: Tags
    threads: int
    logged: bool  # the source has true inputs, which stay its channels
    stored: Sequence[Path] = ()  # the folders that may hold its recording already

    @property
    def subject(self) -> Path:
        return self.path

    @property
    def id(self) -> str:
        inputs = [self.source.recording.id] if self.source and self.logged else []
        return recording_id("extract", self.video.checksum, *inputs)


def extract(
    paths: Sequence[Path], settings: HudSettings, root: Path, tags: Tags, workers: Workers = None
) -> Iterator[Path | PlayshardError]:
    """Yield each video's recording, or why there is none. A cut-off video yields both.

    A video has one such recording under any name. With another profile, it is read again.
    A recording with logged inputs keeps them as its channels, and gains the profile's state values.
    """
    if not settings.profile.gauges:
        remedy = "Add a [channels.NAME] or a [state.NAME] table."
        raise UsageError("--hud", "the profile has no channels and no state values", remedy)
    open_ocr(settings.ocr)
    prepare_root(root)
    inputs, failures = find_inputs(paths)
    yield from failures
    jobs: dict[str, _HudJob] = {}
    threads, stored = threads_for_each(len(inputs)), folders_by_id(root.absolute())
    for path, source, video in inputs:
        if isinstance(logged := attempt(_has_inputs, source), PlayshardError):
            yield logged
        else:
            job = _HudJob(path, source, video, settings, root.absolute(), tags, threads, logged)
            jobs.setdefault(job.id, replace(job, stored=stored.get(job.id[:ID_DIGITS], ())))
    yield from run_extractions(_run, list(jobs.values()), root, workers)


def store_hud(path: Path, settings: HudSettings) -> None:
    """Store in a recording where the profile's boxes lie, and the state values that it reads."""
    folder, profile = RecordingFolder.open(path), settings.profile
    video, recording = Video(folder.video(0), threads=0), folder.recording
    if not profile.state:
        folder.update(recording.with_view(0, hud=find_hud(video, profile)))
        return
    readings = read_hud(video, profile, open_ocr(settings.ocr), settings.gauges)
    recording, log = _with_state(recording, folder.log_windows(0), readings, folder.frames(0))
    write_log(log_path(path, 0), log)
    folder.update(recording)


def _has_inputs(source: RecordingFolder | None) -> bool:
    """Tell whether a recording has logged inputs. A pad that lay untouched has logged none."""
    return bool(
        source and not source.recording.is_read_off_hud(0) and controls_on_screen(source, 0)
    )


def _with_state(
    recording: Recording, windows: Iterable[Log], readings: Readings, frames: Frames
) -> tuple[Recording, Iterable[Log]]:
    """Return the description and the log with the state values that were read added.

    They replace what another profile read before, but never a logged channel of the same name.
    """
    before = recording.views[0].hud.profile.state if recording.views[0].hud else {}
    channels = {channel.name for channel in recording.channels}
    read = {
        n: s
        for n, s in _log(readings, frames).items()
        if n in readings.hud.profile.state.keys() - channels
    }
    state = [name for name in recording.state if name not in before and name not in read]
    recording = recording.replace(
        state=(*state, *read), private_state=[n for n in recording.private_state if n in state]
    )
    kept = with_series(windows, {*channels, *state}, read)
    return recording.with_view(0, hud=readings.hud), kept


def _run(job: _HudJob) -> Made:
    try:
        known = first_recording(job.stored)
        if known and job.source:
            known = known.update(_inheriting(known.recording, job.source.recording))
        if known:
            return _read_again(job, known)
        if job.source:
            return _make(job)
        with job.video.in_one_piece(job.root) as whole:
            return _make(replace(job, video=whole))
    except OSError as error:
        raise explain(error, job.path) from None


def _make(job: _HudJob) -> Made:
    original, name = job.video.path, job.video.name
    video = job.video.open(job.threads)
    title = job.path.name.rpartition("-")[0] if job.source else job.path.stem
    with new_draft(job.root, title, job.id) as draft, ThreadPoolExecutor(1) as beside:
        copied = beside.submit(
            job.video.copy_to, draft.path / name, original if job.source else None
        )
        analysis = AnalysisWriter(draft.path, video, BASIC_METERS)
        readings = _read(job, video, analysis)
        copied.result()
        job.video.check_unchanged()

        frames = Frames.unbroken(readings.times).cut_at(video.cuts)
        view = describe_view(video, readings.times, name).replace(
            footage=footage_id(job.video.checksum)
        )
        recording = Recording(
            id=job.id, source="extract", views=(view,), players=(Player(timing=Timing.SHOWN),)
        )
        if job.source:
            frames, source = job.source.frames(0), job.source.recording
            own = {"people": source.people, "views": (source.views[0].replace(video=name),)}
            if job.logged:
                own |= {"players": source.players}
            recording = _inheriting(recording.replace(**own), source)
        recording, log = _described(recording, job, readings, frames)
        analysis.finish()
        others = range(1, len(recording.players))
        logs = [log, *(job.source.log_windows(player) for player in others if job.source)]
        folder = draft.commit(recording, [frames], logs)
    return Made.of(folder, original, None if job.source else job.video.damage or video.damage)


def _inheriting(recording: Recording, source: Recording) -> Recording:
    """Return the description with its source's tags, marked to replace the source in a build."""
    replaces = tuple(dict.fromkeys((source.id, *source.replaces, *recording.replaces)))
    recording = recording.replace(replaces=replaces, generation=source.generation)
    recording = recording.with_view(0, footage=source.footage(0))
    for index, player in enumerate(source.players[: len(recording.players)]):
        if player.delay_source is DelaySource.GIVEN:
            recording = Tags(delay=player.delay).apply(recording, index)
    # Its own tags, where it has been given some, go over those of its source.
    return Tags.of(recording).apply(Tags.of(source).apply(recording))


def _read_again(job: _HudJob, folder: RecordingFolder) -> Made:
    hud = folder.recording.views[0].hud
    is_current = hud and (hud.origin, hud.method) == (job.settings.profile.digest, METHOD)
    if is_current and not _has_other_inputs(job, folder):
        return Made(folder.update(job.tags.apply(folder.recording)).path)
    readings = _read(job, Video(folder.video(0), job.threads, name=job.path))
    # Without its profile the description matches none, so a kill between the two files heals.
    bare = folder.recording.views[0].replace(hud=None)
    folder = folder.update(folder.recording.replace(views=(bare,), channels=(), state=()))
    recording, log = _described(folder.recording, job, readings, folder.frames(0))
    write_log(log_path(folder.path, 0), log)
    return Made(folder.update(recording).path)


def _has_other_inputs(job: _HudJob, folder: RecordingFolder) -> bool:
    """Tell whether the log that the recording was made from has been edited since."""
    return bool(
        job.source and job.logged and folder.recording.revision != job.source.tables_digest()
    )


def _read(job: _HudJob, video: Video, analysis: AnalysisWriter | None = None) -> Readings:
    readings = read_hud(
        video,
        job.settings.profile,
        open_ocr(job.settings.ocr, job.threads),
        job.settings.gauges,
        analysis.add if analysis else None,
    )
    profile = job.settings.profile
    if job.logged or not profile.channels:
        for name in profile.state:
            if np.isnan(readings.log[name].value).all():
                logger.warning(
                    f"{job.path}: {name} can be read on no frame. See playshard hud check."
                )
        return readings
    unknown = {name: np.isnan(readings.log[name].value) for name in profile.channels}
    for name, missing in unknown.items():
        if missing.all():
            remedy = "See what the gauge sees with playshard hud check."
            raise PlayshardError(job.path, f"{name} can be read on no frame", remedy)
    if (share := np.any(list(unknown.values()), axis=0).mean()) > NOTABLE_UNKNOWN:
        logger.warning(f"{job.path}: the actions are unknown on {share:.0%} of the frames.")
    return readings


def _described(
    recording: Recording, job: _HudJob, readings: Readings, frames: Frames
) -> tuple[Recording, Iterable[Log]]:
    profile = job.settings.profile
    recording = job.tags.apply(recording.replace(game=recording.game or profile.game))
    if job.source and job.logged:
        source = job.source.recording
        logged = {
            name: getattr(source, name)
            for name in ("channels", "state", "state_kinds", "private_state")
        }
        recording = recording.replace(**logged, revision=job.source.tables_digest()).with_view(
            0, hud=source.views[0].hud
        )
        return _with_state(recording, job.source.log_windows(0), readings, frames)
    recording = recording.replace(channels=profile.channel_list, state=tuple(profile.state))
    return recording.with_view(0, hud=readings.hud), [_log(readings, frames)]


def _log(readings: Readings, frames: Frames) -> dict[str, Series]:
    """Return the readings as a log on the recording's clock."""
    rows = readings.rows_at(frames.video_time)
    return {
        name: Series(frames.time, series.value[rows], series.confidence[rows])
        for name, series in readings.log.items()
    }
