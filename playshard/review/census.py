"""Which recordings of a folder count, as a build settles it from their descriptions."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playshard.curate.precedence import outranked
from playshard.curate.reasons import Reason
from playshard.curate.traces import one_of_each, trace_of
from playshard.errors import PlayshardError
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.recipe import Recipe
from playshard.schemas.time import SECOND
from playshard.shards.builder.descriptions import read_descriptions


@dataclass(frozen=True)
class Census:
    counted: list[Entry]  # by path. No play is in two of them.
    left_out: Counter[str]  # the frames of the others, by reason
    failures: list[PlayshardError]
    others: dict[str, Entry]  # by id

    @classmethod
    def of(cls, path: Path) -> "Census":
        found, failures = read_descriptions([path], 0)
        entries, spare, rivals = one_of_each(found)
        # The traces are only held against each other, so any key will do.
        recipe, key = Recipe(), Pseudonyms(b"")
        traces = [trace_of(entry, recipe, key, None, with_actions=False) for entry in entries]
        reasons, counted, others = outranked(traces), [], {}
        left_out = Counter({Reason.COPY.value: sum(entry.frames for entry in spare)})
        for entry, trace in zip(entries, traces, strict=True):
            if trace.id in reasons and not trace.unwanted:
                left_out[reasons[trace.id]] += entry.frames
                others[entry.id] = entry
            else:
                counted.append(entry)
        counted.sort(key=lambda entry: str(entry.path))
        return cls(counted, +left_out, [*failures, *rivals], others)

    def parts_of(self, synced: Entry) -> list[Path | None]:
        """For each of its views, the folder that it was made from, if that is here."""
        return [part.path if (part := self.others.get(own.id)) else None for own in synced.parts]


def play_seconds(folder: RecordingFolder) -> float:
    """Without pauses and lost frames. Where only changes were captured, still pictures count."""
    view = folder.recording.views[0]
    if not (view.held and view.frames):
        return view.frames / view.fps
    frames = folder.frames(0)
    steps = np.diff(frames.time)
    unbroken = steps[~frames.cut[1:]]
    # The last picture of each stretch lasts one frame.
    return int(unbroken.sum()) / SECOND + (len(frames.time) - len(unbroken)) / view.fps
