"""Read a dataset's tables as rows of the viewer's lists: clips, excluded, and left out."""

import pyarrow as pa
import pyarrow.compute as pc

from playshard.folders import LINEAGE, SOURCES
from playshard.review.read_dataset import map_as_lists, read_index
from playshard.review.view.clip_table import ROWS, with_columns
from playshard.schemas.lineage import Trace, traces_in
from playshard.schemas.manifest import Exclusion, TableRow
from playshard.schemas.time import DEFAULT_FPS, MILLISECOND
from playshard.shards.builder.contents import among
from playshard.shards.dataset import Dataset


def clip_rows(dataset: Dataset) -> pa.Table:
    """Return a row for each clip of the index."""
    index = read_index(dataset)
    # A filter of the user's own may have given its score the name of one of the list's columns.
    taken = {"version", "stop", "reason", "note", "keep", "exclusion"}
    index = index.rename_columns([f"{n} score" if n in taken else n for n in index.column_names])
    seconds = dataset.manifest.seconds_of(index)
    index = index.append_column("stop", pc.add(index["start"], seconds))
    return with_columns(index.append_column("version", index["crc32"]))


def excluded_rows(dataset: Dataset, clips: pa.Table) -> pa.Table:
    """Return a row for each excluded clip or recording, whether or not it is still in the shards.

    Those of a forgotten player are not listed, since nothing brings them back.
    """
    manifest, traces = dataset.manifest, dict[str, Trace]()
    removed = [one for one in manifest.excluded if not one.in_shards]
    if removed:
        found = dataset.table(LINEAGE).filter(among("id", {one.trace for one in removed}))
        traces = {trace.id: trace for trace in traces_in(found)}
    rows = [
        _removed_row(one, traces.get(one.trace), manifest.fps)
        for one in removed
        if one.trace not in traces or not traces[one.trace].forgotten
    ]
    tables = [
        clips.filter(among("key", manifest.set_aside)),
        _with_tags(pa.Table.from_pylist(rows, ROWS), clips),
    ]
    table = pa.concat_tables(tables, promote_options="default")
    return table.sort_by([("recording", "ascending"), ("start", "ascending")])


def _removed_row(exclusion: Exclusion, trace: Trace | None, fps: float | None) -> TableRow:
    """Describe a clip or a recording that has left the shards, from what the dataset remembers."""
    row: TableRow = {
        # After a build with another recipe, other footage may have the clip's own key.
        "key": f"{exclusion.name} removed",
        "exclusion": exclusion.name,
        "recording": exclusion.key.partition("_")[0],
        "players": trace and trace.players,
        "frames": trace and trace.frames,
    }
    if exclusion.spans:
        first, last = exclusion.spans[0]
        origin = trace.starts[0] // MILLISECOND if trace and trace.starts else 0
        fps = fps or (trace.frames / trace.seconds if trace and trace.seconds else DEFAULT_FPS)
        start, frames = (first - origin) / 1000, round((last - first) * fps / 1000) + 1
        row |= {"start": start, "stop": start + frames / fps, "frames": frames}
    return row


def left_out_rows(dataset: Dataset, clips: pa.Table) -> pa.Table:
    """Return a row for each recording and reason, with the number of frames left out.

    The dataset has only counted these frames, so they cannot be played.
    """
    sources = dataset.table(SOURCES, ["recording", "players", "left_out"])
    counts = map_as_lists(sources["left_out"])
    reasons, frames = pc.list_flatten(counts).flatten()
    table = sources.drop_columns("left_out").take(pc.list_parent_indices(counts))
    tables = [table.append_column("reason", reasons).append_column("frames", frames)]
    if LINEAGE in dataset.manifest.files:
        whole = dataset.table(LINEAGE, ["recording", "players", "reason", "frames"])
        tables.append(whole.filter(pc.field("reason").is_valid()))
    table = pa.concat_tables(with_columns(one).select(ROWS.names) for one in tables)
    table = table.sort_by([("recording", "ascending"), ("frames", "descending")])
    keys = pa.array(range(len(table))).cast(pa.string())
    return _with_tags(table.set_column(table.schema.get_field_index("key"), "key", keys), clips)


def _with_tags(table: pa.Table, clips: pa.Table) -> pa.Table:
    """Give each row the game, map and split that the clips of its recording have."""
    a_clip = pc.index_in(table["recording"], clips["recording"].combine_chunks())
    for name in ("game", "map", "split"):
        table = table.set_column(table.schema.get_field_index(name), name, clips[name].take(a_clip))
    return table
