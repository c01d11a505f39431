"""Choosing a dataset's rate, size and channels from its recipe and its recordings' descriptions."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from playshard.errors import UsageError
from playshard.recordings.entry import Entry, Form
from playshard.schemas.camera import has_camera, without_camera
from playshard.schemas.channels import POINTER, SIDE_BUTTONS, Channel
from playshard.schemas.geometry import Size
from playshard.schemas.keys import KEY_OF_CHANNEL, MOVEMENT_KEYS, key_channel
from playshard.schemas.manifest import Shape
from playshard.schemas.recipe import Recipe
from playshard.shards.builder.framing import check_crop, own_size
from playshard.shards.dataset import Dataset

Setting = TypeVar("Setting")

# A clip of raw frames is held in memory whole, by the build and by every reader.
MAX_NPY_BYTES = 1 << 30
# Recorders miss their rate by a percent or two. Rates within this ratio are meant to be one.
NEAR = 1.025
USUAL_RATES = (10, 12, 15, 20, 24, 25, 30, 48, 50, 60, 72, 90, 100, 120, 144, 165, 240)
# Not every recorder of a mouse logs these. They do not keep recordings apart that are else alike.
OPTIONAL = frozenset(POINTER + SIDE_BUTTONS)
MOVEMENT = frozenset(map(key_channel, MOVEMENT_KEYS))


def settle_shape(
    entries: Sequence[Entry],
    recipe: Recipe,
    grown: float | None = None,
    grown_size: Size | None = None,
) -> Shape:
    """Return the recipe's shape, with what it leaves open taken from the recordings.

    They must agree on that. `grown` and `grown_size` are of the dataset that they join, if any.
    """
    # Equal forms are mostly one object, which spares hashing half a million of them.
    forms = {
        replace(entry.form, channels=recipe.renamed(entry.game, entry.form.channels)): entry
        for entry in {(id(e.form), e.game): e for e in entries}.values()
    }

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

    def rate() -> float | None:
        if recipe.fps:
            return None if recipe.fps == "steps" else recipe.fps
        remedy = "Set --fps, or keep every frame at its own rate with --fps steps."
        near = _shared_rate([_rate_of(form, grown) for form in forms])
        return near or common("rate", remedy, lambda form: {_rate_of(form, grown)})

    for form, entry in forms.items():
        for area in form.areas:
            check_crop(area, recipe, entry.path)
    uncropped = {a.size for form in forms for a in form.areas if a.game.size == a.size}

    def sizes(form: Form) -> set[Size]:
        return {own_size(area, recipe, uncropped, grown_size) for area in form.areas}

    shared = _union(frozenset().union(*(one for form in forms for one in channels(form))))
    if not recipe.union:
        remedy = "Name those to keep with --channels, or keep all with --union."
        lacking = {c for form in forms for c in OPTIONAL if c not in form.channels}
        further = _further_keys(shared, [form.channels for form in forms])
        lacking |= further
        shared = common("channels", remedy, lambda form: {own - lacking for own in channels(form)})
        shared |= further
    order = recipe.channels or [channel.name for form in forms for channel in form.channels]
    state = (name for form in forms for name in without_camera(form.state))
    shape = Shape(
        views=common("views", "Keep one kind with --views.", lambda form: {form.views}),
        players=common("players", "Build each kind apart.", lambda form: {form.players}),
        fps=rate(),
        size=recipe.size or common("size", "Set --size.", sizes),
        channels=tuple(sorted(shared, key=lambda channel: order.index(channel.name))),
        state=recipe.state or tuple(dict.fromkeys(state)),
        camera=any(has_camera(form.state) for form in forms),
    )
    clip_bytes = recipe.clip_frames * shape.views * shape.size.width * shape.size.height * 3
    if recipe.codec == "npy" and clip_bytes > MAX_NPY_BYTES:
        remedy = "Lower --size or --clip-frames, or use --codec lossless."
        raise UsageError("--codec npy", "a clip would be larger than 1 GiB", remedy)
    return shape


def _union(channels: frozenset[Channel]) -> frozenset[Channel]:
    names = [channel.name for channel in channels]
    if twice := frozenset(channel for channel in channels if names.count(channel.name) > 1):
        remedy = (
            "Give it one kind with playshard tag --kind NAME=KIND, or another name with tag "
            "--rename OLD=NEW or a recipe's rename. Or leave it out with --channels."
        )
        raise UsageError("recordings", f"one name has several kinds ({_show(twice)})", remedy)
    return channels


def _further_keys(
    channels: Collection[Channel], sets: Sequence[Collection[Channel]]
) -> frozenset[Channel]:
    """Return the keys among `channels` besides the movement keys, if each of `sets` has those.

    An import keeps the further keys that its own player used. They keep no recordings apart, and
    are unknown in one that lacks them.
    """
    if not all(MOVEMENT.issubset(one) for one in sets):
        return frozenset()
    return frozenset(channel for channel in channels if channel.name in KEY_OF_CHANNEL) - MOVEMENT


def _show(setting: object) -> str:
    if isinstance(setting, frozenset):
        return ",".join(sorted(f"{channel.name}:{channel.kind}" for channel in setting))
    return f"{setting:g}" if isinstance(setting, float) else str(setting)


def check_same_settings(old: Dataset, recipe: Recipe, shape: Shape) -> None:
    """Refuse to grow a dataset with another recipe or shape than it has."""
    for before, now in ((old.manifest.recipe, recipe), (old.manifest.shape, shape)):
        if changed := [name for name, value in now if getattr(before, name) != value]:
            cause = f"it was built with other {', '.join(changed)}"
            if isinstance(now, Shape) and changed[0] in ("fps", "size"):
                was, wanted = (_show(getattr(one, changed[0])) for one in (before, now))
                cause += f" ({was}, and these recordings call for {wanted})"
            remedy = "Build into another folder, or anew with --replace and all its options."
            raise UsageError(old.path, cause, remedy)


def grown_shape(old: Shape, new: Shape, union: bool) -> Shape:
    """Return the new shape with the old one's channels and state values, if those include its.

    Its clips have cameras if the old ones do, since all clips must have the same members.
    """
    has, brought = set(old.channels), set(new.channels)
    further = _further_keys(has | brought, [has, brought])
    alike = brought - (OPTIONAL - has) - further == has - further
    channels_fit = brought <= has if union else alike
    if channels_fit and set(new.state) <= set(old.state):
        new = new.replace(channels=old.channels, state=old.state)
    return new.replace(camera=old.camera)


def _rate_of(form: Form, grown: float | None) -> float:
    """Return the rate of a recording's slowest view, so that no picture is shown twice.

    A dataset that is `grown` keeps its rate for recordings that were captured or drawn near it.
    """
    rate = min(form.rates)
    if grown and (_are_near([grown, rate]) or _are_near([grown, *form.captured_rates])):
        return grown
    return rate


def _shared_rate(rates: Collection[float]) -> float | None:
    """Return the one rate that these are meant to be, or None if they differ too much."""
    if len(set(rates)) == 1:
        return min(rates)
    if not _are_near(rates):
        return None
    usual = (float(rate) for rate in USUAL_RATES if _are_near([rate, *rates]))
    return next(usual, max(rates))


def _are_near(rates: Collection[float]) -> bool:
    return max(rates) <= NEAR * min(rates)
