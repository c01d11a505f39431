"""A summary of recordings: a sample of them is aligned and filtered as a default build would."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from playshard.arrays import Times
from playshard.curate.examine import make_missing_scans
from playshard.curate.privacy.pseudonyms import Pseudonyms
from playshard.curate.privacy.redact import redaction_of
from playshard.curate.reasons import Reason
from playshard.errors import PlayshardError
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import frame_stats_path, is_made
from playshard.recordings.search import find_recordings
from playshard.report.stills import THUMBNAIL, still
from playshard.report.summary import EXCERPT_FRAMES, SAMPLE_CLIPS, Excerpt, Summary, spread
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Filters, Recipe
from playshard.schemas.recording import Recording
from playshard.schemas.time import SECOND
from playshard.shards.align.steps import Steps
from playshard.shards.build.plan import Plan
from playshard.shards.build.select_clips import ClipSelection, select_clips

# Each is aligned whole, which takes about a second for an hour of play.
SAMPLE_RECORDINGS = 40
# The filters need every frame decoded. Where no build has done that yet, a report does it for
# this much footage in all: a minute of work at 1080p.
LOOK_SECONDS = 300

CONTENTS = pa.schema(
    {
        **dict.fromkeys(("game", "map", "source", "labels", "redaction"), pa.string()),
        "seconds": pa.float64(),
    }
)


def summarize_recordings(path: Path) -> Summary:
    paths, sampler = list(find_recordings([path])), _Sampler()
    sampled, folders, rows, frames = set(spread(len(paths), SAMPLE_RECORDINGS)), [], [], 0
    with_actions = False
    with progress("Listing recordings", len(paths), "recordings") as advance:
        for number, found in enumerate(paths):
            try:
                folder = RecordingFolder.open(found)
            except PlayshardError as error:
                sampler.failures.append(error)
            else:
                rows.append(_row(folder.recording))
                with_actions |= bool(folder.recording.channels)
                frames += folder.recording.views[0].frames
                folders += [folder] if number in sampled else []
            advance(1)
    sampler.add_all(folders, with_actions)
    notes = ["That is by the default recipe, with each recording alone: duplicates are not sought."]
    if len(paths) > SAMPLE_RECORDINGS:
        notes.append(f"The counts are of {len(folders)} of the {len(paths):,} recordings.")
    if sampler.unfiltered:
        notes.append(
            f"No filter ran on {sampler.unfiltered:,} of them, for want of a scan of their "
            "pictures. After playshard build --dry-run they are filtered too."
        )
    return Summary(
        private=True,
        facts={"frames": frames, "recordings": len(rows)},
        contents=pa.Table.from_pylist(rows, CONTENTS),
        excerpts=sampler.excerpts,
        kept=sampler.kept,
        left_out=+sampler.left_out,
        examples=sampler.examples,
        left_out_notes=notes,
        failures=sampler.failures,
    )


def _row(recording: Recording) -> dict[str, object]:
    view = recording.views[0]
    return {
        **recording.model_dump(include={"game", "map", "source"}),
        "labels": recording.labels,
        "redaction": redaction_of(recording, Recipe()).value,
        "seconds": view.frames / view.fps,
    }


class _Sampler:
    """Gathers what recordings give. One that fails is listed, and the rest go on."""

    def __init__(self) -> None:
        self.excerpts, self.failures = list[Excerpt](), list[PlayshardError]()
        self.left_out, self.examples = Counter[str](), dict[str, bytes]()
        self.kept = self.unfiltered = 0
        self._look_seconds: float = LOOK_SECONDS

    def add_all(self, folders: Sequence[RecordingFolder], with_actions: bool) -> None:
        total = sum(folder.recording.views[0].frames for folder in folders)
        with progress("Aligning actions", total) as advance:
            for folder in folders:
                frames = folder.recording.views[0].frames
                # By length, so that every frame has about the same chance to be sampled.
                clips = max(round(SAMPLE_CLIPS * frames / max(total, 1)), 1)
                try:
                    self._add(folder, clips, with_actions)
                except PlayshardError as error:
                    self.failures.append(error)
                    self.left_out[Reason.FAILED.value] += frames
                advance(frames)

    def _add(self, folder: RecordingFolder, clips: int, with_actions: bool) -> None:
        recording = folder.recording
        is_empty = not all(view.frames for view in recording.views)
        if is_empty or (with_actions and not recording.channels):
            self.left_out[Reason.NO_ACTIONS.value] += recording.views[0].frames
            return
        selection = self._select_clips(folder)
        # A missing or cut-off video fails here, and not while the page is being made.
        ends = _times(selection.steps, slice(-1, None))
        for view in range(len(recording.views)):
            list(_pictures(folder, ends, view))
        for reason, step in selection.examples.items():
            if reason not in self.examples:
                times = _times(selection.steps, slice(step, step + 1))
                self.examples[reason] = still(next(_pictures(folder, times, 0)), THUMBNAIL)
        self.left_out += selection.left_out
        self.kept += sum(clip.steps.stop - clip.steps.start for clip in selection.clips)
        self.excerpts += [
            _excerpt(folder, selection.steps, selection.clips[index].steps)
            for index in spread(len(selection.clips), clips)
        ]

    def _select_clips(self, folder: RecordingFolder) -> ClipSelection:
        recording, recipe = folder.recording, Recipe()
        if recipe.filters.apply_to(recording.people) and not self._look_at(folder):
            self.unfiltered += 1
            recipe = Recipe(filters=Filters(footage="none"))
        shape = Shape(
            fps=recording.views[0].fps,
            size=recording.views[0].size,
            views=len(recording.views),
            players=len(recording.players),
            channels=recording.channels,
            state=recording.state,
        )
        # Selecting names nobody, so it needs no key.
        return select_clips(folder, Plan(recipe, shape, Pseudonyms(b"")), ())

    def _look_at(self, folder: RecordingFolder) -> bool:
        """Whether the filters have their scans, which are made if there is time for it."""
        views = folder.recording.views
        if all(is_made(frame_stats_path(folder.path, view)) for view in range(len(views))):
            return True
        seconds = sum(view.frames / view.fps for view in views)
        if seconds > self._look_seconds:
            return False
        self._look_seconds -= seconds
        try:
            failed = make_missing_scans([Entry.read(folder.path)], 0)
        except OSError:  # Scans are stored with the recording, and that may be read-only.
            return False
        for error in failed.values():
            raise error
        return True


def _excerpt(folder: RecordingFolder, steps: Steps, clip: slice) -> Excerpt:
    recording = folder.recording
    span = slice(clip.start, min(clip.stop, clip.start + EXCERPT_FRAMES))
    return Excerpt(
        name=folder.path.resolve().name,
        game=recording.game,
        map=recording.map,
        start=int(steps.time[span.start]) / SECOND,
        fps=recording.views[0].fps,
        views=len(recording.views),
        channels=recording.channels,
        state_names=recording.state,
        # Copies, so that the whole recording's arrays can go.
        actions=steps.actions[span].copy(),
        confidence=steps.confidence[span].copy(),
        state=steps.state[span].copy(),
        pictures=partial(_pictures, folder, _times(steps, span)),
    )


def _times(steps: Steps, span: slice) -> list[Times]:
    return [table.video_time[steps.frame[span, view]] for view, table in enumerate(steps.frames)]


def _pictures(folder: RecordingFolder, times: Sequence[Times], view: int) -> Iterator[Picture]:
    return Video(folder.video(view)).at(times[view])
