"""A summary of recordings: a sample of them is aligned and filtered as a default build would."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from playshard.curate.examine import make_missing_scans
from playshard.curate.reasons import Reason
from playshard.errors import PlayshardError
from playshard.executors.interface import attempt
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.privacy.redact import redaction_of
from playshard.progress import counted, progress
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.recordings.scans import frame_stats_path, is_made
from playshard.review.census import Census, play_seconds
from playshard.review.folder_footage import FolderFootage, as_built, excerpt_of, shape_of
from playshard.review.footage import Roster
from playshard.review.shell import build_command
from playshard.review.stills import THUMBNAIL, still
from playshard.review.summary import SAMPLE_CLIPS, Excerpt, Summary, spread
from playshard.schemas.recipe import Filters, Recipe
from playshard.schemas.recording import DelaySource
from playshard.shards.builder.plan import Plan
from playshard.shards.builder.select_clips import ClipSelection, select_clips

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
    census, sampler, rows = Census.of(path), _Sampler(), []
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


def _roster(entries: Sequence[Entry], census: Census, sampler: "_Sampler") -> Roster:
    entries = [entry for entry in entries if entry.frames and entry.form.channels]

    def footage(number: int) -> FolderFootage:
        entry = entries[number]
        return FolderFootage(entry, census.parts_of(entry), sampler.measured.get(entry.id))

    unmeasured = [
        entry.form.people
        and any(p.can_lag and p.delay_source in (None, DelaySource.UNKNOWN) for p in entry.players)
        for entry in entries
    ]
    return Roster([entry.frames for entry in entries], unmeasured, footage)


def _row(folder: RecordingFolder, seconds: float) -> dict[str, object]:
    recording = folder.recording
    return {
        **recording.model_dump(include={"game", "map", "source"}),
        "labels": recording.labels,
        "redaction": redaction_of(recording, Recipe()).value,
        "seconds": seconds,
    }


class _Sampler:
    """Gathers what recordings give. One that fails is listed, and the rest go on."""

    def __init__(self) -> None:
        self.excerpts, self.failed = list[Excerpt](), dict[str, PlayshardError]()
        self.left_out, self.examples = Counter[str](), dict[str, bytes]()
        self.kept = self.repeated = self.clips = self.unfiltered = 0
        self.measured: dict[str, RecordingFolder] = {}  # by id, with the delays of a build
        self._look_seconds: float = LOOK_SECONDS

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
        if not entry.frames or (with_actions and not entry.form.channels):
            self.left_out[Reason.NO_ACTIONS.value] += entry.frames
            return
        folder, selection = self._select_clips(entry)
        steps = selection.steps
        # A missing or cut-off video fails here, and not while the page is being made.
        end = excerpt_of(folder, steps, slice(len(steps.time) - 1, None))
        for view in range(end.views):
            list(end.pictures(view))
        for reason, step in selection.examples.items():
            if reason not in self.examples:
                pictures = excerpt_of(folder, steps, slice(step, step + 1)).pictures(0)
                self.examples[reason] = still(next(pictures), THUMBNAIL)
        self.left_out += selection.left_out
        self.kept += sum(clip.steps.stop - clip.steps.start for clip in selection.clips)
        self.repeated += selection.repeated
        self.clips += len(selection.clips)
        self.excerpts += [
            excerpt_of(folder, steps, selection.clips[index].steps)
            for index in spread(len(selection.clips), clips)
        ]

    def _select_clips(self, entry: Entry) -> tuple[RecordingFolder, ClipSelection]:
        folder, recipe = entry.open(), Recipe()
        if recipe.filters.apply_to(entry.form.people):
            if self._look_at(folder):
                folder = self.measured[entry.id] = as_built(entry)
            else:
                self.unfiltered += 1
                recipe = Recipe(filters=Filters(footage="none"))
        # Selecting names nobody, so it needs no key.
        plan = Plan(recipe, shape_of(folder.recording), Pseudonyms(b""))
        return folder, select_clips(folder, plan, ())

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
