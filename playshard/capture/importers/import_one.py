"""One video and its log become one recording, unless they are one already."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from playshard.analysis.meter import Meter
from playshard.analysis.meters import BASIC_METERS, SCENE_METERS
from playshard.analysis.storage import copy_analysis
from playshard.analysis.table import AnalysisWriter
from playshard.capture.importers.interface import Imported, InputFiles, VideoInfo
from playshard.capture.importers.pauses import Pauses, check_ends_with_video
from playshard.capture.importers.pieces import check_one_session
from playshard.errors import PlayshardError
from playshard.files import DRAFT_PREFIX, sha256_of, write_atomically
from playshard.folders import DESCRIPTION, IMPORT_ORIGIN
from playshard.logs.account import Account
from playshard.logs.action_log import ActionLog
from playshard.logs.options import LogOptions
from playshard.media.picture import one_thread
from playshard.media.timestamps import describe_view, read_times
from playshard.recordings.drafts import discard, new_draft
from playshard.recordings.folder import RecordingFolder, folder_name
from playshard.recordings.intake import IncomingVideo
from playshard.recordings.search import first_recording
from playshard.recordings.turns import turn_at
from playshard.schemas.recording import DelaySource, Player, Recording, Tags, View, footage_id
from playshard.schemas.stored import Stored
from playshard.schemas.tables import Frames
from playshard.schemas.time import SECOND, Nanos
from playshard.usercode import blaming

# An id begins with this much of its video's checksum, so that folder names lead to the video.
VIDEO_DIGITS = 8


class Origin(Stored):
    """What an imported recording was made from, so that the next import need not decode it."""

    NOUN: ClassVar[str] = "recording"

    video: str  # SHA-256
    log: tuple[str, ...]  # the SHA-256 of its content, and of its path
    view: View
    start: Nanos
    damage: str | None
    cuts: tuple[Nanos, ...] = ()


@dataclass(frozen=True)
class ImportOutcome:
    path: Path
    notes: tuple[str, ...]
    account: Account = field(default_factory=Account)


def import_one(
    source: InputFiles,
    video: IncomingVideo,
    root: Path,
    options: LogOptions,
    threads: int,
    known: Sequence[Path],
) -> ImportOutcome:
    """Import one video with its log. Its earlier imports, if any, are among the `known` folders.

    It waits for any other command that is importing the same video.
    """
    with turn_at(root / video.checksum, "import"):
        earlier = list(_imports_of(video.checksum, known))
        with (
            nullcontext(video) if earlier else video.in_one_piece(root) as whole,
            # The recording's folder is named after its log, which is read after the video.
            TemporaryDirectory(prefix=DRAFT_PREFIX) as analysed,
        ):
            return _import(source, whole, root, options, threads, earlier, Path(analysed))


def _import(
    source: InputFiles,
    video: IncomingVideo,
    root: Path,
    options: LogOptions,
    threads: int,
    earlier: Sequence[tuple[RecordingFolder, Origin]],
    analysed: Path,
) -> ImportOutcome:
    checksum = video.checksum
    exact = bool(source.log and source.log[0].is_frame_exact(options))
    meters = BASIC_METERS + SCENE_METERS if source.log else BASIC_METERS
    if exact:
        meters = ()  # There is no delay to measure, and an import without meters is much faster.
    footage = _recall(*earlier[0]) if earlier else _decode(video, threads, meters, analysed)
    imported = _read_log(source, footage, options)
    if options.offset is None:
        _check_fit(source, imported.actions, footage)
    frames = imported.frames or Frames.unbroken(footage.times)
    frames = frames.cut_at((*footage.cuts, *imported.actions.cuts))
    recording = _describe(checksum, imported.actions, imported.view or footage.view, frames)
    recording = recording.replace(game=imported.game)
    if exact:
        recording = recording.with_delay(0, 0, DelaySource.EXACT)
    origin = Origin(
        video=checksum,
        log=_log_identity(source),
        view=footage.view,
        start=footage.start,
        damage=footage.damage,
        cuts=footage.cuts,
    )
    # The same log, read with other options or since corrected, must not stay beside the new one.
    others = [(folder, was) for folder, was in earlier if folder.recording.id != recording.id]
    marks = set(origin.log if recording.channels else ())
    outdated = [folder for folder, was in others if marks & set(was.log)]
    for folder in outdated:
        old = folder.recording
        replaced = sorted({*recording.replaces, old.id, *old.replaces} - {recording.id})
        generation = max(recording.generation, old.generation + 1)
        recording = Tags.of(old).apply(recording.replace(replaces=replaced, generation=generation))
    for folder, _ in others:
        recording = Tags.of(recording).apply(Tags.of(folder.recording).apply(recording))

    tags = source.tags or Tags()
    # Another command may have made it since the folders were listed.
    same = [folder.path for folder, _ in earlier if folder.recording.id == recording.id]
    if stored := first_recording([*same, root / folder_name(source.name, recording.id)]):
        generation = max(recording.generation, stored.recording.generation)
        renewed = stored.recording.with_view(0, overlays=recording.views[0].overlays)
        stored = stored.update(tags.apply(renewed.replace(private_state=(), generation=generation)))
    else:
        with new_draft(root, source.name, recording.id) as draft:
            twin = earlier[0][0].video(0) if earlier else None
            video.copy_to(draft.path / footage.view.video, twin)
            video.check_unchanged()
            copy_analysis(earlier[0][0].path if earlier else analysed, draft.path)
            write_atomically(draft.path / IMPORT_ORIGIN, origin.to_json())
            stored = draft.commit(tags.apply(recording), [frames], [imported.actions.pieces()])

    notes = [*_damage(source, footage), *imported.actions.notes]
    for folder in outdated:
        discard(folder.path)
        notes.append(f"{stored.path} replaces {folder.path.name}, which had other labels.")
    return ImportOutcome(stored.path, tuple(notes), imported.actions.account())


def put_first(new: Sequence[Path], checksum: str, known: Sequence[Path]) -> Iterator[str]:
    """Make these imports of a video go before its others in a build. Yields notes on that."""
    labelled = [folder for folder, _ in _imports_of(checksum, known) if folder.recording.channels]
    mine = [folder for folder in labelled if folder.path in new]
    others = [folder for folder in labelled if folder.path not in new]
    newest = max((folder.recording.generation for folder in others), default=-1)
    generation = max([newest + 1, *(folder.recording.generation for folder in mine)])
    for folder in mine:
        folder.update(folder.recording.replace(generation=generation))
        for other in others:
            yield f"{other.path} has the same video with another log, which this one replaces."
    if len(mine) > 1:
        yield f"{mine[0].path} has the same video with another log. Import the right one alone."


def _imports_of(checksum: str, known: Sequence[Path]) -> Iterator[tuple[RecordingFolder, Origin]]:
    for file in (path / IMPORT_ORIGIN for path in dict.fromkeys(known)):
        if file.exists() and (file.parent / DESCRIPTION).exists():
            origin = Origin.from_json(file.read_bytes(), file)
            if origin.video == checksum:
                yield RecordingFolder.open(file.parent), origin


def _recall(folder: RecordingFolder, origin: Origin) -> VideoInfo:
    times = folder.frames(0).video_time
    return VideoInfo(origin.view, times, origin.start, origin.damage, origin.cuts)


@one_thread()
def _decode(
    incoming: IncomingVideo, threads: int, meters: Sequence[Meter], analysed: Path
) -> VideoInfo:
    """Read the time of every frame, and store what the meters measure below `analysed`."""
    video = incoming.open(threads)
    if meters:
        analysis = AnalysisWriter(analysed, video, meters)
        times = read_times(video, analysis.add)
        analysis.finish()
    else:
        times = read_times(video)
    if not len(times):
        raise PlayshardError(video.name, "it holds no undamaged frame", "Copy or export it again.")
    view = describe_view(video, times, incoming.name)
    return VideoInfo(view, times, video.start, incoming.damage or video.damage, tuple(video.cuts))


def _read_log(source: InputFiles, footage: VideoInfo, options: LogOptions) -> Imported:
    if not source.log:
        return Imported(ActionLog((), (), {}))
    importer, path = source.log
    pauses = Pauses.of(options.paused, footage.times, source.video) if options.paused else None
    times = pauses.unpaused_frames() if pauses else footage.times
    is_ours = type(importer).__module__.startswith("playshard.")
    with nullcontext() if is_ours else blaming(path):
        imported = importer.read(path, replace(footage, path=source.video, times=times), options)
    if not isinstance(imported, Imported):
        cause = f"{type(importer).__name__}.read returned {imported!r:.60}"
        raise PlayshardError(path, cause, "Return a playshard.Imported.")
    return replace(imported, actions=pauses.cut_from(imported.actions)) if pauses else imported


def _check_fit(source: InputFiles, actions: ActionLog, footage: VideoInfo) -> None:
    """Raise if a log with a clock of its own outlasts a video that seems whole."""
    if source.log and source.pieces and source.pieces.kind == "files":
        check_one_session(source.pieces.files, source.log[1], actions, footage.times[-1])
    elif source.log and "paused" in source.log[0].honours and not footage.damage:
        check_ends_with_video(source.log[1], actions, footage.times)


def _log_identity(source: InputFiles) -> tuple[str, ...]:
    if not source.log:
        return ()
    _, path = source.log
    place = hashlib.sha256(bytes(path.resolve())).hexdigest()
    return (place,) if path.is_dir() else (sha256_of(path), place)


def _describe(checksum: str, actions: ActionLog, view: View, frames: Frames) -> Recording:
    identity = actions.recording_id(checksum, frames)
    return Recording(
        id=checksum[:VIDEO_DIGITS] + identity[VIDEO_DIGITS:],
        source="import",
        channels=actions.channels,
        state=actions.state,
        views=(view.replace(footage=footage_id(checksum)),),
        players=(Player(timing=actions.timing, cursors_in_video=actions.cursors_in_video),),
    )


def _damage(source: InputFiles, footage: VideoInfo) -> Iterator[str]:
    if footage.damage:
        readable = (
            f"{len(footage.times):,} readable frames, up to {footage.times[-1] / SECOND:.2f} s"
        )
        yield f"{source.video}: {footage.damage}. Its {readable}, are imported."
