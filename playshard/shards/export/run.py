"""Run an export: check the dataset, cut it into parts and write the files that are missing."""

import copy
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from playshard.errors import PlayshardError, UsageError, is_expected
from playshard.executors import Workers, open_executor, run_jobs
from playshard.files import names_in
from playshard.progress import progress
from playshard.results import Result
from playshard.schemas.manifest import Manifest
from playshard.shards.dataset import Dataset
from playshard.shards.export.built_in import EXPORTERS
from playshard.shards.export.columns import ChannelFinder, no_actions
from playshard.shards.export.folder import (
    ExportFolder,
    export_folder,
    receipt_of,
    stale_export,
)
from playshard.shards.export.interface import Exporter, ExportOptions, FolderExporter
from playshard.shards.export.play import Part, Parts, Play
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
    "frames": "--frames",
    "caption": "--caption",
}
# Raised when a format's files change, so that an export begun before is not resumed with others.
VERSIONS = {"gamengen": 2}


@dataclass(frozen=True, kw_only=True)
class ExportResult(Result):
    """The files that hold an export's play, without the lists that describe it, and its counts."""

    frames: int
    too_short: int  # frames of unbroken play that are too few for a piece of the format


@dataclass(frozen=True)
class _ExportJob:
    """One part to write."""

    subject: Path  # its first file
    exporter: FolderExporter
    folder: ExportFolder
    part: Part


def export(
    dataset: Path, output: Path, to: object, options: ExportOptions, workers: Workers = None
) -> ExportResult:
    """Write a dataset's clips into `output` in another trainer's format.

    `to` is a shipped exporter's name, or the user's own exporter as `load_object` takes it.
    """
    name, exporter = _chosen(to)
    play = Play(Dataset.open(dataset), options.split)
    manifest = play.dataset.manifest
    _prepare(exporter, play, options)
    stretches = list(play.stretches(exporter.takes_final))
    with _running(dataset):
        pieces = [piece for stretch in stretches for piece in exporter.cut_stretch(stretch, play)]
    if not pieces:
        cause = f"the format needs {exporter.shortest} frames of unbroken play, and none is so long"
        remedy = "Build it from longer recordings."
        if options.frames:
            remedy = f"Lower --frames: the longest has {max(map(len, stretches), default=0):,}."
        raise PlayshardError(dataset, cause, remedy)
    parts = Parts(play, pieces, exporter.part_frames)
    with export_folder(output, receipt_of(manifest, _settings(name, options))) as folder:
        made, frames, failures = _write_parts(exporter, folder, parts, workers)
        if Dataset.open(dataset).manifest.withdrawals - manifest.withdrawals:
            raise stale_export(output)
        if not failures:
            with _running(output):
                exporter.finish_folder(folder, parts)
    too_short = sum(map(len, stretches)) - sum(map(len, pieces))
    return ExportResult(made=made, failures=failures, frames=frames, too_short=too_short)


def _chosen(to: object) -> tuple[str, FolderExporter]:
    """Return a name that differs whenever the files would, and the exporter that `to` means."""
    if isinstance(to, str) and ":" not in to:
        if to not in EXPORTERS:
            remedy = f"Use {', '.join(EXPORTERS)} or module:name."
            raise UsageError(f"--to {to}", "there is no such exporter", remedy)
        return f"{to} {VERSIONS[to]}" if to in VERSIONS else to, EXPORTERS[to]()
    exporter = load_object(to, FolderExporter, "Exporter")
    name, pattern = type(exporter).__name__, getattr(exporter, "file_name", None)
    is_numbered = re.fullmatch(r"[^{}/\\]*\{(:\d*d)?\}[^{}/\\]*", str(pattern))
    if isinstance(exporter, Exporter) and not is_numbered:
        remedy = 'Give it a name with a place for a number, as in file_name = "piece_{}.npz".'
        raise UsageError(name, f"its file_name is {pattern!r}", remedy)
    return f"{name} {digest_of(exporter)}", copy.copy(exporter)


def _settings(name: str, options: ExportOptions) -> dict[str, object]:
    """Return the exporter's name and its options, as earlier releases stored those they had."""
    unused = [option for option in ("frames", "caption") if not getattr(options, option)]
    return {"to": name} | {
        key: value for key, value in asdict(options).items() if key not in unused
    }


def _prepare(exporter: FolderExporter, play: Play, options: ExportOptions) -> None:
    """Let the exporter look at the dataset and the options. Raise if they do not suit it."""
    path, manifest = play.dataset.path, play.dataset.manifest
    if exporter.preset and not manifest.channels:
        raise no_actions(path, exporter.preset)
    if exporter.preset:
        _check_shape(path, manifest, exporter.preset)
    for option, flag in FLAGS.items():
        if getattr(options, option) and option not in exporter.options:
            raise UsageError(flag, f"{type(exporter).__name__} does not take it", "Leave it out.")
    with blaming(type(exporter).__name__):
        exporter.prepare(ChannelFinder.of(manifest.shape, options.channels), options)
    if "caption" in exporter.options:
        play.add_captions(options.caption)
    with _running(path):
        exporter.survey_play(play)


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


def _write_parts(
    exporter: FolderExporter, folder: ExportFolder, parts: Parts, workers: Workers
) -> tuple[list[Path], int, list[PlayshardError]]:
    """Write the parts that lack a file. Return the whole parts' files and frames, and failures."""
    files, frames, failed = list[list[Path]](), list[int](), dict[int, PlayshardError]()
    with _running(folder.path):
        for part in parts:
            files.append([folder.path / name for name in exporter.part_files(part)])
            frames.append(sum(piece.frames for piece in part.pieces))
    listed = cache(names_in)
    missing = {n for n, own in enumerate(files) if any(f.name not in listed(f.parent) for f in own)}
    jobs = (
        _ExportJob(files[p.number][0], exporter, folder, p) for p in parts if p.number in missing
    )
    with (
        open_executor(workers, len(missing)) as executor,
        progress("Exporting", sum(frames[number] for number in missing)) as advance,
    ):
        for job, failure in run_jobs(_write, jobs, executor):
            advance(frames[job.part.number])
            if failure:
                failed[job.part.number] = failure
    whole = [number for number in range(len(files)) if number not in failed]
    made = [file for number in whole for file in files[number]]
    return made, sum(frames[number] for number in whole), list(failed.values())


def _write(job: _ExportJob) -> None:
    with _running(job.subject):
        job.exporter.write_part(job.folder, job.part)


@contextmanager
def _running(subject: Path) -> Iterator[None]:
    """Turn a bug of an exporter, which may be the user's, into an error that names its line."""
    try:
        yield
    except Exception as error:
        if is_expected(error):
            raise
        raise PlayshardError(subject, f"the exporter raised {describe(error)}", FIX_IT) from None
