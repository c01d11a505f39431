"""One video and its log become one recording, unless they are one already."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from playshard.capture.importers.interface import Imported, InputFiles, VideoInfo
from playshard.errors import PlayshardError
from playshard.files import sha256_of, write_atomically
from playshard.logs.action_log import ActionLog
from playshard.logs.options import LogOptions
from playshard.media.frame_stats import FrameStatsMeter
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.media.timestamps import describe_view, read_times
from playshard.recordings.drafts import discard, new_draft
from playshard.recordings.folder import ID_DIGITS, RecordingFolder
from playshard.recordings.intake import IncomingVideo
from playshard.recordings.scans import frame_stats_path, scene_path, write_frame_stats, write_scene
from playshard.recordings.search import find_by_id
from playshard.schemas.recording import Player, Recording, Tags, View
from playshard.schemas.stored import Stored
from playshard.schemas.tables import Frames
from playshard.schemas.time import SECOND, Nanos
from playshard.usercode import blaming
from playshard.vision.scene import SceneMeter

ORIGIN = "import.json"

# An id begins with this much of its video's checksum, so that folder names lead to the video.
VIDEO_DIGITS = 8


class Origin(Stored):
    """What an imported recording was made from. It spares the next import the decoding."""

    NOUN: ClassVar[str] = "recording"

    video: str  # SHA-256
    log: tuple[str, ...]  # the SHA-256 of its content, and of its path
    view: View
    start: Nanos
    damage: str | None


@dataclass(frozen=True)
class ImportOutcome:
    path: Path
    notes: tuple[str, ...]


def import_one(
    source: InputFiles, video: IncomingVideo, root: Path, options: LogOptions, threads: int
) -> ImportOutcome:
    """Calls for one video must not overlap."""
    checksum = video.checksum
    earlier = list(_imports_of(checksum, root))
    meter, scene = FrameStatsMeter(), SceneMeter()
    watchers = [meter.add, scene.add] if source.log else [meter.add]
    footage = _recall(*earlier[0]) if earlier else _decode(video, threads, watchers)
    imported = _read_log(source, footage, options)
    frames = imported.frames or Frames.unbroken(footage.times)
    recording = _describe(checksum, imported.actions, imported.view or footage.view, frames)
    recording = recording.replace(game=imported.game)
    origin = Origin(
        video=checksum,
        log=_log_identity(source),
        view=footage.view,
        start=footage.start,
        damage=footage.damage,
    )
    # The same log, read with other options or since corrected, must not stay beside the new one.
    others = [(folder, was) for folder, was in earlier if folder.recording.id != recording.id]
    marks = set(origin.log if recording.channels else ())
    outdated = [folder for folder, was in others if marks & set(was.log)]
    for folder in outdated:
        replaced = {*recording.joined, folder.recording.id, *folder.recording.joined} - {
            recording.id
        }
        recording = Tags.of(folder.recording).apply(recording.replace(joined=sorted(replaced)))

    tags = source.tags or Tags()
    if stored := find_by_id(root, recording.id):
        stored = stored.update(tags.apply(stored.recording.replace(private_state=())))
    else:
        with new_draft(root, source.name, recording.id) as draft:
            twin = earlier[0][0].video(0) if earlier else None
            video.copy_to(draft.path / footage.view.video, twin)
            video.check_unchanged()
            if not earlier:
                write_frame_stats(frame_stats_path(draft.path, 0), meter.stats())
                if source.log:
                    write_scene(scene_path(draft.path, 0), scene.scene())
            write_atomically(draft.path / ORIGIN, origin.to_json())
            stored = draft.commit(tags.apply(recording), [frames], [imported.actions.log])

    notes = [*_damage(source, footage), *imported.actions.notes]
    for folder, _ in others:
        if folder in outdated:
            discard(folder.path)
            notes.append(f"{stored.path} replaces {folder.path.name}, which had other labels.")
        elif folder.recording.channels and recording.channels:
            notes.append(f"{source.video}: {folder.path} has the same video with another log.")
    return ImportOutcome(stored.path, tuple(notes))


def _imports_of(checksum: str, root: Path) -> Iterator[tuple[RecordingFolder, Origin]]:
    rest = "?" * (ID_DIGITS - VIDEO_DIGITS)
    for file in sorted(root.glob(f"[!.]*-{checksum[:VIDEO_DIGITS]}{rest}/{ORIGIN}")):
        origin = Origin.from_json(file.read_bytes(), file)
        if origin.video == checksum:
            yield RecordingFolder.open(file.parent), origin


def _recall(folder: RecordingFolder, origin: Origin) -> VideoInfo:
    return VideoInfo(origin.view, folder.frames(0).video_time, origin.start, origin.damage)


def _decode(
    incoming: IncomingVideo, threads: int, watchers: Sequence[Callable[[Nanos, Picture], None]]
) -> VideoInfo:
    video = Video(incoming.path, threads)
    times = read_times(video, *watchers)
    if not len(times):
        raise PlayshardError(video.name, "it holds no undamaged frame", "Copy or export it again.")
    return VideoInfo(describe_view(video, times, incoming.name), times, video.start, video.damage)


def _read_log(source: InputFiles, footage: VideoInfo, options: LogOptions) -> Imported:
    if not source.log:
        return Imported(ActionLog((), (), {}))
    importer, path = source.log
    with blaming(path):
        imported = importer.read(path, footage, options)
    if not isinstance(imported, Imported):
        cause = f"{type(importer).__name__}.read returned {imported!r:.60}"
        raise PlayshardError(path, cause, "Return a playshard.Imported.")
    return imported


def _log_identity(source: InputFiles) -> tuple[str, ...]:
    if not source.log:
        return ()
    _, path = source.log
    return sha256_of(path), hashlib.sha256(bytes(path.resolve())).hexdigest()


def _describe(checksum: str, actions: ActionLog, view: View, frames: Frames) -> Recording:
    identity = actions.recording_id(checksum, frames)
    return Recording(
        id=checksum[:VIDEO_DIGITS] + identity[VIDEO_DIGITS:],
        source="import",
        channels=actions.channels,
        state=actions.state,
        views=(view,),
        players=(Player(timing=actions.timing),),
    )


def _damage(source: InputFiles, footage: VideoInfo) -> Iterator[str]:
    if footage.damage:
        readable = (
            f"{len(footage.times):,} readable frames, up to {footage.times[-1] / SECOND:.2f} s"
        )
        yield f"{source.video}: {footage.damage}. Its {readable}, are imported."
