"""Sample and total a folder of recordings into a `Summary`.

The sample is aligned and filtered as a default build would do it. This module also words the
commands that mend a misaligned recording.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from playshard.errors import PlayshardError
from playshard.executors.interface import attempt
from playshard.locations import is_remote
from playshard.privacy.redact import redaction_of
from playshard.progress import counted, progress
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.review.as_built import (
    align_as_built,
    cut_as_built,
    has_scans,
    with_measurements,
)
from playshard.review.excerpt import Excerpt
from playshard.review.page_data import THUMBNAIL, still
from playshard.review.read_recordings import Census, excerpt_of, play_seconds
from playshard.review.report.summary import (
    SAMPLE_CLIPS,
    Remedy,
    Roster,
    Summary,
    busiest_stretches,
    spread,
)
from playshard.review.shell import WINDOWS, build_command, command_line
from playshard.schemas.reasons import Reason
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import DelaySource, LabelSource, seat
from playshard.schemas.time import MILLISECOND, SECOND, Nanos
from playshard.timing.delay import measure_delay

# No command looks into a folder whose name begins with a dot.
SET_ASIDE = ".set-aside-"
# The most that `tag` stores, either way.
LONGEST_DELAY: Nanos = 2 * SECOND

# Each is aligned whole, which takes about a second for an hour of play.
SAMPLE_RECORDINGS = 40
# The filters need every frame decoded. Where no build has done that yet, a report does it for
# this much footage in all: a minute of work at 1080p.
SCAN_SECONDS = 300

CONTENTS = pa.schema(
    {
        **dict.fromkeys(("game", "map", "source", "labels", "redaction"), pa.string()),
        "seconds": pa.float64(),
    }
)


@dataclass(frozen=True)
class RecordingInFolder:
    """One recording's folder, as a `RecordingToCheck`."""

    entry: Entry
    parts: Sequence[Path | None]  # from `Census.parts_of`
    measured: RecordingFolder | None  # the result of `with_measurements`, if that is at hand

    @cached_property
    def folder(self) -> RecordingFolder:
        return self.measured or with_measurements(self.entry)

    @property
    def name(self) -> str:
        return str(self.entry.path)

    @property
    def labels(self) -> str | None:
        return self.folder.recording.labels

    @property
    def repeats_frames(self) -> bool:
        return any(view.held for view in self.folder.recording.views)

    def excerpts(self, frames: int) -> list[Excerpt]:
        """Return the stretches in which actions change most.

        No filter runs, since filters trust the log that is to be checked.
        """
        cut = align_as_built(self.entry, self.folder)
        if not cut.clips:
            return []
        changes = (np.diff(cut.steps.actions, axis=0, prepend=0) != 0).any(axis=(1, 2))
        activity = np.concatenate([changes[clip] for clip in cut.clips]).astype(np.float64)
        starts = [int(clip.start) for clip in cut.clips]
        lengths = [int(clip.stop - clip.start) for clip in cut.clips]
        return [
            excerpt_of(cut, slice(starts[i] + span.start, starts[i] + span.stop))
            for i, span in busiest_stretches(lengths, activity, frames)
        ]

    def pending_delay(self, player: int) -> Nanos:
        return self.folder.recording.players[player].delay - self.entry.players[player].delay

    def remedy(self, player: int, shift: int | None) -> Remedy:
        """Advise storing the right delay, or else setting the recording aside if none mends it."""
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
        """Return the delay that would mend a shift of whole frames.

        The measured delay is finer, and is used where it agrees to within half a frame.
        """
        recording = self.folder.recording
        period = SECOND / min(view.rate for view in recording.views)
        delay = recording.players[player].delay + round(shift * period)
        is_measurable = recording.people and recording.players[player].can_lag
        measured = measure_delay(self.folder, player).delay if is_measurable else None
        return delay if measured is None or abs(measured - delay) > period / 2 else measured

    def _set_aside(self, player: int, mend: str) -> Remedy:
        """Return the advice `mend`, with the commands that hide this recording from builds."""
        if is_remote(self.entry.path):
            return Remedy(f"{mend} Build it, and the dataset's report says how to exclude it.")
        # Without a synced recording its parts count again, the wrong one too.
        paths = filter(None, [self.entry.path, *self.parts[player : player + 1]])
        commands = (
            command_line(["move" if WINDOWS else "mv", path, path.with_name(SET_ASIDE + path.name)])
            for path in (path.resolve() if path.name == ".." else path for path in paths)
        )
        return Remedy(f"{mend} To keep it out of builds, and lose nothing:", tuple(commands))


