"""A recording's frames and actions as a build would have them, and the commands that mend it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from playshard.arrays import Times
from playshard.extract.scans import frame_stats_of
from playshard.locations import is_remote
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.recordings.entry import Entry, needs_measuring
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import frame_stats_path, is_made
from playshard.review.footage import Remedy, busiest_stretches
from playshard.review.shell import WINDOWS, command_line
from playshard.review.summary import Excerpt
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import DelaySource, LabelSource, Recording, seat
from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.shards.align.cut import cut_clips
from playshard.shards.align.steps import Steps, align
from playshard.timing.measure import measure
from playshard.timing.repeats import drawn_fps

# No command looks into a folder whose name begins with a dot.
SET_ASIDE = ".set-aside-"
# The most that `tag` stores, either way.
LONGEST_DELAY: Nanos = 2 * SECOND


@dataclass(frozen=True)
class FolderFootage:
    entry: Entry
    parts: Sequence[Path | None]  # as in `Census`
    built: RecordingFolder | None  # the result of `as_built`, if that is at hand

    @cached_property
    def folder(self) -> RecordingFolder:
        return self.built or as_built(self.entry)

    @property
    def name(self) -> str:
        return str(self.entry.path)

    @property
    def labels(self) -> str | None:
        return self.folder.recording.labels

    def excerpts(self, frames: int) -> list[Excerpt]:
        """No filter runs, since filters trust the log."""
        steps = align(self.folder, shape_of(self.folder.recording))
        faults = {reason.value: flags for reason, flags in steps.faults.items()}
        clips, _ = cut_clips(steps.cut, faults, len(steps.cut), Recipe().shortest_clip)
        if not clips:
            return []
        changes = (np.diff(steps.actions, axis=0, prepend=0) != 0).any(axis=(1, 2))
        activity = np.concatenate([changes[clip.steps] for clip in clips]).astype(np.float64)
        starts = [int(clip.steps.start) for clip in clips]
        lengths = [int(clip.steps.stop - clip.steps.start) for clip in clips]
        return [
            excerpt_of(self.folder, steps, slice(starts[i] + span.start, starts[i] + span.stop))
            for i, span in busiest_stretches(lengths, activity, frames)
        ]

    def pending_delay(self, player: int) -> Nanos:
        return self.folder.recording.players[player].delay - self.entry.players[player].delay

    def remedy(self, player: int, shift: int | None) -> Remedy:
        recording = self.folder.recording
        can_lag = recording.players[player].can_lag
        has_own_log = recording.source == "import" and recording.labels is LabelSource.LOGGED
        if shift is None or not (can_lag or has_own_log):
            return self._set_aside(player, "No delay mends that.")
        delay = self._right_delay(player, shift)
        if abs(delay) > LONGEST_DELAY or not can_lag:
            mend = f"To mend it, import it again with {delay / SECOND:+.3f} added to its --offset."
            return self._set_aside(player, mend if has_own_log else "No delay reaches that far.")
        words = ["playshard", "tag", self.entry.path, f"--delay={delay / MILLISECOND:.1f}ms"]
        if len(recording.players) > 1:
            words += ["--view", seat(player)]
        used = recording.players[player].delay / MILLISECOND
        advice = f"A build would use a delay of {used:,.0f} ms. To store the right one:"
        return Remedy(advice, (command_line(words),))

    def _right_delay(self, player: int, shift: int) -> Nanos:
        """Finer than a frame, where the measurement agrees."""
        recording = self.folder.recording
        period = SECOND / recording.views[0].rate
        delay = recording.players[player].delay + round(shift * period)
        is_measurable = recording.people and recording.players[player].can_lag
        measured = measure(self.folder, player).delay if is_measurable else None
        return measured if measured is not None and abs(measured - delay) < period else delay

    def _set_aside(self, player: int, mend: str) -> Remedy:
        if is_remote(self.entry.path):
            return Remedy(f"{mend} Build it, and the dataset's report says how to exclude it.")
        # Without a synced recording its parts count again, the wrong one too.
        paths = filter(None, [self.entry.path, *self.parts[player : player + 1]])
        commands = (
            command_line(["move" if WINDOWS else "mv", path, path.with_name(SET_ASIDE + path.name)])
            for path in (path.resolve() if path.name == ".." else path for path in paths)
        )
        return Remedy(f"{mend} To keep it out of builds, and lose nothing:", tuple(commands))


def as_built(entry: Entry) -> RecordingFolder:
    """With the rates and delays that a build would find and store. Here nothing is stored."""
    folder = entry.open()
    recording = folder.recording
    for index, view in enumerate(recording.views if recording.people else ()):
        if not view.drawn_fps and is_made(frame_stats_path(folder.path, index)):
            rate = drawn_fps(view, frame_stats_of(folder, index).change)
            recording = recording.with_view(index, drawn_fps=rate)
    for index in range(len(recording.players)):
        if recording.people and needs_measuring(recording, index, entry.tables):
            delay = measure(RecordingFolder(folder.path, recording), index).delay
            source = DelaySource.UNKNOWN if delay is None else DelaySource.MEASURED
            recording = recording.with_delay(index, delay or 0, source)
    return RecordingFolder(folder.path, recording)


def shape_of(recording: Recording) -> Shape:
    return Shape(
        fps=recording.views[0].rate,
        size=recording.views[0].size,
        views=len(recording.views),
        players=len(recording.players),
        channels=recording.channels,
        state=recording.state,
    )


def excerpt_of(folder: RecordingFolder, steps: Steps, span: slice) -> Excerpt:
    recording = folder.recording
    times = [table.video_time[steps.frame[span, view]] for view, table in enumerate(steps.frames)]
    return Excerpt(
        name=folder.path.resolve().name,
        game=recording.game,
        map=recording.map,
        start=int(steps.time[span.start]) / SECOND,
        fps=recording.views[0].rate,
        views=len(recording.views),
        channels=recording.channels,
        state_names=recording.state,
        # Copies, so that the whole recording's arrays can go.
        actions=steps.actions[span].copy(),
        confidence=steps.confidence[span].copy(),
        state=steps.state[span].copy(),
        pictures=partial(_pictures, folder, times),
        recording=recording.id,
    )


def _pictures(folder: RecordingFolder, times: Sequence[Times], view: int) -> Iterator[Picture]:
    return Video(folder.video(view)).at(times[view])
