"""Run a user's function over the clips that have no result of it yet, and commit the results.

Each job writes its results into a temporary file (a piece) and lists them in a JSON file (its
receipt), so that a run which is killed can go on.
"""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from playshard.errors import PlayshardError, UsageError
from playshard.executors import Workers, open_executor, run_jobs
from playshard.folders import INDEX
from playshard.locations import is_remote
from playshard.progress import counted, progress
from playshard.results import Result
from playshard.schemas.annotations import NAME, Annotation, table_name
from playshard.schemas.manifest import Manifest, TableRow, with_scores
from playshard.shards import members
from playshard.shards.annotations import results
from playshard.shards.annotations.carry import labels_of, write_piece
from playshard.shards.annotations.function import UserFunction
from playshard.shards.annotations.store import (
    REPLACING,
    AnnotationResults,
    pack_results,
    places_in,
    receipts,
    stored_results,
    with_pieces,
)
from playshard.shards.builder.commit import store
from playshard.shards.builder.workspace import Workspace, workspace
from playshard.shards.cameras import Cameras
from playshard.shards.dataset import Dataset, clip_bytes
from playshard.shards.loader.clip_cache import ClipCache, SampleParts
from playshard.shards.loader.index import LOCATION_COLUMNS, ClipIndex
from playshard.usercode import FIX_IT, blaming

logger = logging.getLogger(__name__)

# No annotation may have these names, which are keys of a sample or members of a clip.
TAKEN = r"actions|confidence|state|boxes|masks|json|index|dataset|pages?|p\d+"
# A kill costs each worker one job of UNIT_CLIPS. Small datasets get smaller jobs, so as to have
# FEWEST_UNITS.
UNIT_CLIPS, FEWEST_UNITS = 32, 64
# After this many failures in a row it is the function that is wrong, and not the clips.
GIVE_UP_AFTER = 20


@dataclass(frozen=True, kw_only=True)
class AnnotateResult(Result):
    """How many clips got a result, and how many still have none."""

    annotated: int  # clips that got a result now
    lacking: int  # clips that still have none


@dataclass(frozen=True)
class _AnnotateJob:
    """A few clips for one worker to annotate."""

    dataset: Dataset
    clips: list[TableRow]
    function: UserFunction
    name: str
    every: int

    @property
    def subject(self) -> str:
        return f"{self.dataset.path}: clip {self.clips[0]['key']}"


def annotate(
    path: Path, given: object, name: str, every: int, anew: bool, keep: bool, workers: Workers
) -> AnnotateResult:
    """Store the results of the function `given` under `name`, for each clip that lacks one.

    With `anew`, every clip is done again. With `keep`, earlier results stay even though the
    function has changed.
    """
    if anew and keep:
        raise UsageError("--keep", "--replace is given too", "Give one of them.")
    path = path if is_remote(path) else path.absolute()  # Ray's workers start elsewhere.
    Dataset.open(path)  # A folder that is no dataset is refused before anything is made in it.
    function = UserFunction.of(given)
    with workspace(path) as space:
        dataset = Dataset.open(path)
        index, stored = with_scores(dataset.table(INDEX), ()), stored_results(dataset)
        _check_name(name, index, dataset.manifest.camera)
        if keep:
            _adopt(space, stored, name, function.digest, every)
        else:
            function = replace(function, digest=_version(space, name, function.digest, anew))
        earlier = with_pieces(stored, space)
        if name in stored and not _is_made_with(stored[name].annotation, function.digest, every):
            if not function.digest.endswith(REPLACING):
                logger.warning(
                    f"{path}: the function of {name} has changed, so every clip is done again. "
                    f"With --keep, the {counted(len(stored[name].rows), 'result')} would stay."
                )
            del stored[name]
        outdated = {
            receipt
            for receipt, of, rows in receipts(space)
            if of == name and not _is_made_with(_annotation_of(rows[0]), function.digest, every)
        }
        done = with_pieces(stored, space, outdated).get(name)
        due = index.filter(places_in(done, index).is_null())
        unit = _AnnotateJob(dataset.light(), [], function, name, every)
        try:
            with open_executor(workers, len(due)) as pool:
                failures = _work(unit, due, pool)
        finally:
            function.release()
        found = with_pieces(stored, space, outdated)
        lacking = places_in(found.get(name), index).null_count
        failures += _wrong_form_failures(space, name, found.get(name), due)
        # A function that gives nothing at all leaves the earlier function's results alone.
        _commit(space, dataset, index, earlier | found)
    made = [path] if lacking < len(index) else []
    return AnnotateResult(
        made=made, failures=failures, annotated=len(due) - lacking, lacking=lacking
    )


