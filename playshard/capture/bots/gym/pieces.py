"""Join the recordings that hold the pieces of one long episode into a single recording."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from playshard.arrays import Times
from playshard.capture.bots.episode_writer import ORIGIN
from playshard.errors import PlayshardError
from playshard.files import copy_file, remove_folder
from playshard.media.assemble import join_files
from playshard.media.joints import read_packets
from playshard.media.parts import parts_of
from playshard.recordings.drafts import new_draft
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.tables import Frames, Log, Series
from playshard.schemas.time import SECOND, exact_rate


def join_pieces(pieces: Sequence[RecordingFolder], name: str) -> None:
    """Store the pieces as one recording beside them, and then remove them.

    The video's packets are copied, so no pixel changes. The new recording replaces the pieces in a
    dataset that was built from them meanwhile.
    """
    first, whole_id = pieces[0], uuid.uuid4().hex
    (view,) = first.recording.views
    for piece in pieces:
        stored = RecordingFolder.open(piece.path).recording
        if stored != piece.recording or stored.views[0].size != view.size:
            cause = "it was changed, or its picture has another size than the first piece's"
            raise PlayshardError(piece.path, cause, "Build the pieces as they are.")
    clocks = [piece.frames(0).time for piece in pieces]
    starts = np.cumsum([0, *map(len, clocks)])
    times = np.rint(np.arange(starts[-1]) * float(SECOND / exact_rate(view.fps))).astype(np.int64)
    with new_draft(first.path.parent, name, whole_id) as draft:
        damage = join_files([piece.video(0) for piece in pieces], video := draft.path / view.video)
        video_times = np.sort(read_packets(parts_of(video)[0]).time)
        if damage or len(video_times) != len(times):
            cause = f"the video of its episode is damaged ({damage or 'frames are missing'})"
            raise PlayshardError(first.path, cause, "Check the disk.")
        logs = [
            _moved(piece.log(0), clock, times[start:])
            for piece, clock, start in zip(pieces, clocks, starts[:-1], strict=True)
        ]
        log = {value: Series.joined([one[value] for one in logs]) for value in logs[0]}
        recording = first.recording.replace(
            id=whole_id,
            views=(view.replace(frames=len(times)),),
            replaces=tuple(piece.recording.id for piece in pieces),
        )
        copy_file(first.path / ORIGIN, draft.path / ORIGIN)
        draft.commit(recording, [replace(Frames.unbroken(times), video_time=video_times)], [log])
    for piece in pieces:
        remove_folder(piece.path)


def _moved(log: Log, old: Times, new: Times) -> Log:
    """Move each row from its frame's time in `old` to the time of the same frame in `new`."""
    shifts = new[: len(old)] - old
    return {
        name: replace(one, time=one.time + shifts[np.searchsorted(old, one.time, "right") - 1])
        for name, one in log.items()
    }
