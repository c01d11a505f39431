"""Run an export: check the dataset, cut it into pieces and write the files that are missing."""

import copy
import hashlib
import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np

from playshard.errors import PlayshardError, UsageError
from playshard.executors import Workers, open_executor, run_jobs
from playshard.files import atomic_file, make_folder, remove_partials, write_atomically
from playshard.folders import EXPORT_RECEIPT, EXPORT_WORK, USE_ANOTHER, Holds, require_ours
from playshard.progress import progress
from playshard.results import Result
from playshard.schemas.manifest import Manifest
from playshard.schemas.state import IS_LAST
from playshard.shards.dataset import Dataset
from playshard.shards.export.built_in import EXPORTERS
from playshard.shards.export.columns import ChannelFinder
from playshard.shards.export.interface import Exporter, ExportOptions
from playshard.shards.lease import sole_writer
from playshard.shards.loader.clip_cache import ClipCache, SampleParts
from playshard.shards.loader.index import ClipIndex, select
from playshard.shards.loader.matching import conditions
from playshard.shards.recipes import load_recipe
from playshard.usercode import FIX_IT, blaming, describe, digest_of, load_object

logger = logging.getLogger(__name__)

# The command line's name for each field of `ExportOptions` that an exporter may refuse.
FLAGS = {
    "channels": "--channel",
    "buttons": "--buttons",
    "action": "--action",
    "mouse_scale": "--mouse-scale",
    "mouse_bins": "--mouse-bins",
}


@dataclass(frozen=True, kw_only=True)
class ExportResult(Result):
    """The files that an export wrote, and how many frames they hold."""

    frames: int
    too_short: int  # frames of unbroken play that is shorter than the format allows


@dataclass(frozen=True)
class _ExportJob:
    """One file to write, and the places of its frames in the index."""

    exporter: Exporter
    index: ClipIndex
    places: range
    number: int
    path: Path
    work: Path


def export(
    dataset: Path, output: Path, to: object, options: ExportOptions, workers: Workers = None
) -> ExportResult:
    """Write a dataset's clips into `output` in another trainer's format.

    `to` is a shipped exporter's name, or the user's own exporter as `load_object` takes it.
    """
    name, exporter = _chosen(to)
    (index,) = select([Dataset.open(dataset)], conditions(None, split=options.split))
    manifest = index.dataset.manifest
    if exporter.preset and not manifest.channels:
        cause = f"it has no actions, and {exporter.preset} trains on them"
        remedy = "Import the videos with their logs, or run playshard extract, and build again."
        raise UsageError(dataset, cause, remedy)
    if exporter.preset:
        _check_shape(dataset, manifest, exporter.preset)
    for option, flag in FLAGS.items():
        if getattr(options, option) and option not in exporter.options:
            raise UsageError(flag, f"{type(exporter).__name__} does not take it", "Leave it out.")
    with blaming(type(exporter).__name__):
        exporter.prepare(ChannelFinder.of(manifest.shape, options.channels), options)
    stretches = list(_stretches(index, exporter))
    pieces = [piece for stretch in stretches for piece in _cut(stretch, exporter)]
    if not pieces:
        cause = f"the format needs {exporter.shortest} frames of unbroken play, and none is so long"
        raise PlayshardError(dataset, cause, "Build it from longer recordings.")
    checksum = hashlib.sha256(manifest.to_json()).hexdigest()
    receipt = json.dumps({"dataset": checksum, "to": name, **asdict(options)}, indent=2).encode()
    paths = [output / exporter.file_name.format(number) for number in range(len(pieces))]
    failed = {}
    with export_folder(output, receipt) as work:
        missing = [number for number, path in enumerate(paths) if not path.exists()]
        jobs = (
            _ExportJob(exporter, index.around(pieces[n]), pieces[n], n, paths[n], work)
            for n in missing
        )
        with (
            open_executor(workers, len(missing)) as executor,
            progress("Exporting", sum(len(pieces[number]) for number in missing)) as advance,
        ):
            for job, failure in run_jobs(_write, jobs, executor):
                advance(len(job.places))
                if failure:
                    failed[job.number] = failure
    written = [number for number in range(len(pieces)) if number not in failed]
    return ExportResult(
        made=[paths[number] for number in written],
        failures=list(failed.values()),
        frames=sum(len(pieces[number]) for number in written),
        too_short=sum(map(len, stretches)) - sum(map(len, pieces)),
    )


