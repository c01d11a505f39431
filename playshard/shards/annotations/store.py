"""Keep annotations' results with their clips when a dataset changes.

A result is stored with its clip's key and checksum. Every commit gathers the results that have a
clip, from the dataset and from the temporary files (pieces) in its work folder, and packs them into
one tar file (a sidecar) for each shard.
"""

import hashlib
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.files import atomic_file, make_folder, names_in, sizes_in
from playshard.progress import progress
from playshard.schemas.annotations import ANNOTATION_SCHEMA, FOLDER, Annotation, Sidecar, table_name
from playshard.schemas.manifest import TableRow
from playshard.shards.builder.contents import among
from playshard.shards.builder.workspace import Workspace
from playshard.shards.dataset import DamagedFileError, Dataset, clip_bytes
from playshard.shards.members import END_OF_TAR

logger = logging.getLogger(__name__)

PIECE = "annotation-"
# Each --replace adds this to the digest in its pieces, so that they never mix with earlier results.
REPLACING = "+"


@dataclass(frozen=True)
class AnnotationResults:
    """One annotation, and where each clip's result of it lies."""

    annotation: Annotation
    rows: pa.Table  # of `ANNOTATION_SCHEMA`, for the clips that have a result


@dataclass(frozen=True)
class Packed:
    """All that a commit stores of annotations: their descriptions, sidecars and tables."""

    annotations: dict[str, Annotation]
    sidecars: tuple[Sidecar, ...]
    tables: dict[str, pa.Table]  # by file name


@dataclass(frozen=True)
class _SidecarJob:
    """One sidecar to write, and where its results lie now."""

    subject: Path  # the sidecar
    name: str
    space: Workspace
    rows: pa.Table


def stored_results(old: Dataset | None) -> dict[str, AnnotationResults]:
    """Return the results that a dataset holds, by the name of their annotation.

    Those in lost or damaged files are left out, so that such a loss holds up no command.
    """
    found = {}
    for name, annotation in old.manifest.annotations.items() if old else ():
        assert old
        try:
            rows = old.table(table_name(name))
        except DamagedFileError as error:
            logger.warning(f"{error.subject}: {error.cause}, so {name} has to be annotated again.")
            continue
        whole = [sidecar.name for sidecar in _whole_sidecars(old, name)]
        found[name] = AnnotationResults(annotation, rows.filter(among("shard", whole)))
    return found


def _whole_sidecars(old: Dataset, name: str) -> list[Sidecar]:
    """Return those of an annotation's sidecars that exist and have the right size."""
    folder = old.path / FOLDER / name
    sizes = sizes_in(folder) if folder.exists() else {}
    own = (sidecar for sidecar in old.manifest.sidecars if sidecar.annotation == name)
    return [sidecar for sidecar in own if sizes.get(Path(sidecar.name).name) == sidecar.size]


def receipts(space: Workspace) -> Iterator[tuple[Path, str, list[TableRow]]]:
    """Yield for each finished piece the path of its receipt, its annotation's name and its rows."""
    for file in sorted(names_in(space.work)):
        if file.startswith(PIECE) and file.endswith(".json"):
            yield (
                space.work / file,
                file.split("-")[1],
                json.loads((space.work / file).read_bytes()),
            )


def with_pieces(
    stored: Mapping[str, AnnotationResults], space: Workspace, outdated: Collection[Path] = ()
) -> dict[str, AnnotationResults]:
    """Return the stored results together with those in the work folder's pieces.

    Pieces are left out if their receipt is `outdated`, or their function or format is not that of
    the stored results.
    """
    pieces: dict[str, dict[str, list[TableRow]]] = defaultdict(lambda: defaultdict(list))
    for receipt, name, rows in receipts(space):
        for row in () if receipt in outdated else rows:
            pieces[name][row.pop("annotation")].append(row)
    found = dict(stored)
    for name, versions in pieces.items():
        counts = Counter({version: len(rows) for version, rows in sorted(versions.items())})
        usual = Annotation.model_validate_json(counts.most_common(1)[0][0])
        before = found.get(name) or AnnotationResults(usual, ANNOTATION_SCHEMA.empty_table())
        rows = versions[before.annotation.replace(clips=0).model_dump_json()]
        table = pa.concat_tables([before.rows, pa.Table.from_pylist(rows, ANNOTATION_SCHEMA)])
        found[name] = AnnotationResults(before.annotation, table)
    return found