def remove(path: Path, name: str) -> AnnotateResult:
    """Delete the annotation of this name from a dataset."""
    Dataset.open(path)
    with workspace(path) as space:
        dataset = Dataset.open(path)
        dataset.annotation(name)
        found = with_pieces(stored_results(dataset), space)
        found.pop(name, None)
        manifest = _commit(space, dataset, with_scores(dataset.table(INDEX), ()), found)
    return AnnotateResult(made=[path], annotated=0, lacking=manifest.totals.clips)


def _check_name(name: str, index: pa.Table, has_cameras: bool) -> None:
    """Raise if the name is malformed, or is taken by a field of a sample or of the index."""
    if not re.fullmatch(NAME, name):
        remedy = "Use up to 32 small letters, digits and _, with a letter first."
        raise UsageError(f"--name {name:.60}", "not a possible name", remedy)
    fields = [*index.column_names, *(Cameras._fields if has_cameras else ())]
    if re.fullmatch(TAKEN, name) or name in fields:
        raise UsageError(f"--name {name}", "a sample or the index has that", "Choose another.")


def _begun(space: Workspace, name: str) -> Iterator[str]:
    """Yield the function's digest for each uncommitted piece of this annotation."""
    return (_annotation_of(rows[0]).function for _, of, rows in receipts(space) if of == name)


def _version(space: Workspace, name: str, digest: str, anew: bool) -> str:
    """Return the digest that marks this run's pieces.

    It is that of the last unfinished run of the function, or with `anew` a new one.
    """
    own = (one for one in _begun(space, name) if one.rstrip(REPLACING) == digest)
    last = max(own, default=digest)
    return last + REPLACING if anew else last


def _is_made_with(annotation: Annotation, digest: str, every: int) -> bool:
    """Return whether an annotation was made with this function and this `every`."""
    return (annotation.function, annotation.every) == (digest, every)


def _annotation_of(row: TableRow) -> Annotation:
    """Return the annotation that a row of a receipt belongs to."""
    return Annotation.model_validate_json(row["annotation"])


def _adopt(
    space: Workspace, stored: dict[str, AnnotationResults], name: str, digest: str, every: int
) -> None:
    """Change `stored` so that the existing results count as those of the function `digest`."""
    if any(one.endswith(REPLACING) for one in _begun(space, name)):
        cause = f"a --replace of {name} is unfinished, so there are two sets of results"
        raise UsageError("--keep", cause, "Leave it out.")
    if not (found := with_pieces(stored, space).get(name)):
        return
    if found.annotation.every != every:
        cause = f"the results to keep were made with --every {found.annotation.every}"
        raise UsageError("--keep", cause, "Give the same.")
    stored[name] = replace(found, annotation=found.annotation.replace(function=digest))


