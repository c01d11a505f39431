"""Find the channels and state values that an export format needs among a dataset's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from playshard.arrays import Floats
from playshard.errors import UsageError
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.manifest import Shape
from playshard.schemas.recording import seat

# In place of a channel's name: the control is never touched.
AT_REST = "0"

# A trigger counts as pressed from here on, as it does for XInput.
PRESSED = 30 / 255


def _fits(found: Kind, needed: Kind) -> bool:
    """Tell whether a channel can fill a column. Buttons and triggers stand in for each other."""
    return found is needed or {found, needed} == {Kind.BUTTON, Kind.TRIGGER}


@dataclass(frozen=True)
class ColumnSelection:
    """For each column of an export format, the dataset's column that fills it."""

    indices: tuple[int | None, ...]  # None is at rest

    def of(self, values: Floats) -> Floats:
        """Pick the format's columns from the last axis of `values`. One at rest is all zeros."""
        rest = np.zeros(values.shape[:-1], np.float32)
        return np.stack([rest if i is None else values[..., i] for i in self.indices], -1)


@dataclass(frozen=True)
class ChannelFinder:
    """Finds a format's channels in a dataset, using the user's `--channel` mappings."""

    shape: Shape
    mapped: Mapping[str, str]

    @classmethod
    def of(cls, shape: Shape, pairs: Sequence[str]) -> "ChannelFinder":
        """Make a finder from mappings that are written as NEEDED=GIVEN."""
        mapped = {}
        for pair in pairs:
            needed, _, given = (part.strip() for part in pair.partition("="))
            if not (needed and given):
                raise UsageError(f"--channel {pair}", "not a pair", "Write it as in brake=down.")
            mapped[needed] = given
        return cls(shape, mapped)

    def only(self, needed: Sequence[str]) -> None:
        """Raise if the user has mapped a name that is not among those that the format needs."""
        if unknown := [name for name in self.mapped if name not in needed]:
            remedy = f"It needs: {', '.join(needed)}." if needed else "Name it in --buttons too."
            raise UsageError(f"--channel {unknown[0]}", "the format has no such channel", remedy)

    def channels(self, needed: Sequence[Channel]) -> ColumnSelection:
        """Find the needed channels. Raise if one is missing or is of a kind that does not fit."""
        present = self.shape.channels
        columns = self._find([c.name for c in needed], [c.name for c in present], "channel")
        for want, index in zip(needed, columns.indices, strict=True):
            if index is not None and not _fits((found := present[index]).kind, want.kind):
                cause = f"it is of the kind {found.kind}, and the format needs the kind {want.kind}"
                raise UsageError(f"channel {found.name}", cause, "Choose another channel.")
        return columns

    def all_buttons(self, trainer: str, but: Sequence[str] = (), hint: str = "") -> list[str]:
        """Return the names of all channels `but` some. Raise if one of them is no button.

        `hint` says how the trainer can take a mouse.
        """
        channels = [channel for channel in self.shape.channels if channel.name not in but]
        if other := next((c for c in channels if not c.kind.is_binary), None):
            remedy = f"Name those to keep with --buttons. {hint if other.kind.is_movement else ''}"
            cause = f"{trainer} takes only buttons, and this is none"
            raise UsageError(f"channel {other.name}", cause, remedy.strip())
        return [channel.name for channel in channels]

    def state(self, needed: Sequence[str]) -> ColumnSelection:
        """Find the needed state values. Raise if one is missing."""
        return self._find(needed, self.shape.state, "state value")

    def _find(self, needed: Sequence[str], present: Sequence[str], noun: str) -> ColumnSelection:
        """Find each needed name, or the one mapped to it, in `present`. Raise if any is missing."""
        names = [self.mapped.get(name, name) for name in needed]
        pairs = zip(needed, names, strict=True)
        if lacking := {want: name for want, name in pairs if name not in (*present, AT_REST)}:
            first = next(iter(lacking))
            remedy = (
                f"Map each, as in --channel {first}=NAME, or --channel {first}={AT_REST} for zeros."
                f" The dataset has: {', '.join(present) or 'none'}."
            )
            cause = f"the format needs a {noun} that the dataset lacks"
            raise UsageError(", ".join(lacking.values()), cause, remedy)
        return ColumnSelection(
            tuple(None if name == AT_REST else present.index(name) for name in names)
        )


def as_buttons(names: Sequence[str]) -> list[Channel]:
    # Unchecked, so that a name which no channel can have is reported as one that is lacking.
    return [Channel.model_construct(name=name, kind=Kind.BUTTON) for name in names]


def no_actions(subject: object, trainer: str) -> UsageError:
    remedy = "Import the videos with their logs, or run playshard extract, and build again."
    return UsageError(subject, f"it has no actions, and {trainer} trains on them", remedy)


def of_each_player(names: Sequence[str], players: int) -> list[str]:
    """Name the columns of several players side by side, as in `p1_steer`. One player's stay."""
    if players == 1:
        return list(names)
    return [f"{seat(player)}_{name}" for player in range(players) for name in names]
