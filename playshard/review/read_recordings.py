"""Read recordings for the report, the viewer and `info`.

`Census` says which recordings of a folder a build would use. `excerpt_of` gives the labels and
pictures of one that `as_built` has cut.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from playshard.curate.precedence import outranked
from playshard.curate.selection import needs_actions
from playshard.curate.traces import one_of_each, trace_of
from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.review.as_built import CutRecording
from playshard.review.excerpt import Excerpt
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.schemas.time import SECOND
from playshard.shards.builder.gather import read_descriptions


@dataclass(frozen=True)
class Census:
    """The recordings of a folder, and which of them a default build would leave out whole."""

    entries: list[Entry]  # each recording once, by path
    reasons: dict[str, str]  # why a recording is left out whole, by its id
    copies: list[Entry]  # further folders that hold one of those recordings
    failures: list[PlayshardError]

    @classmethod
    def of_folder(cls, path: Path) -> "Census":
        """Count the recordings in or below a folder, also those that have no actions."""
        found, failures = read_descriptions([path], 0)
        census = cls.of(found, prefer_actions=False)
        return replace(census, failures=[*failures, *census.failures])

    @classmethod
    def of(cls, found: Sequence[Entry], prefer_actions: bool) -> "Census":
        """Decide from their descriptions which of these recordings a default build would use.

        With `prefer_actions`, one that has no actions is left out if any other has some.
        """
        entries, copies, failures = one_of_each(found)
        # The traces are only compared with each other, so any key will do.
        recipe, key = Recipe(), Pseudonyms(b"")
        with_actions = prefer_actions and needs_actions(entries, recipe, None)
        traces = [trace_of(entry, recipe, key, None, with_actions) for entry in entries]
        by_trace = outranked(traces)
        reasons = {
            entry.id: by_trace[trace.id]
            for entry, trace in zip(entries, traces, strict=True)
            if trace.id in by_trace and (prefer_actions or not trace.unwanted)
        }
        return cls(sorted(entries, key=lambda entry: str(entry.path)), reasons, copies, failures)

    @property
    def counted(self) -> list[Entry]:
        """Return the recordings that are not left out. No play is in two of them."""
        return [entry for entry in self.entries if entry.id not in self.reasons]

    @property
    def left_out(self) -> Counter[str]:
        """Count the frames of the recordings and copies that are left out, by reason."""
        frames = Counter({Reason.COPY.value: sum(entry.frames for entry in self.copies)})
        for entry in self._left_out_by_id.values():
            frames[self.reasons[entry.id]] += entry.frames
        return +frames

    def parts_of(self, synced: Entry) -> list[Path | None]:
        """Return the folder that each view of a synced recording came from, or None if absent."""
        parts = (self._left_out_by_id.get(part.id) for part in synced.parts)
        return [part.path if part else None for part in parts]

    @cached_property
    def _left_out_by_id(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in self.entries if entry.id in self.reasons}


def play_seconds(folder: RecordingFolder) -> float:
    """Return the seconds of play in a recording, without pauses and lost frames.

    Where only changes of the picture were captured, the time that a picture stood still counts.
    """
    view = folder.recording.views[0]
    if not (view.held and view.frames):
        return view.frames / view.fps
    frames = folder.frames(0)
    steps = np.diff(frames.time)
    unbroken = steps[~frames.cut[1:]]
    # The last picture of each stretch lasts one frame.
    return int(unbroken.sum()) / SECOND + (len(frames.time) - len(unbroken)) / view.fps


def excerpt_of(cut: CutRecording, span: slice) -> Excerpt:
    """Return the labels and pictures of some steps of a recording, named after its folder."""
    folder, recording, steps = cut.folder, cut.folder.recording, cut.steps
    times = [table.video_time[steps.frame[span, view]] for view, table in enumerate(steps.frames)]

    def pictures(view: int, first: int = 0) -> Iterator[Picture]:
        return Video(folder.video(view)).at(times[view][first:])

    return Excerpt(
        name=folder.path.resolve().name,
        game=recording.game,
        map=recording.map,
        start=int(steps.time[span.start]) / SECOND,
        fps=steps.fps,
        views=len(recording.views),
        channels=cut.shape.channels,
        state_names=cut.shape.state,
        # Copies, so that the whole recording's arrays can be freed.
        actions=steps.actions[span].copy(),
        confidence=steps.confidence[span].copy(),
        state=steps.state[span].copy(),
        pictures=pictures,
        recording=recording.id,
        frame_pixels=sum(view.width * view.height for view in recording.views),
    )