def _chosen(to: object) -> tuple[str, Exporter]:
    """Return a name that differs whenever the files would, and the exporter that `to` means."""
    if isinstance(to, str) and ":" not in to:
        if to not in EXPORTERS:
            remedy = f"Use {', '.join(EXPORTERS)} or module:name."
            raise UsageError(f"--to {to}", "there is no such exporter", remedy)
        return to, EXPORTERS[to]()
    exporter = load_object(to, Exporter)
    name, pattern = type(exporter).__name__, getattr(exporter, "file_name", None)
    if not re.fullmatch(r"[^{}/\\]*\{(:\d*d)?\}[^{}/\\]*", str(pattern)):
        remedy = 'Give it a name with a place for a number, as in file_name = "piece_{}.npz".'
        raise UsageError(name, f"its file_name is {pattern!r}", remedy)
    return f"{name} {digest_of(exporter)}", copy.copy(exporter)


def _check_shape(subject: object, manifest: Manifest, trainer: str) -> None:
    """Raise unless the dataset has the size, views and players of the trainer's preset."""
    preset = load_recipe(trainer, None)
    remedy = f"Build it with --preset {trainer}."
    if (manifest.size, manifest.views, manifest.players) != (preset.size, *[preset.views] * 2):
        cause = (
            f"it has {manifest.players} player(s) and {manifest.views} view(s) of {manifest.size},"
            f" and {trainer} needs {preset.views} of each, at {preset.size}"
        )
        raise UsageError(subject, cause, remedy)
    if manifest.fps != preset.fps:
        logger.warning(
            f"{subject} has {manifest.shown_fps} frames a second; {trainer} had {preset.fps:g}."
        )


def _stretches(index: ClipIndex, exporter: Exporter) -> Iterator[range]:
    """Yield the places of each stretch of unbroken play, as far as the exporter takes it.

    An episode's final observation is known by its confidence of 0.
    """
    manifest, labels = index.dataset.manifest, ClipCache(index, SampleParts(frames=False))
    # A recipe that chooses its state values may have left out the flag.
    may_have_episodes = IS_LAST in manifest.state or bool(manifest.recipe.state)
    for start, stop in pairwise(index.starts[index.runs].tolist()):
        is_final = False
        if may_have_episodes and not exporter.takes_final:
            try:
                is_final = not labels.read(np.array([stop - 1]))["confidence"].any()
            except PlayshardError:  # A damaged clip fails only the file that holds it.
                is_final = IS_LAST in manifest.state
        yield range(start, stop - is_final)


def _cut(stretch: range, exporter: Exporter) -> Iterator[range]:
    """Cut a stretch of unbroken play into equal pieces that the exporter's files can hold."""
    if (length := len(stretch)) >= exporter.shortest:
        count = ceil(length / (exporter.longest or length))
        cuts = (stretch.start + length * part // count for part in range(count + 1))
        yield from (range(*pair) for pair in pairwise(cuts))


def _write(job: _ExportJob) -> None:
    """Decode one piece and let the exporter write it, under its name only once it is whole."""
    cache, places = ClipCache(job.index, SampleParts()), job.places
    cuts = np.clip(job.index.starts, places.start, places.stop).tolist()
    pages = (cache.read(np.arange(start, stop)) for start, stop in pairwise(cuts))
    with atomic_file(job.path, job.work) as file:
        try:
            job.exporter.write(file, job.number, pages)
        except (PlayshardError, OSError):
            raise
        except Exception as error:
            cause = f"the exporter raised {describe(error)}"
            raise PlayshardError(job.path, cause, FIX_IT) from None


@contextmanager
def export_folder(path: Path, receipt: bytes) -> Iterator[Path]:
    """Lock a folder for one export, and yield a place in it for unfinished files.

    `receipt` is all that decides the export's bytes. Files get their names only when whole, so
    under an equal receipt one that exists is done.
    """
    require_ours(path, Holds.EXPORT)
    work = path / EXPORT_WORK
    make_folder(work)
    with sole_writer(work / "lock", path):
        _check_same(path, receipt)
        remove_partials(work)
        if not (path / EXPORT_RECEIPT).exists():
            write_atomically(path / EXPORT_RECEIPT, receipt, work)
        yield work


def _check_same(path: Path, receipt: bytes) -> None:
    """Raise if the folder holds an export with another receipt."""
    if (path / EXPORT_RECEIPT).exists() and (path / EXPORT_RECEIPT).read_bytes() != receipt:
        cause = "it holds an export of other data or with other options"
        raise UsageError(path, cause, f"Delete it first. Or: {USE_ANOTHER}")
