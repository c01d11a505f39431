"""The clips that a dataset is going to hold, while they are added, removed and moved."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

from playshard.folders import INDEX, SOURCES
from playshard.schemas.lineage import Trace
from playshard.schemas.manifest import (
    INDEX_SCHEMA,
    SOURCES_SCHEMA,
    Shape,
    Shard,
    TableRow,
    with_scores,
)
from playshard.schemas.reasons import Reason
from playshard.schemas.span import Span
from playshard.schemas.time import MILLISECOND
from playshard.shards.builder.plan import Action, Built, Change, drops_digest
from playshard.shards.dataset import Dataset

# Rows wait as dictionaries until there are this many, and then become one compact table.
CHUNK_ROWS = 10_000
# In place of a digest of drops: the recording has lost whole clips where it should be cut anew.
TRIMMED = "trimmed"


class Contents:
    """A dataset's clips and recordings during a change.

    A shard stays as it is until one of its clips goes or moves. Other clips are packed anew.
    """

    def __init__(self, old: Dataset | None, scores: Sequence[str] = ()) -> None:
        index = old.table(INDEX) if old else INDEX_SCHEMA.empty_table()
        self._tables, self._waiting = [with_scores(index, scores)], list[TableRow]()
        self._old_shards = old.manifest.shards if old else ()
        rows = old.table(SOURCES).to_pylist() if old else []
        blank = dict.fromkeys(SOURCES_SCHEMA.names)
        self.sources: dict[str, TableRow] = {row["recording"]: blank | row for row in rows}

    @property
    def clips(self) -> pa.Table:
        """A row of the index for each clip. Its `shard` is the file in which it lies now."""
        self._flush()
        self._tables = [pa.concat_tables(self._tables)]
        return self._tables[0]

    @property
    def shards(self) -> list[Shard]:
        """The stored shards that still have all their clips, in their own split."""
        groups = self.clips.group_by(["shard", "split"]).aggregate([("key", "count")]).to_pylist()
        counts = {(row["shard"], row["split"]): row["key_count"] for row in groups}
        return [one for one in self._old_shards if counts.get((one.name, one.split)) == one.clips]

    @property
    def placed(self) -> pa.Table:
        return self.clips.filter(among("shard", [shard.name for shard in self.shards]))

    @property
    def loose(self) -> pa.Table:
        return self.clips.filter(~among("shard", [shard.name for shard in self.shards]))

    def add(self, clips: Sequence[TableRow], file: str) -> None:
        """Add clips that lie in `file`, or in the shard that their row names."""
        self._waiting += [{"shard": file} | row for row in clips]
        if len(self._waiting) >= CHUNK_ROWS:
            self._flush()

    def remove_recordings(self, names: Collection[str]) -> None:
        self._remove(among("recording", names))
        for name in names:
            self.sources.pop(name, None)

    def remove_outdated(
        self, changes: Sequence[Change], damaged: Collection[str] = ()
    ) -> "EarlierClips":
        """Remove the recordings that go, and those that are to be made again.

        Returns the clips of the latter that lie outside the `damaged` shards.
        """
        redone = {change.recording for change in changes if change.action is Action.REDO}
        earlier = self.clips.filter(among("recording", redone) & ~among("shard", damaged))
        self.remove_recordings(redone | {c.recording for c in changes if c.action is Action.REMOVE})
        return EarlierClips(earlier)

    def trim_and_move(self, changes: Sequence[Change], shape: Shape) -> None:
        """Carry out the changes that need no encoding, once any new clips have been added."""
        trimmed = [
            change.trace
            for change in changes
            if change.trace and change.recording in self.sources
            if change.action is Action.TRIM or (change.needs_encoding and change.trace.excluded)
        ]
        self._trim(trimmed, shape)
        self._move(
            {c.recording: c.trace.split for c in changes if c.trace and c.action is Action.MOVE}
        )

    def built(self, damaged: Collection[str] = ()) -> dict[str, Built]:
        """Return what is held of each recording, by pseudonym. `damaged` names broken shards."""
        groups = self.clips.group_by(["recording", "split", "game"]).aggregate([]).to_pydict()
        splits = dict(zip(groups["recording"], groups["split"], strict=True))
        games = dict(zip(groups["recording"], groups["game"], strict=True))
        hit = set(self.clips.filter(among("shard", damaged))["recording"].unique().to_pylist())
        return {
            name: Built(
                row["fingerprint"],
                row["method"],
                row["profile"],
                row["drops"],
                row["excluded"] or (),
                bool(row["people"]),
                splits.get(name),
                games.get(name),
                name in hit,
            )
            for name, row in self.sources.items()
        }

    @property
    def frames(self) -> int:
        return int(pc.sum(self.clips["frames"]).as_py() or 0)

    @property
    def painted(self) -> float | None:
        pixels = pc.sum(pc.multiply(self.clips["painted"], self.clips["frames"])).as_py()
        return None if pixels is None else float(pixels / self.frames)

    @property
    def unseen(self) -> int:
        """The frames, kept or not, of screens that their game's profile lacks."""
        return sum(row["unseen"] or 0 for row in self.sources.values())

    @property
    def inserted(self) -> int:
        """The frames, kept or not, that repeat the one before to fill a step."""
        return sum(row["repeated"] for row in self.sources.values())

    def left_out(self, rejected: Counter[str]) -> dict[str, int]:
        frames = +rejected
        for row in self.sources.values():
            frames.update(dict(row["left_out"]))
        return dict(sorted(frames.items(), key=lambda item: (-item[1], item[0])))

    def _move(self, splits: Mapping[str, str | None]) -> None:
        """Move recordings to other splits, which are given by pseudonym."""
        place = pc.index_in(self.clips["recording"], pa.array(splits.keys(), pa.string()))
        self._set(
            "split",
            pc.coalesce(pa.array(splits.values(), pa.string()).take(place), self.clips["split"]),
        )

    def _trim(self, traces: Sequence[Trace], shape: Shape) -> None:
        """Remove the clips that touch an excluded span, or a drop that they were not cut around."""
        clips = defaultdict(list)
        chosen = self.clips.filter(among("recording", [str(trace.recording) for trace in traces]))
        for row in (
            chosen.select(["key", "recording", "start", "frames", "fps"]).sort_by("key").to_pylist()
        ):
            clips[row["recording"]].append(row)
        keys, followers = [], []
        for trace in traces:
            source, rows = self.sources[str(trace.recording)], clips[trace.recording]
            spans = trace.excluded
            if trace.drops and source["drops"] != drops_digest(trace.drops):
                spans, source["drops"] = spans + trace.drops, TRIMMED
            left_out = Counter(dict(source["left_out"]))
            for place, row in enumerate(rows):
                touched = (
                    one for one in spans if one.overlaps(clip_span(row, trace, shape, one.view))
                )
                if span := next(touched, None):
                    keys.append(row["key"])
                    followers += [after["key"] for after in rows[place + 1 : place + 2]]
                    left_out[span.reason] += row["frames"]
            names = {*(source["excluded"] or ()), *(span.clip for span in trace.excluded)}
            source.update(left_out=dict(left_out), excluded=sorted(names), examples={})
        self._remove_clips(keys, followers)

    def _remove_clips(self, keys: Collection[str], followers: Collection[str]) -> None:
        """Remove clips, and note that their `followers` no longer continue another."""
        self._remove(among("key", keys))
        follows = pc.is_in(self.clips["key"], pa.array(list(followers), pa.string()))
        self._set("continues", pc.and_not(self.clips["continues"], follows))

    def _flush(self) -> None:
        if self._waiting:
            self._tables.append(pa.Table.from_pylist(self._waiting, self._tables[0].schema))
            self._waiting = []

    def _remove(self, which: pc.Expression) -> None:
        self._tables = [self.clips.filter(~which)]

    def _set(self, column: str, values: pa.ChunkedArray) -> None:
        self._tables = [
            self.clips.set_column(self.clips.schema.get_field_index(column), column, values)
        ]


class EarlierClips:
    """The stored clips of recordings that are made again. Those that come out the same stay."""

    def __init__(self, clips: pa.Table) -> None:
        self._clips = clips.sort_by("recording")
        counts = pc.value_counts(self._clips["recording"]).to_pylist()
        firsts = accumulate((one["counts"] for one in counts), initial=0)
        self._rows = {
            one["values"]: (first, one["counts"])
            for one, first in zip(counts, firsts, strict=False)
        }

    def of(self, recording: str) -> dict[str, TableRow]:
        """Return a recording's rows of the index, by the digest of their inputs."""
        rows = (
            self._clips.slice(*self._rows[recording]).to_pylist() if recording in self._rows else []
        )
        return {row["inputs"]: row for row in rows}


def clip_span(row: TableRow, trace: Trace, shape: Shape, view: int) -> Span:
    """Return the span of a view's video from the first to the last frame of a clip of the index."""
    first = row["start"] * 1000 + (trace.starts[view] // MILLISECOND if trace.starts else 0)
    last = first + (row["frames"] - 1) * 1000 / shape.fps_of(row)
    return Span.of_milliseconds(view, round(first), round(last), Reason.EXCLUDED.value, row["key"])


def among(column: str, values: Collection[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(list(values), pa.string()))
