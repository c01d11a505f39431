"""Check that annotations are whole, and belong to the clips that the dataset has now."""

import tarfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from playshard.errors import PlayshardError
from playshard.executors import Workers, run_jobs
from playshard.files import sha256_of
from playshard.progress import progress
from playshard.schemas.annotations import FOLDER, Sidecar, table_name
from playshard.schemas.manifest import TableRow
from playshard.shards.annotations import results
from playshard.shards.dataset import Dataset, remedy_for

AGAIN = "Run playshard annotate again."
UNLISTED = (
    "If a command is writing to the dataset, wait for it; if one was interrupted, run it again. "
    "Else move the file elsewhere."
)


@dataclass(frozen=True)
class _SidecarCheck:
    """One tar file of an annotation's results to check, with its rows."""

    subject: Path
    dataset: Dataset
    sidecar: Sidecar
    rows: list[TableRow]  # each with its clip's `frames`


def annotation_faults(
    dataset: Dataset, tables: dict[str, pa.Table], clips: list[TableRow], workers: Workers
) -> Iterator[PlayshardError]:
    """Yield the faults of a dataset's annotations.

    `tables` has each undamaged table by its annotation's name, and `clips` has the rows of the
    index.
    """
    manifest, path = dataset.manifest, dataset.path
    listed = {sidecar.name: sidecar for sidecar in manifest.sidecars}
    for file in sorted(path.glob(f"{FOLDER}/*/*.tar")):
        if "/".join(file.parts[-3:]) not in listed:
            yield PlayshardError(file, "the manifest does not list this file", UNLISTED)
    by_sidecar = defaultdict(list)
    for name, table in tables.items():
        rows = table.to_pylist()
        pairs = [(row, clip) for row, clip in zip(rows, clips, strict=False) if row["shard"]]
        if (len(rows), len(pairs)) != (len(clips), manifest.annotations[name].clips) or any(
            (row["key"], row["clip_crc32"]) != (clip["key"], clip["crc32"])
            or row["shard"] not in listed
            for row, clip in pairs
        ):
            yield PlayshardError(path / table_name(name), "it is of other clips", AGAIN)
            continue
        for row, clip in pairs:
            by_sidecar[row["shard"]].append(row | {"frames": clip["frames"]})
    light = dataset.light()
    checks = [
        _SidecarCheck(path / name, light, listed[name], rows) for name, rows in by_sidecar.items()
    ]
    with progress("Verifying annotations", len(checks), "shards") as advance:
        for _, fault in run_jobs(_check, checks, workers):
            yield from [fault] if fault else []
            advance(1)


def _check(check: _SidecarCheck) -> None:
    """Raise the first fault of one sidecar, if it has any."""
    try:
        fault = next(_faults(check), None)
    except (tarfile.TarError, ValueError, EOFError, KeyError) as error:
        fault = f"a member cannot be read ({error})"
    if fault:
        raise PlayshardError(check.subject, fault, remedy_for(check.subject))


def _faults(check: _SidecarCheck) -> Iterator[str]:
    """Yield messages on a sidecar's faults. Take only the first: later checks assume it passed."""
    name = check.sidecar.annotation
    annotation = check.dataset.annotation(name)
    form = annotation.form
    if not check.subject.exists():
        yield "the file is missing"
    if sha256_of(check.subject) != check.sidecar.sha256:
        yield "its checksum is not the manifest's"
    for row in check.rows:
        result = results.decode(form, check.dataset.clip(row)[form.member(name)])
        if form.kind == "array" and not (
            (result.dtype.name, result.shape) == (form.dtype, (row["rows"], *form.shape))
            and results.fits(len(result), row["frames"], annotation.every)
        ):
            yield f"clip {row['key']} has {result.dtype} {result.shape} for {row['frames']} frames"
