"""Combine the channels and state values of several datasets into one set of columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isclose
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from playshard.errors import UsageError
from playshard.schemas.channels import Kind
from playshard.shards.dataset import Dataset

# For all datasets, or one for each. A new name that begins with "-" turns the sign.
Renames: TypeAlias = Mapping[str, str] | Sequence[Mapping[str, str] | None] | None


@dataclass(frozen=True)
class UnionColumns:
    """The columns of all datasets together, and where one dataset's own go among them."""

    kinds: Mapping[str, Kind]  # the channels of all datasets
    state: Sequence[str]
    targets: Sequence[tuple[str, int]]  # for each of its own channels, the name and the sign
    own_state: Sequence[str]

    def labels(self, own: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Move a clip's actions, confidence and state into the combined columns.

        Channels that share a name are added, and get the lowest of their confidences.
        """
        names, steps = list(self.kinds), own["actions"].shape[:2]
        actions = np.zeros((*steps, len(names)), np.float32)
        confidence = np.full_like(actions, np.nan)
        # A union that was built has columns that this clip's game lacks.
        for source in np.flatnonzero(own["confidence"].any(axis=(0, 1))).tolist():
            name, sign = self.targets[source]
            target = names.index(name)
            actions[..., target] += sign * own["actions"][..., source]
            trust = own["confidence"][..., source]
            confidence[..., target] = np.fmin(confidence[..., target], trust)
        limits = np.array([kind.limits for kind in self.kinds.values()], np.float32).reshape(-1, 2)
        labels = {"actions": actions.clip(*limits.T), "confidence": np.nan_to_num(confidence)}
        if self.state:
            labels["state"] = state = np.full((*steps, len(self.state)), np.nan, np.float32)
            if self.own_state:
                state[..., [self.state.index(name) for name in self.own_state]] = own["state"]
        return labels


def union_columns(datasets: Sequence[Dataset], rename: Renames) -> list[UnionColumns]:
    """Return for each dataset where its columns go among those of all, after renaming."""
    kinds: dict[str, Kind] = {}
    targets: list[list[tuple[str, int]]] = []
    for dataset, names in zip(datasets, _renames_by_dataset(datasets, rename), strict=True):
        targets.append([])
        for channel in dataset.manifest.channels:
            name, kind, sign = names.get(channel.name, channel.name), channel.kind, 1
            if name.startswith("-"):
                name, kind, sign = name[1:], kind if kind.is_movement else Kind.AXIS, -1
            kinds[name] = _wider(name, kinds.get(name, kind), kind)
            targets[-1].append((name, sign))
    state = list(dict.fromkeys(name for dataset in datasets for name in dataset.manifest.state))
    pairs = zip(targets, datasets, strict=True)
    return [UnionColumns(kinds, state, own, dataset.manifest.state) for own, dataset in pairs]


def _renames_by_dataset(datasets: Sequence[Dataset], rename: Renames) -> list[Mapping[str, str]]:
    """Return a checked mapping of old to new channel names for each dataset."""
    own = [[channel.name for channel in dataset.manifest.channels] for dataset in datasets]
    if isinstance(rename, Sequence) and len(rename) == len(datasets):
        return [_checked_rename(one, names) for one, names in zip(rename, own, strict=True)]
    return [_checked_rename(rename, [name for names in own for name in names])] * len(datasets)


def _checked_rename(rename: object, channels: Sequence[str]) -> Mapping[str, str]:
    """Return `rename` as a mapping. Raise if it is none, or names a channel that is not there."""
    if rename is None:
        return {}
    if not isinstance(rename, Mapping) or not all(isinstance(n, str) for n in rename.values()):
        remedy = 'Write it as in {"key_w": "forward"}, or give one for each dataset.'
        raise UsageError("rename", "not a dictionary of names", remedy)
    for name in rename:
        if name not in channels:
            remedy = f"There are: {', '.join(dict.fromkeys(channels)) or 'none'}."
            raise UsageError(f"rename {name!r}", "there is no such channel", remedy)
    return rename


def _wider(name: str, one: Kind, other: Kind) -> Kind:
    """Return the kind that can hold the values of both kinds. Raise if there is none."""
    if one.holds(other):
        return one
    if other.holds(one):
        return other
    cause = f"it would be of the kinds {one} and {other}, and neither can hold the other's values"
    raise UsageError(f"channel {name}", cause, "Give them two names with rename.")


def check_alike(datasets: Sequence[Dataset], extras: Sequence[str]) -> None:
    """Raise unless the datasets have the same size, views, players, rate and form of extras."""
    first = datasets[0]
    for other in datasets[1:]:
        one, two = first.manifest, other.manifest
        differences: list[tuple[str, object, object, str]] = [
            ("size", one.size, two.size, "Build both with one --size."),
            ("views", one.views, two.views, "Build both with one --views."),
            ("players", one.players, two.players, "Load each kind apart."),
        ]
        if not isclose(one.fps or 0, two.fps or 0, rel_tol=1e-6):
            differences.append(
                (
                    "rate",
                    one.fps or "steps",
                    two.fps or "steps",
                    "Build both with one --fps, such as steps.",
                )
            )
        for name in extras:
            a, b = (
                f"{x.form} every {x.every}"
                for x in (first.annotation(name), other.annotation(name))
            )
            differences.append((name, a, b, "Annotate both with one function."))
        for what, mine, theirs, remedy in differences:
            if mine != theirs:
                cause = f"they differ in {what} ({mine} in {first.path}; {theirs} in {other.path})"
                raise UsageError("datasets", cause, remedy)