def places_in(results: AnnotationResults | None, index: pa.Table) -> pa.ChunkedArray:
    """Return for each clip of the index the number of its result's row, or null if it has none."""
    rows = results.rows if results else ANNOTATION_SCHEMA.empty_table()

    def identity(table: pa.Table, checksum: str) -> pa.ChunkedArray:
        return pc.binary_join_element_wise(table["key"], table[checksum].cast(pa.string()), " ")

    return pc.index_in(identity(index, "crc32"), identity(rows, "clip_crc32").combine_chunks())


def pack_results(
    space: Workspace,
    old: Dataset | None,
    results: Mapping[str, AnnotationResults],
    index: pa.Table,
    workers: Workers,
) -> Packed:
    """Pack the results of the index's clips into sidecars, writing only those that `old` lacks."""
    annotations, tables, wanted, kept = {}, {}, dict[str, pa.Table](), dict[str, Sidecar]()
    for name, found in sorted(results.items()):
        rows = found.rows.take(places_in(found, index))
        if count := len(rows) - rows["shard"].null_count:
            function = found.annotation.function.rstrip(REPLACING)
            annotations[name] = found.annotation.replace(function=function, clips=count)
            tables[table_name(name)], sidecars = _laid_out(name, rows, index)
            wanted |= sidecars
            kept |= {s.name: s for s in _whole_sidecars(old, name)} if old else {}
    lacking = [name for name in wanted if name not in kept]
    if lacking:
        space.claim(lacking)
    jobs = [_SidecarJob(space.path / n, n, Workspace(space.path), wanted[n]) for n in lacking]
    with progress("Writing annotations", len(jobs), "shards") as advance:
        for _, sidecar in run_jobs(_write, jobs, workers):
            if isinstance(sidecar, PlayshardError):
                raise sidecar
            kept[sidecar.name] = sidecar
            advance(1)
    return Packed(annotations, tuple(kept[name] for name in sorted(wanted)), tables)


def _laid_out(name: str, rows: pa.Table, index: pa.Table) -> tuple[pa.Table, dict[str, pa.Table]]:
    """Assign an annotation's results to sidecars, in the order of their clips in the shards.

    Return its new table, and for each sidecar the rows that say where its results lie now.
    """
    has = rows["shard"].is_valid().to_numpy()
    shards = index["shard"].combine_chunks().dictionary_encode()
    codes = shards.indices.to_numpy()
    order = np.lexsort((index["offset"].to_numpy(), codes))
    order = order[has[order]]
    number, offset = np.zeros((2, len(index)), np.int64)
    rows, sidecars = rows.combine_chunks(), dict[str, pa.Table]()
    for group in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        part = rows.take(group)
        sizes = part["size"].to_numpy()
        number[group], offset[group] = len(sidecars), np.cumsum(sizes) - sizes
        # Named by its content, so that it never takes the place of a file that is in use.
        tag = hashlib.sha256(repr(part.select(["key", "crc32"]).to_pydict()).encode()).hexdigest()
        stem = shards[group[0]].as_py().removesuffix(".tar")
        sidecars[f"{FOLDER}/{name}/{stem}-{tag[:16]}.tar"] = part
    columns = {column: rows[column] for column in ANNOTATION_SCHEMA.names} | {
        "key": index["key"],
        "shard": pa.array(sidecars, pa.string()).take(pa.array(number, mask=~has)),
        "offset": pa.array(offset, mask=~has),
    }
    return pa.table(columns, ANNOTATION_SCHEMA), sidecars


def _write(job: _SidecarJob) -> Sidecar:
    """Copy results into one sidecar, and return its entry for the manifest."""
    digest = hashlib.sha256()
    make_folder(job.subject.parent)
    with atomic_file(job.subject, job.space.work) as file:
        for row in [*job.rows.to_pylist(), None]:
            data = clip_bytes(job.space.path / row["shard"], row) if row else END_OF_TAR
            file.write(data)
            digest.update(data)
        return Sidecar(name=job.name, size=file.tell(), sha256=digest.hexdigest())