def _work(model: _AnnotateJob, due: pa.Table, workers: Workers) -> list[PlayshardError]:
    """Annotate the clips in `due` in jobs that are copies of `model`, and return the failures."""
    size = min(max(len(due) // FEWEST_UNITS, 1), UNIT_CLIPS)
    due = due.select([*LOCATION_COLUMNS, "frames"])
    failures: list[PlayshardError] = []
    in_a_row = 0

    def units() -> Iterator[_AnnotateJob]:
        for start in range(0, len(due), size):
            if in_a_row >= GIVE_UP_AFTER:
                logger.warning(f"Stopped, after {counted(in_a_row, 'failure')} in a row.")
                return
            yield replace(model, clips=due.slice(start, size).to_pylist())

    with progress("Annotating", len(due), "clips") as advance:
        for unit, failed in run_jobs(_run_unit, units(), workers):
            if isinstance(failed, UsageError):
                raise failed
            crashed = isinstance(failed, PlayshardError)
            faults = [failed] if isinstance(failed, PlayshardError) else failed
            failures += faults
            in_a_row = in_a_row + len(faults) if crashed or len(faults) == len(unit.clips) else 0
            advance(len(unit.clips))
    return failures


def _run_unit(unit: _AnnotateJob) -> list[PlayshardError]:
    """Annotate a job's clips, write its piece and then its receipt, and return the failures."""
    function, failures = unit.function.made(), []

    def made() -> Iterator[tuple[TableRow, bytes]]:
        for clip in unit.clips:
            try:
                yield _result(unit, clip, function)
            except PlayshardError as error:
                failures.append(error)

    write_piece(unit.dataset.path, unit.name, made())
    return failures


def _result(
    unit: _AnnotateJob, clip: TableRow, function: Callable[..., Any]
) -> tuple[TableRow, bytes]:
    """Run the function on one clip, and return the result's row and its tar members."""
    dataset, subject = unit.dataset, f"{unit.dataset.path}: clip {clip['key']}"
    data = clip_bytes(dataset.path / clip["shard"], clip)
    sample = ClipCache(ClipIndex.of_one(dataset, clip), SampleParts(), lambda _: data).whole(0)
    with blaming(f"{subject}: the function"):
        result = function(sample)
        form, body, measure = results.encode(result, clip["frames"], unit.every, subject)
    # With the clip's labels, so that training on results needs nothing of the video's shard.
    labels = labels_of(members.of_clip(data))
    row = {
        "annotation": Annotation(
            function=unit.function.digest, every=unit.every, form=form
        ).model_dump_json(),
        "key": clip["key"],
        "clip_crc32": clip["crc32"],
        "rows" if form.kind == "array" else "value": measure,
    }
    return row, members.pack(clip["key"], {form.member(unit.name): body, **labels})


def _wrong_form_failures(
    space: Workspace, name: str, found: AnnotationResults | None, due: pa.Table
) -> list[PlayshardError]:
    """Return a failure for each clip whose result has another type or shape than the others'."""
    if not found:
        return []
    lacking = set(due.filter(places_in(found, due).is_null())["key"].to_pylist())
    forms = {
        row["key"]: _annotation_of(row).form
        for _, of, rows in (receipts(space) if lacking else ())
        for row in rows
        if of == name
        and row["key"] in lacking
        and _is_made_with(_annotation_of(row), found.annotation.function, found.annotation.every)
    }
    return [
        PlayshardError(
            f"{space.path}: clip {key}",
            f"the function returned {form}, and for other clips {found.annotation.form}",
            FIX_IT,
        )
        for key, form in sorted(forms.items())
        if form != found.annotation.form
    ]


def _commit(
    space: Workspace, dataset: Dataset, index: pa.Table, found: dict[str, AnnotationResults]
) -> Manifest:
    """Store `found` as all the annotations of the dataset, and return its new manifest."""
    manifest = dataset.manifest
    if not (found or manifest.annotations):
        return manifest
    tables = set(map(table_name, manifest.annotations))
    staying = {name: file for name, file in manifest.files.items() if name not in tables}
    manifest = manifest.replace(files=staying, format=Manifest.model_fields["format"].default)
    return store(space, dataset, manifest, index, {}, pack_results(space, dataset, found, index, 0))
