"""An export from end to end: check the dataset, cut it into pieces and write the missing files."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from playshard.errors import PlayshardError, UsageError
from playshard.executors.local import core_count, run_jobs
from playshard.files import atomic_file
from playshard.progress import progress, say
from playshard.schemas.manifest import Manifest
from playshard.schemas.recipe import Recipe
from playshard.shards.dataset import Dataset
from playshard.shards.export.columns import ChannelFinder
from playshard.shards.export.folder import export_folder
from playshard.shards.export.gamengen import GameNGen
from playshard.shards.export.interface import Format
from playshard.shards.export.multiverse import Multiverse
from playshard.shards.export.wham import Wham
from playshard.shards.loader.clip_cache import ClipCache
from playshard.shards.loader.index import ClipIndex

Trainer = Literal["multiverse", "wham", "gamengen"]

# Starting a process costs about as much as exporting this many frames.
FRAMES_PER_WORKER = 2000


@dataclass(frozen=True)
class Options:
    to: Trainer
    channels: tuple[str, ...] = ()  # each NEEDED=GIVEN
    buttons: tuple[str, ...] = ()
    action: Literal["led-to", "after"] | None = None
    split: str | None = None


@dataclass(frozen=True)
class Exported:
    files: int
    frames: int
    too_short: int  # frames of unbroken play that is shorter than the format allows
    failures: list[PlayshardError]


@dataclass(frozen=True)
class _Piece:
    format: Format
    index: ClipIndex
    places: range
    number: int
    path: Path
    work: Path


def export(
    dataset: str | PathLike[str], output: Path, options: Options, workers: int | None = None
) -> Exported:
    index = ClipIndex.select(Dataset.open(dataset), split=options.split)
    manifest = index.dataset.manifest
    _check_shape(dataset, manifest, options.to)
    form = _format(ChannelFinder.of(manifest.shape, options.channels), options)
    pieces = list(_cut(index, form))
    if not pieces:
        cause = f"{options.to} needs {form.SHORTEST} frames of unbroken play, and none is so long"
        raise PlayshardError(dataset, cause, "Build it from longer recordings.")

    made_from = {"dataset": hashlib.sha256(manifest.to_json()).hexdigest(), **asdict(options)}
    failures, frames = [], sum(map(len, pieces))
    with export_folder(output, json.dumps(made_from, indent=2).encode()) as work:
        paths = [output / form.FILE.format(number) for number in range(len(pieces))]
        missing = [number for number, path in enumerate(paths) if not path.exists()]
        jobs = (
            _Piece(form, index.around(pieces[n]), pieces[n], n, paths[n], work) for n in missing
        )
        left = sum(len(pieces[number]) for number in missing)
        workers = max(1, min(workers or min(core_count(), left // FRAMES_PER_WORKER), len(missing)))
        with progress("Exporting", left) as advance:
            for piece, failure in run_jobs(_write, jobs, workers):
                advance(len(piece.places))
                failures += [(failure, len(piece.places))] if failure else []
    return Exported(
        files=len(pieces) - len(failures),
        frames=frames - sum(lost for _, lost in failures),
        too_short=int(index.starts[-1]) - frames,
        failures=[failure for failure, _ in failures],
    )


def _check_shape(subject: object, manifest: Manifest, trainer: Trainer) -> None:
    preset = Recipe.chosen(trainer, None)
    remedy = f"Build it with --preset {trainer}."
    if (manifest.size, manifest.views, manifest.players) != (preset.size, *[preset.views] * 2):
        cause = (
            f"it has {manifest.players} player(s) and {manifest.views} view(s) of {manifest.size},"
            f" and {trainer} needs {preset.views} of each, at {preset.size}"
        )
        raise UsageError(subject, cause, remedy)
    if manifest.fps != preset.fps:
        say(f"Note: {subject} has {manifest.fps:g} frames a second; {trainer} had {preset.fps:g}.")


def _format(finder: ChannelFinder, options: Options) -> Format:
    if options.to == "gamengen":
        return GameNGen.of(finder, options.buttons, led_to=options.action != "after")
    if options.action:
        raise UsageError("--action", "only gamengen has two conventions", "Leave it out.")
    if options.to == "wham":
        return Wham.of(finder, options.buttons)
    if options.buttons:
        raise UsageError("--buttons", "multiverse has none", "Map its controls with --channel.")
    return Multiverse.of(finder)


def _cut(index: ClipIndex, form: Format) -> Iterator[range]:
    """Each stretch of unbroken play in equal pieces, so that no stub is left at its end."""
    for start, stop in pairwise(index.starts[index.runs].tolist()):
        if (length := stop - start) >= form.SHORTEST:
            count = ceil(length / (form.LONGEST or length))
            cuts = (start + length * part // count for part in range(count + 1))
            yield from (range(*pair) for pair in pairwise(cuts))


def _write(piece: _Piece) -> None:
    cache, places = ClipCache(piece.index), piece.places
    cuts = np.clip(piece.index.starts, places.start, places.stop).tolist()
    pages = (cache.read(np.arange(start, stop)) for start, stop in pairwise(cuts))
    with atomic_file(piece.path, piece.work) as file:
        piece.format.write(file, piece.number, pages)
