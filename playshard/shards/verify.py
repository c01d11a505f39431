"""Check that a dataset's files are whole, and that they agree with each other."""

import json
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.files import open_seekable, sha256_of
from playshard.folders import INDEX
from playshard.media.reader import Video
from playshard.progress import counted, progress
from playshard.schemas.annotations import table_name
from playshard.schemas.manifest import CARD, Manifest, Shard, TableRow
from playshard.shards import members
from playshard.shards.annotations.verify import UNLISTED, annotation_faults
from playshard.shards.dataset import REMEDY, Dataset, dataset_changed


@dataclass(frozen=True)
class _ShardCheck:
    """One shard to check, with its rows of the index."""

    dataset: Dataset
    shard: Shard
    rows: list[TableRow]


def verify(path: Path, workers: Workers = None) -> list[PlayshardError]:
    """Check the dataset at `path`, and return the faults found, at most one for each shard."""
    dataset = Dataset.open(path)
    manifest, faults = dataset.manifest, []
    whole = {}
    for name in manifest.files.keys() - {CARD}:
        try:
            whole[name] = dataset.checked(name)
        except PlayshardError as error:
            faults.append(error)
    if INDEX not in whole:
        return faults
    rows = pq.read_table(whole[INDEX]).to_pylist()
    faults += [PlayshardError(path / INDEX, f, REMEDY) for f in _index_faults(manifest, rows)]

    listed = {shard.name for shard in manifest.shards}
    for stray in sorted(file for file in path.glob("*.tar") if file.name not in listed):
        faults.append(PlayshardError(stray, "the manifest does not list this shard", UNLISTED))

    by_shard = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["offset"]):
        by_shard[row["shard"]].append(row)
    light = dataset.light()
    checks = [_ShardCheck(light, shard, by_shard[shard.name]) for shard in manifest.shards]
    with progress("Verifying", manifest.totals.clips, "clips") as advance:
        for check, fault in run_jobs(_check_shard, checks, workers):
            faults += [fault] if fault else []
            advance(check.shard.clips)
    files = {name: whole.get(table_name(name)) for name in manifest.annotations}
    tables = {name: pq.read_table(file) for name, file in files.items() if file is not None}
    faults += annotation_faults(dataset, tables, rows, workers)
    if faults and Dataset.open(path).manifest != manifest:
        return [dataset_changed(path)]
    if waiting := manifest.set_aside:
        cause = f"its shards still hold {counted(len(waiting), 'excluded clip')}"
        remedy = f"playshard exclude {waiting[0]} DATASET removes all such, and so does any build."
        faults.append(PlayshardError(path, cause, remedy))
    return sorted(faults, key=lambda fault: fault.subject)


def _index_faults(manifest: Manifest, rows: list[TableRow]) -> Iterator[str]:
    """Yield a message for each way in which the index disagrees with the manifest or itself."""
    if len({row["key"] for row in rows}) < len(rows):
        yield "a key occurs twice"
    totals = manifest.totals
    if (len(rows), sum(row["frames"] for row in rows)) != (totals.clips, totals.frames):
        yield "its clips and frames do not add up to the manifest's totals"
    if unlisted := {row["shard"] for row in rows} - {shard.name for shard in manifest.shards}:
        yield f"it names a shard that the manifest lacks ({min(unlisted)})"


def _check_shard(check: _ShardCheck) -> None:
    """Raise the first fault of one shard, if it has any."""
    file = check.dataset.path / check.shard.name
    try:
        fault = next(_shard_faults(check, file), None)
    except (tarfile.TarError, ValueError, EOFError) as error:
        fault = f"a member cannot be read ({error})"
    if fault:
        raise PlayshardError(file, fault, REMEDY)


def _shard_faults(check: _ShardCheck, file: Path) -> Iterator[str]:
    """Yield messages on a shard's faults. Take only the first: later checks assume it passed."""
    shard, manifest = check.shard, check.dataset.manifest
    if not file.exists():
        yield "the shard is missing"
    if (size := file.stat().st_size) != shard.size:
        yield f"it has {size:,} bytes where the manifest says {shard.size:,}"
    if sha256_of(file) != shard.sha256:
        yield "its checksum is not the manifest's"
    if (len(check.rows), sum(row["frames"] for row in check.rows)) != (shard.clips, shard.frames):
        yield "the index and the manifest disagree on its clips"

    def names(row: TableRow) -> list[str]:
        has_boxes = row.get("painted_peak") is not None
        return members.member_names(manifest.shape, manifest.recipe.codec, has_boxes)

    expected = [f"{row['key']}.{name}" for row in check.rows for name in names(row)]
    with open_seekable(file) as opened, tarfile.open(fileobj=opened, mode="r:") as tar:
        for wanted, found in zip_longest(expected, tar.getnames(), fillvalue="nothing"):
            if wanted != found:
                yield f"it holds {found} where the index has {wanted}"
    for row in check.rows:
        content = check.dataset.clip(row)
        if list(content) != names(row):
            yield f"clip {row['key']} is not where the index says"
        for fault in _clip_faults(manifest, row, content, f"{file}: clip {row['key']}"):
            yield f"clip {row['key']}: {fault}"


def _clip_faults(
    manifest: Manifest, row: TableRow, content: dict[str, bytes], where: str
) -> Iterator[str]:
    """Yield a message for each member of a clip that disagrees with the index or manifest."""
    count = row["frames"]
    described = json.loads(content["json"])
    row = row | {"fps": manifest.fps_of(row)}
    if differing := [name for name in row if name in described and described[name] != row[name]]:
        yield f"its json and the index disagree on {differing[0]}"

    row_shapes = {
        **dict.fromkeys(members.ACTIONS, (manifest.players, len(manifest.channels))),
        "state.npy": (manifest.players, len(manifest.state)),
        "poses.npy": (manifest.views, 4, 4),
        "intrinsics.npy": (manifest.views, 4),
    }
    for name in members.label_members(manifest):
        array = members.decode_array(content[name])
        if array.shape != (count, *row_shapes[name]) or array.dtype != np.float32:
            yield f"{name} is {array.dtype} {array.shape} for {count} frames"
        if name in members.ACTIONS and not np.isfinite(array).all():
            yield f"{name} holds NaN"

    if members.BOXES in content:
        boxes = members.decode_array(content[members.BOXES])
        if boxes.shape[:2] + boxes.shape[3:] != (count, manifest.views, 4):
            yield f"{members.BOXES} is {boxes.shape} for {count} frames"
    for view in range(manifest.views):
        name = members.view_member(view, manifest.recipe.codec)
        if manifest.recipe.codec == "npy":
            found, height, width, _ = members.decode_array(content[name]).shape
        else:
            video = Video(content[name], name=where)
            found, (width, height) = sum(1 for _ in video.frames()), video.size
        if (found, width, height) != (count, *manifest.size):
            yield f"{name} has {found} frames of {width}x{height} for {count} actions"
