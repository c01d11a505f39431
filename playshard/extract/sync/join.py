"""Joining several players' recordings of one match into one recording with a view for each."""

import logging
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from playshard.errors import PlayshardError, UsageError
from playshard.extract.maps.minimap import Minimap, likeness
from playshard.extract.sync.offsets import ClockShift, NoMatch, match
from playshard.extract.sync.parts import MARGIN, retimed_log, with_parts
from playshard.extract.sync.signals import gather
from playshard.files import rename
from playshard.folders import DESCRIPTION
from playshard.locations import is_remote
from playshard.media.reader import Video
from playshard.recordings.drafts import discard, new_draft, share_video
from playshard.recordings.folder import ID_DIGITS, RecordingFolder, folder_name
from playshard.recordings.search import folders_by_id
from playshard.schemas.recording import Player, Recording, Tags, recording_id, seat
from playshard.schemas.tables import Frames
from playshard.schemas.time import SECOND, Nanos, nanos

logger = logging.getLogger(__name__)

BY_HAND = "If they do show one match, give --offset."
# Two views of one map share nearly all of their minimap's outline.
SAME_OUTLINE = 0.5
# A longer offset than a week is a mistake of units.
MAX_OFFSET_SECONDS = 7 * 86400


def sync(paths: Sequence[Path], root: Path, offsets: Sequence[float] | None = None) -> Path:
    """Join the recordings into a new one under `root`, and return its folder.

    `offsets` says how many seconds after the first recording each further one began.
    Syncing the same recordings in the same order again replaces the result.
    """
    folders = [RecordingFolder.open(path) for path in paths]
    _check(folders, offsets)
    if offsets:
        spans = [
            [_whole(f, nanos(o), folders[0])] for f, o in zip(folders, [0, *offsets], strict=True)
        ]
    else:
        spans = [[_whole(folders[0], 0, folders[0])], *_matched(folders)]
    frames = [_retimed(folder, parts) for folder, parts in zip(folders, spans, strict=True)]
    slack = round(SECOND / folders[0].recording.views[0].fps / 2)
    start = max(int(table.time[0]) for table in frames) - slack
    end = min(int(table.time[-1]) for table in frames) + slack
    frames = [_between(table, start, end) for table in frames]
    if not all(map(len, frames)):
        raise PlayshardError(paths[0], "the recordings do not overlap", "Check --offset.")

    zero = int(frames[0].time[0])
    frames = [Frames(table.time - zero, table.video_time, table.cut) for table in frames]
    logs = [retimed_log(folder, parts, zero) for folder, parts in zip(folders, spans, strict=True)]
    for index, parts in enumerate(spans[1:], 1):
        lead = int(folders[index].frames(0).time[0] - folders[0].frames(0).time[0])
        began = dict.fromkeys(f"{(span.shift + lead) / SECOND:+.3f} s" for span in parts[:5])
        more = ", ..." if len(parts) > 5 else ""
        logger.info(f"{seat(index)} against p1: {', then '.join(began)}{more}")

    recording = _joined(folders, frames)
    name = f"{folders[0].path.name.rpartition('-')[0]}_synced"
    stored = folders_by_id(root).get(recording.id[:ID_DIGITS], [])
    earlier = [RecordingFolder.open(path) for path in stored if (path / DESCRIPTION).exists()]
    final = root / folder_name(name, recording.id)
    for old in sorted(earlier, key=lambda old: old.recording.generation)[-1:]:
        for index in range(len(folders)):
            given = Tags.of(old.recording, index).apply(recording, index)
            recording = Tags.of(recording, index).apply(given, index)
        changed = recording.revision != old.recording.revision
        recording = recording.replace(generation=old.recording.generation + changed)
    # The new one is whole, under a name of its own, before the old one goes.
    while root / folder_name(name, recording.id) in stored:
        name = f"new_{name}"
    with new_draft(root, name, recording.id) as draft:
        for folder, view in zip(folders, recording.views, strict=True):
            share_video(folder.video(0), draft.path / view.video)
        made = draft.commit(recording, frames, logs).path
    for old in earlier:
        discard(old.path)
    if made == final or is_remote(root) or final.exists():
        return made
    rename(made, final)
    return final


