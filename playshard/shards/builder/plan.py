"""Planning a build from descriptions alone: the dataset's shape and the units of work."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import TypeVar

from playshard.curate.filters import FILTERS
from playshard.curate.filters.interface import Filter
from playshard.errors import UsageError
from playshard.privacy import redact
from playshard.privacy.pseudonyms import Pseudonyms
from playshard.recordings.entry import Entry, Form
from playshard.recordings.folder import RecordingFolder
from playshard.schemas.channels import Channel
from playshard.schemas.geometry import Size
from playshard.schemas.lineage import Drop, Trace
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.schemas.recording import recording_id
from playshard.shards.builder.framing import check_crop, own_size
from playshard.shards.builder.rates import rate_of, shared_rate
from playshard.shards.dataset import Dataset

Setting = TypeVar("Setting")

# Counts up whenever another version would label or cut differently, so that clips are redone.
METHOD = 5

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
    custom_filters: Sequence[Filter] = ()
    # Of the user's filters, taken once: they may change themselves as they judge.
    custom_digest: str = ""

    @property
    def scores(self) -> list[str]:
        return [one.score_name for one in (*FILTERS, *self.custom_filters) if one.score_name]

    @cached_property
    def _settings(self) -> str:
        # Without defaults, so that a field added in a later release changes no fingerprint.
        return "".join(p.model_dump_json(exclude_defaults=True) for p in (self.recipe, self.shape))

    def method(self, people: bool) -> str:
        filters = f"{len(FILTERS)} filters"
        return f"cut {METHOD}, {filters}" + (f", paint {redact.METHOD}" if people else "")

    def fingerprint(self, entry: Entry) -> str:
        """Changes whenever the recording's clips would."""
        inputs = self._settings + self.custom_digest + self.method(entry.form.people) + entry.digest
        return self.pseudonyms.digest("fingerprint", inputs)


@dataclass(frozen=True)
class Unit:
    """One share of a recording's clips. Units are independent and can be repeated safely."""

    plan: Plan
    entry: Entry
    drops: tuple[Drop, ...]
    split: str
    part: int
    parts: int
    stem: Path  # begins the names of the files of all the recording's units

    @property
    def subject(self) -> Path:
        return self.entry.path

    @cached_property
    def folder(self) -> RecordingFolder:
        return self.entry.open()

    @property
    def piece(self) -> Path:
        """Where its clips go, until they are packed into shards."""
        return self.stem.with_name(f"{self.stem.name}-{self.part}.clips")


def drops_digest(drops: Sequence[Drop]) -> str:
    return recording_id(*drops)[:16] if drops else ""


def units_of(plan: Plan, entry: Entry, trace: Trace, work: Path) -> Iterator[Unit]:
    parts, split = ceil(entry.frames * entry.form.views / UNIT_FRAMES), trace.split or ""
    inputs = f"{plan.fingerprint(entry)} {drops_digest(trace.drops)} {split} {parts}"
    stem = work / plan.pseudonyms.digest("unit", inputs)
    for part in range(parts):
        yield Unit(plan, entry, trace.drops, split, part, parts, stem)


def settle_shape(
    entries: Sequence[Entry],
    recipe: Recipe,
    grown: float | None = None,
    grown_size: Size | None = None,
) -> Shape:
    """What the recipe leaves open is the recordings' own, if they agree.

    `grown` is the rate of the dataset that they join.
    """
    # Equal forms are mostly one object, which spares hashing half a million of them.
    forms = {entry.form: entry for entry in {id(e.form): e for e in entries}.values()}

    def common(what: str, option: str, read: Callable[[Form], Collection[Setting]]) -> Setting:
        examples: dict[Setting, Path] = {}
        for form, entry in forms.items():
            for setting in sorted(read(form), key=str):
                examples.setdefault(setting, entry.path)
        if len(examples) > 1:
            seen = "; ".join(f"{_show(s)} in {path}" for s, path in list(examples.items())[:4])
            raise UsageError("recordings", f"they differ in {what} ({seen})", option)
        return next(iter(examples))

    def channels(form: Form) -> set[frozenset[Channel]]:
        asked = recipe.channels
        return {frozenset(c for c in form.channels if not asked or c.name in asked)}

    near = shared_rate([rate_of(form, grown) for form in forms])

    for form, entry in forms.items():
        for area in form.areas:
            check_crop(area, recipe, entry.path)
    uncropped = {a.size for form in forms for a in form.areas if a.game.size == a.size}

    def sizes(form: Form) -> set[Size]:
        return {own_size(area, recipe, uncropped, grown_size) for area in form.areas}

    if recipe.union:
        shared = _union(frozenset().union(*(one for form in forms for one in channels(form))))
    else:
        remedy = "Name those to keep with --channels, or keep all with --union."
        shared = common("channels", remedy, channels)
    order = recipe.channels or [channel.name for form in forms for channel in form.channels]
    shape = Shape(
        views=common("views", "Keep one kind with --views.", lambda form: {form.views}),
        players=common("players", "Build each kind apart.", lambda form: {form.players}),
        fps=recipe.fps or near or common("rate", "Set --fps.", lambda form: {rate_of(form, grown)}),
        size=recipe.size or common("size", "Set --size.", sizes),
        channels=tuple(sorted(shared, key=lambda channel: order.index(channel.name))),
        state=recipe.state or tuple(dict.fromkeys(name for form in forms for name in form.state)),
    )
    clip_bytes = recipe.clip_frames * shape.views * shape.size.width * shape.size.height * 3
    if recipe.codec == "npy" and clip_bytes > MAX_NPY_BYTES:
        remedy = "Lower --size or --clip-frames, or use --codec lossless."
        raise UsageError("--codec npy", "a clip would be larger than 1 GiB", remedy)
    return shape


def _union(channels: frozenset[Channel]) -> frozenset[Channel]:
    names = [channel.name for channel in channels]
    if twice := frozenset(channel for channel in channels if names.count(channel.name) > 1):
        remedy = "Leave it out with --channels, or build each game apart and load them together."
        raise UsageError("--union", f"one name has several kinds ({_show(twice)})", remedy)
    return channels


def _show(setting: object) -> str:
    if isinstance(setting, frozenset):
        return ",".join(sorted(f"{channel.name}:{channel.kind}" for channel in setting))
    return f"{setting:g}" if isinstance(setting, float) else str(setting)


def check_same_plan(old: Dataset, plan: Plan) -> None:
    for before, now in ((old.manifest.recipe, plan.recipe), (old.manifest.shape, plan.shape)):
        if changed := [name for name, value in now if getattr(before, name) != value]:
            cause = f"it was built with other {', '.join(changed)}"
            if isinstance(now, Shape) and changed[0] in ("fps", "size"):
                was, wanted = (_show(getattr(shape, changed[0])) for shape in (before, now))
                cause += f" ({was}, and these recordings call for {wanted})"
            remedy = "Build into another folder, or anew with --replace and all its options."
            raise UsageError(old.path, cause, remedy)


def grown_shape(old: Shape, new: Shape, union: bool) -> Shape:
    """A dataset keeps its order of columns, and state values that its new recordings lack."""
    has, brought = set(old.channels), set(new.channels)
    fits = (brought <= has if union else brought == has) and set(new.state) <= set(old.state)
    return new.replace(channels=old.channels, state=old.state) if fits else new
