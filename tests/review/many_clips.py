"""A dataset of very many clips in seconds, where building them all would take minutes.

One recording is built. The others are the same play under other names, so each of their shards
is its shard with those names in place. A real build then adopts them, and finds nothing to do.
They are an engine's, since a person's copies would be left out.
"""

import hashlib
import shutil
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import playshard
from playshard.folders import INDEX, MANIFEST, SOURCES
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.manifest import StoredFile
from playshard.schemas.recording import Player, recording_id
from playshard.schemas.statistics import TALLIES
from playshard.shards.builder.plan import Plan
from playshard.shards.dataset import Dataset
from tests.support import make_recording

RECORDINGS, CLIPS_EACH, FRAMES = 200, 500, 2
RECIPE = {"clip_frames": FRAMES, "shortest_clip": 1, "codec": "npy", "workers": 0}


def many_clips(root):
    """Makes `root/recordings/match-N` and `root/dataset`."""
    made = make_recording(root, "first", CLIPS_EACH * FRAMES, size=(16, 2), people=False)
    first = _renamed(made, root / "recordings", 0)
    playshard.build(first.path, root / "dataset", **RECIPE)
    # They are copied after that build, so that they have its analysis table.
    folders = [first, *(_renamed(first, root / "recordings", n) for n in range(1, RECORDINGS))]
    _add_copies(Dataset.open(root / "dataset"), folders)
    adopted = playshard.build(root / "recordings", root / "dataset", workers=0)
    assert (adopted.changes, adopted.manifest.totals.clips) == ([], RECORDINGS * CLIPS_EACH)
    return root / "dataset"


def _renamed(folder, root, number):
    copy = RecordingFolder.open(shutil.copytree(folder.path, root / f"match-{number}"))
    names = {"id": recording_id(number), "map": f"map{number % 16:02d}"}
    return copy.update(copy.recording.replace(**names, players=[Player(name=f"p{number % 50}")]))


def _add_copies(dataset, folders):
    key, manifest = Pseudonyms.of_user(), dataset.manifest
    plan, (shard,) = Plan(manifest.recipe, manifest.shape, key), manifest.shards
    data = (dataset.path / shard.name).read_bytes()
    first = {name: dataset.table(name) for name in (INDEX, SOURCES, TALLIES)}
    spans = list(zip(*(first[INDEX][name].to_pylist() for name in ("offset", "size")), strict=True))
    tables, shards = {name: [] for name in first}, []

    def names(folder):
        recording = folder.recording
        return key.recording(recording.id), *key.players(recording), recording.map

    for number, folder in enumerate(folders):
        recording, player, map = names(folder)
        own, name = _replaced(data, names(folders[0]), names(folder)), f"train-{number:06d}.tar"
        (dataset.path / name).write_bytes(own)
        shards.append(shard.replace(name=name, sha256=hashlib.sha256(own).hexdigest()))
        same = {"recording": recording, "players": [player], "map": map, "shard": name}
        same["fingerprint"] = plan.fingerprint(Entry.read(folder.path))
        each = {
            "key": [f"{recording}_{FRAMES * clip:08d}" for clip in range(CLIPS_EACH)],
            "crc32": [zlib.crc32(own[offset : offset + size]) for offset, size in spans],
        }
        for file, table in first.items():
            columns = {column: [value] * len(table) for column, value in same.items()} | each
            stored = {column: columns.get(column, table[column]) for column in table.column_names}
            tables[file].append(pa.table(stored, table.schema))

    files = dict(manifest.files)
    for file, parts in tables.items():
        pq.write_table(pa.concat_tables(parts), dataset.path / file)
        written = (dataset.path / file).read_bytes()
        files[file] = StoredFile(size=len(written), sha256=hashlib.sha256(written).hexdigest())
    (dataset.path / MANIFEST).write_bytes(manifest.replace(files=files, shards=shards).to_json())


def _replaced(tar, old_names, new_names):
    """Names of the same length, and the headers' checksums to match."""
    for old, new in zip(old_names, new_names, strict=True):
        tar = tar.replace(old.encode(), new.encode())
    blocks = np.frombuffer(tar, np.uint8).reshape(-1, 512).copy()
    is_header = (blocks[:, 257:262] == list(b"ustar")).all(axis=1)
    blocks[is_header, 148:156] = ord(" ")
    sums = blocks[is_header].sum(axis=1, dtype=np.int64)
    blocks[is_header, 148:154] = ord("0") + (sums[:, None] >> np.arange(15, -1, -3)) % 8
    blocks[is_header, 154] = 0
    return blocks.tobytes()
