"""The functions that check, change, annotate, publish and export a finished dataset."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from playshard.api.arguments import (
    ExecutorName,
    Extensions,
    Location,
    Names,
    WorkerCount,
    chosen_workers,
    command,
    listed,
    names,
    one_path,
)
from playshard.errors import UsageError
from playshard.folders import Holds, holds
from playshard.schemas.recipe import MAX_CLIP_FRAMES
from playshard.shards import publish as publishing
from playshard.shards import verify as verifying
from playshard.shards import withdraw
from playshard.shards.annotations import run as annotating
from playshard.shards.annotations.run import AnnotateResult
from playshard.shards.export import run as exporting
from playshard.shards.export.interface import ExportOptions
from playshard.shards.export.run import ExportResult
from playshard.shards.loader.index import TRAIN
from playshard.shards.publish import PublishResult
from playshard.shards.verify_privacy import VerifyResult, verify_privacy
from playshard.shards.withdraw import WithdrawResult


@command
def verify(
    dataset: Location,
    *,
    privacy: bool = False,
    players: str | Sequence[str] | None = None,
    workers: WorkerCount = None,
) -> VerifyResult:
    """Check checksums, members, frame counts and the index. Each fault is a failure.

    `privacy` also looks for names and faces. `players` are further names to look for.
    """
    path = one_path(dataset)
    faults = verifying.verify(path, workers)
    if (privacy or players) and not faults:
        return verify_privacy(path, listed(players), workers)
    return VerifyResult(failures=faults)


@command
def forget(player: str, dataset: Location, *, dry_run: bool = False) -> WithdrawResult:
    """Remove every clip with a player, by name or pseudonym. Later builds add none.

    With `dry_run` nothing changes, and the result says what would go.
    """
    return withdraw.forget(player, one_path(dataset), dry_run)


@command
def exclude(name: Location, dataset: Location, *, undo: bool = False) -> WithdrawResult:
    """Remove a clip, by its key, or a recording, by its pseudonym or folder, for good.

    After `undo`, the next build that is given the recording brings it back.
    """
    if isinstance(name, str) and Path(name).name == name and not holds(Path(name), Holds.RECORDING):
        return withdraw.exclude(name, one_path(dataset), undo)
    return withdraw.exclude(one_path(name), one_path(dataset), undo)


@command
def annotate(
    dataset: Location,
    function: Extensions = None,
    *,
    name: str,
    every: Annotated[int, Field(ge=1, le=MAX_CLIP_FRAMES)] = 1,
    replace: bool = False,
    keep: bool = False,
    remove: bool = False,
    workers: WorkerCount = None,
    executor: ExecutorName = "local",
    ray_address: str | None = None,
) -> AnnotateResult:
    """Store what `function` makes of each whole clip's sample: an array, a number or a text.

    An array has a row for each frame, or for `every` so many. A class is made once in each worker,
    and then called. A changed function does all clips again, unless `keep` says that the earlier
    results are still right; `replace` does them again in any case. `remove` deletes the results.
    """
    if remove == (function is not None):
        raise UsageError("annotate", "it takes a function or --remove", "Give one of them.")
    if remove:
        return annotating.remove(one_path(dataset), name)
    with chosen_workers(workers, executor, ray_address) as pool:
        return annotating.annotate(one_path(dataset), function, name, every, replace, keep, pool)


@command
def publish(
    dataset: Location,
    repo: str,
    *,
    license: str | None = None,
    public: bool = False,
    players: str | Sequence[str] | None = None,
    replace: bool = False,
    workers: WorkerCount = None,
) -> PublishResult:
    """Upload a dataset to `OWNER/NAME` on the Hugging Face Hub, if `verify(privacy=True)` passes.

    It is private unless `public`, which needs a `license`. `players` are further names to look for.
    `replace` lets it take the place of a dataset with recordings or exclusions that it lacks.
    """
    path, names = one_path(dataset), listed(players)
    return publishing.publish(path, repo, license, public, names, replace, workers)


@command
def export(
    dataset: Location,
    output: Location,
    *,
    to: Extensions,
    channels: Mapping[str, str | int] | Names = None,
    buttons: Names = None,
    action: Literal["led-to", "after"] | None = None,
    split: str | None = None,
    mouse_scale: float | None = None,
    mouse_bins: Sequence[float] = (),
    frames: Annotated[int, Field(ge=1, le=MAX_CLIP_FRAMES)] | None = None,
    caption: str | None = None,
    workers: WorkerCount = None,
) -> ExportResult:
    """Write a dataset as the files that another trainer reads.

    `to` is `lerobot`, `mira`, `clips`, `multiverse`, `wham`, `gamengen` or an exporter of your own.
    `channels` maps each channel that the format needs and the dataset lacks to another, or to 0.
    `split` is `train` unless given, and `all` is every clip.
    A mouse goes in through `mouse_scale`, the counts in a step that stand for a stick's full
    travel, or through `mouse_bins`, the counts at which the bins on either side of rest begin.
    `frames` is the length of each of `clips`, and `caption` the annotation that has the captions.
    """
    if isinstance(channels, Mapping):
        channels = [f"{needed}={given}" for needed, given in channels.items()]
    options = ExportOptions(
        names(channels),
        names(buttons),
        action,
        split or TRAIN,
        mouse_scale,
        tuple(mouse_bins),
        frames,
        caption,
    )
    return exporting.export(one_path(dataset), one_path(output), to, options, workers)
