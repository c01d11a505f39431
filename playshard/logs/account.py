"""Count what an import kept of a log's events, and what it left out and why."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from playshard.arrays import Doubles
from playshard.errors import PlayshardError
from playshard.schemas.channels import Channel
from playshard.schemas.pointer import POINTER_SHOWN
from playshard.schemas.tables import Log

# What can be left out. None names a key, since the keys that are left out may spell a password.
NOT_UNDERSTOOD = "presses that were not understood"
NOT_ASKED = "presses of controls that were not asked for with --keys or --channels"
RARE = "presses of keys that are not used throughout play (--keys can list them with the rest)"
NEVER_RELEASED = "presses of controls whose releases are not logged"
TYPED = "presses while text was typed"
OUTSIDE = "presses outside the session, in a pause or without the focus"
OTHER_PADS = "events of other gamepads"
OTHER_EVENTS = "events of kinds that are not read"


def count_presses(values: Doubles, before: float = 0) -> int:
    """Count how often a button goes down. An unknown spell amid a press does not make it two."""
    down = values[~np.isnan(values)] == 1
    return int(np.count_nonzero(down & np.diff(down, prepend=before == 1)))


def presses_in(channels: Sequence[Channel], pieces: Iterable[Log]) -> Counter[str]:
    """Count the presses of each button in a log."""
    last = {c.name: 0.0 for c in channels if c.kind.is_binary and c.name != POINTER_SHOWN}
    counts = Counter(dict.fromkeys(last, 0))
    for piece in pieces:
        for name in last.keys() & piece.keys():
            values = piece[name].value
            counts[name] += count_presses(values, last[name])
            last[name] = np.append(last[name], values[~np.isnan(values)])[-1]
    return counts


def check_understood(path: Path, understood: int, unknown: Mapping[str, int]) -> None:
    """Raise if most of a table's presses are of unknown controls, which are counted by name."""
    if (count := sum(unknown.values())) <= understood:
        return
    cause = f"{count:,} of its {count + understood:,} presses are of no control that is known"
    if name := max(unknown, key=lambda name: unknown[name]):
        remedy = f"Say which each is, as in --rename {name}=key_w, or choose with --channels."
    else:
        remedy = "Name the column that says which control it is: --rename COLUMN=key."
    raise PlayshardError(path, cause, remedy)


@dataclass(frozen=True)
class Account:
    """What was kept of one log or of many, and what was left out."""

    presses: Counter[str] = field(default_factory=Counter)  # by button
    others: tuple[str, ...] = ()  # the channels that are no buttons
    left: Counter[str] = field(default_factory=Counter)  # by reason

    def __add__(self, other: "Account") -> "Account":
        others = tuple(dict.fromkeys((*self.others, *other.others)))
        return Account(self.presses + other.presses, others, self.left + other.left)

    def sentences(self) -> list[str]:
        """Return what to tell the user, which is nothing if no log was read."""
        presses = ", ".join(f"{name} {count:,}" for name, count in self.presses.items() if count)
        kept = [f"{self.presses.total():,} presses ({presses})"] if presses else []
        kept += [", ".join(self.others)] if self.others else []
        return [
            *([f"Kept: {'; '.join(kept)}."] if kept else []),
            *(f"Left out: {count:,} {why}." for why, count in self.left.most_common() if count),
        ]