def summarize_recordings(path: Path) -> Summary:
    """Return the totals of the recordings in or below `path`, with a sample of their clips."""
    census, sampler, rows = Census.of_folder(path), _RecordingSampler(), []
    entries = census.counted
    with progress("Listing recordings", len(entries), "recordings") as advance:
        for entry in entries:
            folder = entry.open()
            if isinstance(seconds := attempt(play_seconds, folder), PlayshardError):
                sampler.failed[entry.id], seconds = seconds, 0
            rows.append(_row(folder, seconds))
            advance(1)
    sampled = [entries[index] for index in spread(len(entries), SAMPLE_RECORDINGS)]
    sampler.add_all(sampled, any(entry.form.channels for entry in entries))
    notes = ["The recipe is the default one, with no search for duplicates."]
    if len(sampled) < len(entries):
        notes.append(f"The counts are of {len(sampled)} of the {len(entries):,} recordings.")
    if sampler.unfiltered:
        notes.append(
            f"No filter ran on {counted(sampler.unfiltered, 'recording')} whose pictures have not "
            f"been scanned. This scans them: {build_command(path, '--dry-run')}"
        )
    left_out = sampler.left_out
    if len(sampled) == len(entries):
        left_out += census.left_out
    elif census.left_out:
        whole = ", ".join(f"{frames:,} as {why}" for why, frames in census.left_out.items())
        notes.append(f"Whole recordings add these frames: {whole}.")
    failed = sampler.failed
    return Summary(
        private=True,
        name=str(path),
        facts={"frames": sum(entry.frames for entry in entries), "recordings": len(entries)},
        contents=pa.Table.from_pylist(rows, CONTENTS),
        excerpts=sampler.excerpts,
        roster=_roster([entry for entry in entries if entry.id not in failed], census, sampler),
        clips=sampler.clips,
        kept=sampler.kept,
        repeated=sampler.repeated,
        left_out=+left_out,
        examples=sampler.examples,
        left_out_notes=notes,
        failures=[*census.failures, *failed.values()],
    )


def _roster(entries: Sequence[Entry], census: Census, sampler: "_RecordingSampler") -> Roster:
    """List those of the recordings that have frames and actions."""
    entries = [entry for entry in entries if entry.frames and entry.form.channels]

    def footage(number: int) -> RecordingInFolder:
        entry = entries[number]
        return RecordingInFolder(entry, census.parts_of(entry), sampler.measured.get(entry.id))

    unmeasured = [
        entry.form.people
        and any(p.can_lag and p.delay_source in (None, DelaySource.UNKNOWN) for p in entry.players)
        for entry in entries
    ]
    return Roster([entry.frames for entry in entries], unmeasured, footage)


def _row(folder: RecordingFolder, seconds: float) -> dict[str, object]:
    """Return one recording's row of `Summary.contents`."""
    recording = folder.recording
    return {
        **recording.model_dump(include={"game", "map", "source"}),
        "labels": recording.labels,
        "redaction": redaction_of(recording, Recipe()).value,
        "seconds": seconds,
    }


class _RecordingSampler:
    """The running totals and excerpts of the recordings that are sampled.

    A recording that fails is listed, and the rest go on.
    """

    def __init__(self) -> None:
        self.excerpts, self.failed = list[Excerpt](), dict[str, PlayshardError]()
        self.left_out, self.examples = Counter[str](), dict[str, bytes]()
        self.kept = self.repeated = self.clips = self.unfiltered = 0
        self.measured: dict[str, RecordingFolder] = {}  # by id, with the delays of a build
        self._scan_seconds_left: float = SCAN_SECONDS

    def add_all(self, entries: Sequence[Entry], with_actions: bool) -> None:
        total = sum(entry.frames for entry in entries)
        with progress("Aligning actions", total) as advance:
            for entry in entries:
                # By length, so that every frame has about the same chance to be sampled.
                clips = max(round(SAMPLE_CLIPS * entry.frames / max(total, 1)), 1)
                try:
                    self._add(entry, clips, with_actions)
                except PlayshardError as error:
                    self.failed[entry.id] = error
                    self.left_out[Reason.FAILED.value] += entry.frames
                advance(entry.frames)

    def _add(self, entry: Entry, clips: int, with_actions: bool) -> None:
        """Cut one recording, add its counts to the totals, and keep up to `clips` of its clips."""
        if not entry.frames or (with_actions and not entry.form.channels):
            self.left_out[Reason.NO_ACTIONS.value] += entry.frames
            return
        scanned = has_scans(entry) or self._scan_if_affordable(entry)
        cut = cut_as_built(entry, scanned)
        if scanned:
            self.measured[entry.id] = cut.folder
        else:
            self.unfiltered += 1
        # A missing or cut-off video fails here, and not while the page is being made.
        end = excerpt_of(cut, slice(len(cut.steps.time) - 1, None))
        for view in range(end.views):
            list(end.pictures(view))
        for reason, step in cut.examples.items():
            if reason not in self.examples:
                pictures = excerpt_of(cut, slice(step, step + 1)).pictures(0)
                self.examples[reason] = still(next(pictures), THUMBNAIL)
        self.left_out += cut.left_out
        self.kept += sum(clip.stop - clip.start for clip in cut.clips)
        self.repeated += cut.repeated
        self.clips += len(cut.clips)
        self.excerpts += [
            excerpt_of(cut, cut.clips[index]) for index in spread(len(cut.clips), clips)
        ]

    def _scan_if_affordable(self, entry: Entry) -> bool:
        """Scan a recording if enough of `SCAN_SECONDS` is left. Return whether it was scanned."""
        seconds = sum(view.frames / view.fps for view in entry.open().recording.views)
        if seconds > self._scan_seconds_left:
            return False
        self._scan_seconds_left -= seconds
        return has_scans(entry, make_missing=True)
