"""Sample and total a dataset into a `Summary`.

Only the dataset's own files are read, and its location is kept out of the shareable page.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.errors import PlayshardError
from playshard.folders import INDEX, SOURCES
from playshard.privacy.redact import Redaction
from playshard.progress import progress
from playshard.review.excerpt import Excerpt
from playshard.review.page_data import outlines, still
from playshard.review.read_dataset import map_as_lists, read_clip, read_index
from playshard.review.report.summary import (
    EXCERPT_FRAMES,
    GROUPS,
    SAMPLE_CLIPS,
    Painting,
    Remedy,
    Roster,
    Summary,
    busiest_stretches,
    spread,
)
from playshard.review.shell import command_line
from playshard.schemas.manifest import TableRow
from playshard.schemas.recording import DelaySource
from playshard.schemas.time import Nanos
from playshard.shards.dataset import Dataset
from playshard.shards.masks import painted_shares

# A clip is read whole, even for its actions alone. This much arrives from a bucket in a minute.
SAMPLE_BYTES = 500_000_000
# A dataset is named by this many digits of its index's checksum.
NAME_DIGITS = 8


# A recording's rate counts as raised if this share of its frames is shown again.
RAISED_SHARE = 0.25


@dataclass(frozen=True)
class RecordingInDataset:
    """The clips of one recording in a dataset, as a `RecordingToCheck`."""

    dataset: Dataset
    rows: list[TableRow]  # of one recording, by time
    repeats_frames: bool

    @property
    def name(self) -> str:
        return str(self.rows[0]["recording"])

    @property
    def labels(self) -> str | None:
        return self.rows[0]["labels"]  # type: ignore[no-any-return]

    def excerpts(self, frames: int) -> list[Excerpt]:
        lengths = [row["frames"] for row in self.rows]
        activity = np.repeat([1 - (row["idle"] or 0) for row in self.rows], lengths)
        stretches = busiest_stretches(lengths, activity, frames)
        return [read_clip(self.dataset, self.rows[clip], span) for clip, span in stretches]

    def pending_delay(self, player: int) -> Nanos:
        return 0

    def remedy(self, player: int, shift: int | None) -> Remedy:
        advice = (
            f"To mend it, find it with playshard info RECORDINGS --find {self.name} and report "
            "on that folder. To take it out of the dataset:"
        )
        place = self.dataset.path if self.dataset.remote else self.dataset.path.absolute()
        exact, shareable = (
            command_line(["playshard", "exclude", self.name, where]) for where in (place, ".")
        )
        return Remedy(advice, (exact,), (shareable,))


def summarize_dataset(dataset: Dataset) -> Summary:
    """Return a dataset's totals, with the labels of a sample of its clips."""
    manifest = dataset.manifest
    index = read_index(dataset)
    excerpts, failures = [], list[PlayshardError]()
    # A clip that is set aside still counts, and is not shown.
    shown = index.filter(manifest.not_set_aside(index["key"]))
    rows = _sample(shown)
    with progress("Reading clips", len(rows), "clips") as advance:
        for row in rows:
            try:
                excerpts.append(read_clip(dataset, row, slice(0, EXCERPT_FRAMES)))
            except PlayshardError as error:
                failures.append(error)
            advance(1)
    painting = painting_in(dataset, shown, failures)
    seconds = manifest.seconds_of(index)
    return Summary(
        private=False,
        name=manifest.files[INDEX].sha256[:NAME_DIGITS],
        facts={
            "frames": manifest.totals.frames,
            "clips": manifest.totals.clips,
            "recordings": manifest.totals.recordings,
            "size": str(manifest.size),
            "frames a second": manifest.shown_fps,
            "views": manifest.views,
        },
        contents=index.select([*GROUPS, "redaction"]).append_column("seconds", seconds),
        excerpts=excerpts,
        roster=_roster(dataset, shown if manifest.channels else shown.slice(0, 0)),
        clips=manifest.totals.clips,
        kept=manifest.totals.frames,
        repeated=manifest.totals.repeated,
        left_out=manifest.left_out,
        examples=_examples(dataset),
        painting=painting,
        set_aside=len(manifest.set_aside),
        failures=failures,
    )


def _sample(index: pa.Table) -> list[TableRow]:
    """Choose rows from all over the index, fewer where clips are large."""
    if not len(index):
        return []
    affordable = max(int(SAMPLE_BYTES / pc.mean(index["size"]).as_py()), 1)
    rows: list[TableRow] = index.take(spread(len(index), min(SAMPLE_CLIPS, affordable))).to_pylist()
    return rows


def _roster(dataset: Dataset, index: pa.Table) -> Roster:
    """List the recordings of an index, in which each one's clips are consecutive."""
    numbers = pc.index_in(index["recording"], index["recording"].unique()).to_numpy()
    edges = np.append(np.flatnonzero(np.diff(numbers, prepend=-1)), len(index))
    frames = np.diff(np.append(0, np.cumsum(index["frames"].to_numpy()))[edges])
    delays, light = index["delay"].take(edges[:-1]).to_pylist(), dataset.light()
    sources = dataset.table(SOURCES, ["recording", "frames", "repeated"])
    is_raised = pc.greater(sources["repeated"], pc.multiply(sources["frames"], RAISED_SHARE))
    raised = pc.is_in(
        index["recording"].take(edges[:-1]), sources["recording"].filter(is_raised).combine_chunks()
    )
    return Roster(
        frames.tolist(),
        [delay == DelaySource.UNKNOWN for delay in delays],
        lambda number: RecordingInDataset(
            light, index[edges[number] : edges[number + 1]].to_pylist(), raised[number].as_py()
        ),
    )


def _examples(dataset: Dataset) -> dict[str, bytes]:
    """Return the dataset's stored JPEG of a left-out frame for each reason that has one."""
    column = dataset.table(SOURCES, ["examples"])["examples"]
    # A forgotten recording takes its pictures with it; of the others only a few have any.
    return dict(pair.values() for pair in pc.list_flatten(map_as_lists(column)).to_pylist())


def painting_in(dataset: Dataset, index: pa.Table, failures: list[PlayshardError]) -> Painting:
    """Measure how much of these clips was painted over, and draw the most painted frame.

    If that frame cannot be read, the error is added to `failures`.
    """
    shares = index["painted"].fill_null(0).to_numpy()
    sought = index.filter(pc.field("redaction").isin([Redaction.SCAN, Redaction.PROFILE]))
    complete = not sought["painted_peak"].null_count
    if not shares.any():
        return Painting(0.0, complete)
    (row,) = index.slice(int(shares.argmax()), 1).to_pylist()
    mean = float(np.average(shares, weights=index["frames"].to_numpy()))
    painting = Painting(mean, complete, row["key"], row["painted"])
    try:
        jpeg, boxes = _most_painted(dataset, row)
    except PlayshardError as error:
        failures.append(error)
        return painting
    return replace(painting, jpeg=jpeg, boxes=boxes)


def _most_painted(dataset: Dataset, row: TableRow) -> tuple[bytes, list[list[float]]]:
    """Return a JPEG of the frame of a clip that has the most paint, and the outlines of that.

    Format 1 stores no boxes, so there it is the middle frame.
    """
    clip, size = read_clip(dataset, row), dataset.manifest.size
    if (boxes := clip.boxes) is None:
        return still(next(clip.pictures(0, row["frames"] // 2))), []
    shares = [painted_shares(boxes[:, [own]], size) for own in range(boxes.shape[1])]
    view, frame = divmod(int(np.argmax(shares)), len(boxes))
    return still(next(clip.pictures(view, frame))), outlines(boxes[frame, view], size)
