"""A summary of a dataset. Nothing is read but its own files, and its location is not kept."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.errors import PlayshardError
from playshard.folders import INDEX, SOURCES
from playshard.media.picture import Picture
from playshard.media.reader import Video
from playshard.progress import progress
from playshard.report.stills import still
from playshard.report.summary import (
    EXCERPT_FRAMES,
    GROUPS,
    SAMPLE_CLIPS,
    Excerpt,
    Painting,
    Summary,
    spread,
)
from playshard.schemas.manifest import TableRow, with_scores
from playshard.shards import members
from playshard.shards.dataset import Dataset

# A clip is read whole, even for its actions alone. This much arrives from a bucket in a minute.
SAMPLE_BYTES = 500_000_000


def summarize_dataset(dataset: Dataset) -> Summary:
    manifest = dataset.manifest
    # The index of an earlier release lacks some columns.
    index = with_scores(dataset.table(INDEX), ())
    excerpts, failures = [], list[PlayshardError]()
    rows = _sample(index)
    with progress("Reading clips", len(rows), "clips") as advance:
        for row in rows:
            try:
                excerpts.append(_excerpt(dataset, row))
            except PlayshardError as error:
                failures.append(error)
            advance(1)
    try:
        painting = _painting(dataset, index)
    except PlayshardError as error:
        painting, failures = None, [*failures, error]
    seconds = pc.divide(index["frames"].cast(pa.float64()), manifest.fps)
    return Summary(
        private=False,
        facts={
            "frames": manifest.totals.frames,
            "clips": manifest.totals.clips,
            "recordings": manifest.totals.recordings,
            "size": str(manifest.size),
            "frames a second": f"{manifest.fps:g}",
            "views": manifest.views,
        },
        contents=index.select([*GROUPS, "redaction"]).append_column("seconds", seconds),
        excerpts=excerpts,
        kept=manifest.totals.frames,
        left_out=manifest.left_out,
        examples=_examples(dataset),
        painting=painting,
        failures=failures,
    )


def _sample(index: pa.Table) -> list[TableRow]:
    if not len(index):
        return []
    affordable = max(int(SAMPLE_BYTES / pc.mean(index["size"]).as_py()), 1)
    rows: list[TableRow] = index.take(spread(len(index), min(SAMPLE_CLIPS, affordable))).to_pylist()
    return rows


def _excerpt(dataset: Dataset, row: TableRow) -> Excerpt:
    manifest, clip = dataset.manifest, dataset.clip(row)
    actions, confidence, *state = (
        members.decode_array(clip[name])[:EXCERPT_FRAMES].copy()
        for name in ("actions.npy", "confidence.npy", "state.npy")
        if name in clip
    )
    return Excerpt(
        name=row["key"],
        game=row["game"],
        map=row["map"],
        start=row["start"],
        fps=manifest.fps,
        views=manifest.views,
        channels=manifest.channels,
        state_names=manifest.state,
        actions=actions,
        confidence=confidence,
        state=state[0] if state else np.empty((*actions.shape[:2], 0), np.float32),
        pictures=partial(_pictures, dataset, row),
    )


def _pictures(dataset: Dataset, row: TableRow, view: int) -> Iterator[Picture]:
    codec = dataset.manifest.recipe.codec
    data = dataset.clip(row)[members.view_member(view, codec)]
    if codec == "npy":
        return map(Picture.from_array, members.decode_array(data))
    return (picture for _, picture in Video(data, name=dataset.path / row["shard"]).frames())


def _examples(dataset: Dataset) -> dict[str, bytes]:
    column = dataset.table(SOURCES, ["examples"])["examples"]
    # A forgotten recording takes its pictures with it; of the others only a few have any.
    lists = column.cast(pa.list_(pa.struct([column.type.key_field, column.type.item_field])))
    return dict(pair.values() for pair in pc.list_flatten(lists).to_pylist())


def _painting(dataset: Dataset, index: pa.Table) -> Painting | None:
    shares = index["painted"].fill_null(0).to_numpy()
    if not shares.any():
        return None
    (row,) = index.slice(int(shares.argmax()), 1).to_pylist()
    middle = next(islice(_pictures(dataset, row, 0), row["frames"] // 2, None))
    mean = np.average(shares, weights=index["frames"].to_numpy())
    return Painting(row["key"], still(middle), row["painted"], float(mean))
