"""Planning a build from descriptions alone: the dataset's shape and the units of work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import TypeVar

from playshard.curate.pseudonyms import Pseudonyms
from playshard.curate.reasons import Drop
from playshard.errors import UsageError
from playshard.schemas.channels import Channel
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import Recording
from playshard.schemas.store import RecordingFolder

Setting = TypeVar("Setting")

# Source frames per unit: enough that the seek to its start costs little, and few enough that one
# long recording keeps all cores busy to the end.
UNIT_FRAMES = 1024

# A clip of raw frames is held in memory whole, by the build and by every reader.
MAX_NPY_BYTES = 1 << 30


@dataclass(frozen=True)
class Plan:
    """All that decides a clip's bytes, apart from its recording."""

    recipe: Recipe
    shape: Shape
    pseudonyms: Pseudonyms
    forgotten: tuple[str, ...] = ()

    def fingerprint(self, recording: Recording) -> str:
        """Changes whenever the recording's clips would."""
        # Without defaults, so that a field added in a later release changes no fingerprint.
        parts = (self.recipe, self.shape, recording)
        text = "".join(part.model_dump_json(exclude_defaults=True) for part in parts)
        return self.pseudonyms.digest("fingerprint", text)


@dataclass(frozen=True)
class Unit:
    """One share of a recording's clips. Units are independent and can be repeated safely."""

    plan: Plan
    folder: RecordingFolder
    drops: tuple[Drop, ...]
    part: int
    parts: int
    stem: Path  # begins the names of the files of all the recording's units

    @property
    def piece(self) -> Path:
        """Where its clips go, until they are packed into shards."""
        return self.stem.with_name(f"{self.stem.name}-{self.part}.clips")

    @property
    def frames(self) -> int:
        """About how many source frames it reads from each view."""
        return self.folder.recording.views[0].frames // self.parts


def units_of(
    plan: Plan, folder: RecordingFolder, drops: Sequence[Drop], work: Path
) -> Iterator[Unit]:
    parts = ceil(sum(view.frames for view in folder.recording.views) / UNIT_FRAMES)
    name = plan.pseudonyms.digest(
        "unit", f"{plan.fingerprint(folder.recording)}{list(drops)}{parts}"
    )
    for part in range(parts):
        yield Unit(plan, folder, tuple(drops), part, parts, work / name)


def settle_shape(folders: Sequence[RecordingFolder], recipe: Recipe) -> Shape:
    """What the recipe leaves open is the recordings' own, if they agree."""

    def common(what: str, option: str, read: Callable[[Recording], set[Setting]]) -> Setting:
        examples: dict[Setting, Path] = {}
        for folder in folders:
            for setting in sorted(read(folder.recording), key=str):
                examples.setdefault(setting, folder.path)
        if len(examples) > 1:
            seen = "; ".join(f"{_show(s)} in {path}" for s, path in list(examples.items())[:4])
            raise UsageError("recordings", f"they differ in {what} ({seen})", option)
        return next(iter(examples))

    def channels(recording: Recording) -> set[frozenset[Channel]]:
        asked = recipe.channels
        return {frozenset(c for c in recording.channels if not asked or c.name in asked)}

    shared = common("channels", "Name those to keep with --channels.", channels)
    # By id, so that the order in which folders were given or named changes nothing.
    by_id = sorted((folder.recording for folder in folders), key=lambda recording: recording.id)
    order = recipe.channels or [channel.name for channel in by_id[0].channels]
    shape = Shape(
        views=common("views", "Keep one kind with --views.", lambda r: {len(r.views)}),
        players=common("players", "Build each kind apart.", lambda r: {len(r.players)}),
        fps=recipe.fps or common("rate", "Set --fps.", lambda r: {v.fps for v in r.views}),
        size=recipe.size or common("size", "Set --size.", lambda r: {v.size for v in r.views}),
        channels=tuple(sorted(shared, key=lambda channel: order.index(channel.name))),
        state=tuple(dict.fromkeys(name for recording in by_id for name in recording.state)),
    )
    clip_bytes = recipe.clip_frames * shape.views * shape.size.width * shape.size.height * 3
    if recipe.codec == "npy" and clip_bytes > MAX_NPY_BYTES:
        remedy = "Lower --size or --clip-frames, or use --codec lossless."
        raise UsageError("--codec npy", "a clip would be larger than 1 GiB", remedy)
    return shape


def _show(setting: object) -> str:
    if isinstance(setting, frozenset):
        return ",".join(sorted(f"{channel.name}:{channel.kind}" for channel in setting))
    return f"{setting:g}" if isinstance(setting, float) else str(setting)
