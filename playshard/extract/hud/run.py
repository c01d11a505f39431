"""Videos in, recordings out, with the actions read off the HUD."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.errors import PlayshardError, UsageError, explain
from playshard.executors.local import Pool, Workers, core_count, run_jobs, size_of
from playshard.extract.hud.read import Readings, read_hud
from playshard.extract.ocr import OcrName, open_ocr
from playshard.files import copy_file, sha256_of, sync
from playshard.media.reader import Video, check_file
from playshard.media.timestamps import describe_view
from playshard.progress import progress, say
from playshard.recordings.drafts import new_draft, prepare_root, share_video
from playshard.recordings.folder import DESCRIPTION, RecordingFolder, log_path
from playshard.recordings.scans import frame_stats_path, write_frame_stats
from playshard.recordings.search import find_by_id, find_recordings
from playshard.recordings.tables import write_log
from playshard.schemas.profile import Profile
from playshard.schemas.recording import Player, Recording, Tags, Timing, recording_id
from playshard.schemas.tables import Frames, Series

# More frames than this without a reading are worth a line to the user.
NOTABLE_UNKNOWN = 0.01


@dataclass(frozen=True)
class _Job:
    path: Path
    source: RecordingFolder | None  # where a recording was given in place of a video
    id: str
    profile: Profile
    root: Path
    tags: Tags
    ocr: OcrName
    threads: int

    @property
    def subject(self) -> Path:
        return self.path


@dataclass(frozen=True)
class _Made:
    path: Path
    damage: PlayshardError | None = None


def extract(
    paths: Sequence[Path],
    profile: Profile,
    root: Path,
    tags: Tags,
    ocr: OcrName = "rapidocr",
    workers: Workers = None,
) -> Iterator[Path | PlayshardError]:
    """Yield each video's recording, or why there is none. A cut-off video yields both.

    A video has one such recording under any name. With another profile, it is read again.
    """
    if not profile.channels:
        raise UsageError("--hud", "the profile has no channels", "Add a [channels.NAME] table.")
    open_ocr(ocr)
    prepare_root(root)
    inputs = [found for path in paths for found in _inputs(path)]
    # Videos side by side use the cores best, if there are enough to keep all busy to the end.
    size = size_of(workers) if workers or len(inputs) >= 2 * core_count() else 1
    # In a process of its own, a video that crashes the decoder does not cost the others.
    own = Pool(size) if isinstance(workers, int | None) and len(inputs) > 1 else None
    failures: list[PlayshardError] = []

    def jobs() -> Iterator[_Job]:
        seen = set()
        for path in inputs:
            try:
                source, identity = _identify(path)
            except (PlayshardError, OSError) as error:
                failures.append(explain(error, path))
                continue
            if identity not in seen:
                seen.add(identity)
                yield _Job(
                    path.absolute(),
                    source,
                    identity,
                    profile,
                    root.absolute(),
                    tags,
                    ocr,
                    int(size > 1),
                )

    with (
        progress("Extracting", len(inputs), "videos", show=len(inputs) > 1) as advance,
        closing(own) if own else nullcontext(),
    ):
        for _, outcome in run_jobs(
            _run, jobs(), own or (1 if isinstance(workers, int | None) else workers)
        ):
            advance(1)
            if isinstance(outcome, PlayshardError):
                failures.append(outcome)
            else:
                failures += filter(None, [outcome.damage])
                yield root / outcome.path.name
    yield from failures


def _inputs(path: Path) -> list[Path]:
    """A folder of recordings stands for each of them that was not itself read off a HUD."""
    if not path.is_dir() or (path / DESCRIPTION).exists():
        return [path]
    try:
        found = list(find_recordings([path]))
    except UsageError:
        return [path]
    return [p for p in found if RecordingFolder.open(p).recording.source not in ("extract", "sync")]


def _identify(path: Path) -> tuple[RecordingFolder | None, str]:
    if not (path / DESCRIPTION).exists():
        check_file(path)
        return None, recording_id("extract", sha256_of(path))
    source = RecordingFolder.open(path.absolute())
    if len(source.recording.views) > 1:
        remedy = "Extract each view's own recording, then sync them."
        raise PlayshardError(path, "it has several views", remedy)
    return source, recording_id("extract", sha256_of(source.video(0)))


def _run(job: _Job) -> _Made:
    try:
        known = find_by_id(job.root, job.id)
        if known and job.source:
            known = known.update(_inheriting(known.recording, job.source.recording))
        return _read_again(job, known) if known else _make(job)
    except OSError as error:
        raise explain(error, job.path) from None


def _make(job: _Job) -> _Made:
    original = job.source.video(0) if job.source else job.path
    suffix = original.suffix.lower()
    name = f"p1{suffix if suffix[1:].isalnum() and len(suffix) < 9 else '.video'}"
    video, before = Video(original, job.threads), original.stat()
    title = job.path.name.rpartition("-")[0] if job.source else job.path.stem
    with new_draft(job.root, title, job.id) as draft, ThreadPoolExecutor(1) as beside:
        # The recording keeps its own copy, so that the original may be moved or edited.
        copied = beside.submit(_keep, original, draft.path / name, job.source is not None)
        readings = _read(job, video)
        copied.result()
        after = original.stat()
        if (before.st_size, before.st_mtime) != (after.st_size, after.st_mtime):
            remedy = "Run the command again when the file is complete."
            raise PlayshardError(original, "it changed while it was read", remedy)

        frames = Frames.unbroken(readings.times)
        view = describe_view(video, readings.times, name)
        recording = Recording(
            id=job.id, source="extract", views=(view,), players=(Player(timing=Timing.SHOWN),)
        )
        if job.source:
            frames, source = job.source.frames(0), job.source.recording
            own = {"people": source.people, "views": (source.views[0].replace(video=name),)}
            recording = _inheriting(recording.replace(**own), source)
        recording = _described(recording, job, readings)
        write_frame_stats(frame_stats_path(draft.path, 0), readings.stats)
        folder = draft.commit(recording, [frames], [_log(readings, frames)])
    if not video.damage or job.source:
        return _Made(folder.path)
    remedy = (
        f"Its {len(frames):,} readable frames are in {folder.path}; copy it again for the rest."
    )
    return _Made(folder.path, PlayshardError(original, video.damage, remedy))


def _keep(original: Path, copy: Path, stored: bool) -> None:
    (share_video if stored else copy_file)(original, copy)
    sync(copy)


def _inheriting(recording: Recording, source: Recording) -> Recording:
    """The same play with other labels, which in a build takes the place of its source."""
    joined = tuple(dict.fromkeys((source.id, *source.joined, *recording.joined)))
    # Its own tags, where it has been given some, go over those of its source.
    return Tags.of(recording).apply(Tags.of(source).apply(recording.replace(joined=joined)))


def _read_again(job: _Job, folder: RecordingFolder) -> _Made:
    hud = folder.recording.views[0].hud
    if hud and hud.origin == job.profile.digest:
        return _Made(folder.update(job.tags.apply(folder.recording)).path)
    readings = _read(job, Video(folder.video(0), job.threads, name=job.path))
    # Without its profile the description matches none, so a kill between the two files heals.
    bare = folder.recording.views[0].replace(hud=None)
    folder = folder.update(folder.recording.replace(views=(bare,), channels=(), state=()))
    write_log(log_path(folder.path, 0), _log(readings, folder.frames(0)))
    return _Made(folder.update(_described(folder.recording, job, readings)).path)


def _read(job: _Job, video: Video) -> Readings:
    readings = read_hud(video, job.profile, open_ocr(job.ocr, job.threads))
    unknown = {name: np.isnan(readings.log[name].value) for name in job.profile.channels}
    for name, missing in unknown.items():
        if missing.all():
            remedy = "See what the gauge sees with playshard hud check."
            raise PlayshardError(job.path, f"{name} can be read on no frame", remedy)
    if (share := np.any(list(unknown.values()), axis=0).mean()) > NOTABLE_UNKNOWN:
        say(f"{job.path}: the actions are unknown on {share:.0%} of the frames.")
    return readings


def _described(recording: Recording, job: _Job, readings: Readings) -> Recording:
    return job.tags.apply(
        recording.replace(
            game=recording.game or job.profile.game,
            channels=job.profile.channel_list,
            state=tuple(job.profile.state),
            views=(recording.views[0].replace(hud=readings.hud),),
        )
    )


def _log(readings: Readings, frames: Frames) -> dict[str, Series]:
    """The readings on the recording's clock."""
    rows = readings.rows_at(frames.video_time)
    return {
        name: Series(frames.time, series.value[rows], series.confidence[rows])
        for name, series in readings.log.items()
    }