def _check(folders: Sequence[RecordingFolder], offsets: Sequence[float] | None) -> None:
    if len({folder.recording.id for folder in folders}) < max(len(folders), 2):
        raise UsageError(
            "sync", "it needs two or more different recordings", "Give one for each player."
        )
    if offsets and (
        len(offsets) != len(folders) - 1 or not np.abs(offsets).max() < MAX_OFFSET_SECONDS
    ):
        remedy = "Give it once for each recording after the first, in seconds."
        raise UsageError("--offset", "the offsets do not fit the recordings", remedy)
    for folder in folders:
        recording = folder.recording
        if len(recording.views) > 1 or len(recording.players) > 1 or not recording.views[0].frames:
            raise UsageError(folder.path, "it is not one player's view", "Give each player's own.")
        if set(recording.channels) != set(folders[0].recording.channels):
            remedy = "Make all of them with the same profile or the same --channels."
            raise PlayshardError(
                folder.path, f"its channels are not those of {folders[0].path}", remedy
            )
    for tag in ("game", "map"):
        names = [name for folder in folders if (name := getattr(folder.recording, tag))]
        if len({name.casefold() for name in names}) > 1:
            cause = f"the recordings have different {tag}s ({', '.join(names)})"
            raise PlayshardError(folders[0].path, cause, "Give recordings of one match.")


def _whole(folder: RecordingFolder, offset: Nanos, first: RecordingFolder) -> ClockShift:
    times = folder.frames(0).time
    shift = offset + int(first.frames(0).time[0] - times[0])
    return ClockShift(int(times[0]) - MARGIN, int(times[-1]) + MARGIN, shift)


def _matched(folders: Sequence[RecordingFolder]) -> list[list[ClockShift]]:
    huds = [folder.recording.views[0].hud for folder in folders]
    for folder, hud in zip(folders, huds, strict=True):
        if not (hud and (hud.profile.sync or hud.profile.minimap)):
            remedy = "Extract it with a profile that has [sync] or a minimap, or give --offset."
            raise PlayshardError(folder.path, "no profile says what to match", remedy)
    minimaps: list[Minimap | None] = [None] * len(folders)
    outline = None
    if all(hud and hud.profile.minimap for hud in huds):
        found = [Minimap.of(Video(f.video(0)), h) for f, h in zip(folders, huds, strict=True) if h]
        for folder, minimap in zip(folders, found, strict=True):
            if (
                found[0].outline.any()
                and likeness(found[0].outline, minimap.outline) < SAME_OUTLINE
            ):
                cause = f"its minimap shows another map than that of {folders[0].path}"
                raise PlayshardError(folder.path, cause, BY_HAND)
        if (common := np.all([minimap.outline for minimap in found], axis=0)).any():
            minimaps, outline = list(found), np.asarray(common)

    first, spans = gather(folders[0], minimaps[0], outline), []
    for folder, own in zip(folders[1:], minimaps[1:], strict=True):
        fps = max(f.recording.views[0].fps for f in (folders[0], folder))
        try:
            spans.append(match(first, gather(folder, own, outline), fps))
        except NoMatch as cause:
            unmatched = f"it has no clear match with {folders[0].path}: {cause}"
            raise PlayshardError(folder.path, unmatched, BY_HAND) from None
    return spans


def _retimed(folder: RecordingFolder, spans: Sequence[ClockShift]) -> Frames:
    """A view's matched frames on the first view's clock."""
    frames, period = folder.frames(0), SECOND / folder.recording.views[0].fps
    rows, times, cuts = [], [], []
    before, last_row, last_time = spans[0], -1, -np.inf
    for span in spans:
        inside = (frames.time >= span.start) & (frames.time < span.end)
        # Where the offset falls, two frames claim one moment; where it rises, the reverse.
        inside &= (frames.time + span.shift > last_time + period / 2) & (
            np.arange(len(frames)) > last_row
        )
        if len(taken := np.flatnonzero(inside)):
            cut = frames.cut[taken]
            cut[0] |= abs(span.shift - before.shift) > 1.5 * period
            rows.append(taken)
            times.append(frames.time[taken] + span.shift)
            cuts.append(cut)
            before, last_row, last_time = span, taken[-1], times[-1][-1]
    return Frames(
        np.concatenate(times), frames.video_time[np.concatenate(rows)], np.concatenate(cuts)
    )


def _between(frames: Frames, start: Nanos, end: Nanos) -> Frames:
    inside = (frames.time > start) & (frames.time < end)
    return Frames(frames.time[inside], frames.video_time[inside], frames.cut[inside])


def _joined(folders: Sequence[RecordingFolder], frames: Sequence[Frames]) -> Recording:
    parts = [folder.recording for folder in folders]
    views = [
        part.views[0].replace(
            video=seat(i) + Path(part.views[0].video).suffix,
            frames=len(table),
            start=int(table.video_time[0]),
        )
        for i, (part, table) in enumerate(zip(parts, frames, strict=True))
    ]
    own_id = recording_id("sync", *(part.footage(0) for part in parts))
    by_parts = recording_id("sync", *(part.id for part in parts))  # as format 1 named it
    bare = Recording(
        id=own_id,
        source="sync",
        views=tuple(views),
        players=(Player(),) * len(parts),
        replaces=[by_parts] if by_parts != own_id else [],
        revision=recording_id(
            *(zlib.crc32(f.time.tobytes() + f.video_time.tobytes()) for f in frames)
        ),
    )
    return with_parts(bare, folders)
