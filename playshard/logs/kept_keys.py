"""Decide which of a log's keyboard keys are stored, so that play is kept and typing is not.

An `ActionLog` with a channel for every key that was pressed goes in, and one with fewer comes out.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from playshard.keyboard.replay import played_keys, typing_times
from playshard.logs.account import NOT_ASKED, RARE, TYPED, count_presses
from playshard.logs.options import LogOptions
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.keys import KEY_OF_CHANNEL
from playshard.schemas.tables import Log, Series
from playshard.schemas.time import NEVER

if TYPE_CHECKING:
    from playshard.logs.action_log import ActionLog


def with_kept_keys(
    actions: "ActionLog", options: LogOptions, named: Collection[str] = ()
) -> "ActionLog":
    """Drop the keys that neither the options nor `named` ask for, and count their presses.

    Unless the user chose the keys, those that are used throughout play are kept too. More letters
    would make more of a message readable, so these are unknown while text is typed.
    """
    asked = {*options.kinds(), *options.rename.values(), *named}
    listed = {*options.keys, *(KEY_OF_CHANNEL[name] for name in asked & KEY_OF_CHANNEL.keys())}
    names = {KEY_OF_CHANNEL[c.name]: c.name for c in actions.channels if c.name in KEY_OF_CHANNEL}
    if names.keys() <= listed:
        return actions
    keys = _changes(actions, names)
    is_chosen = bool({"keys", "channels"} & set(options.given()))
    buttons = {c.name for c in actions.channels if c.kind is Kind.BUTTON}
    further = {} if is_chosen else _further_keys(keys, listed)
    blanked = {names[key]: series for key, series in further.items() if names[key] in buttons}
    unlisted = {name for key, name in names.items() if key not in listed}
    dropped = unlisted - blanked.keys()

    presses, left = {names[k]: count_presses(one.value) for k, one in keys.items()}, Counter[str]()
    left[NOT_ASKED if is_chosen else RARE] = sum(presses[name] for name in dropped)
    left[TYPED] = sum(presses[name] - count_presses(one.value) for name, one in blanked.items())

    def pieces() -> Iterator[Log]:
        done = dict.fromkeys(blanked, 0)
        for piece in actions.pieces():
            kept = {name: series for name, series in piece.items() if name not in unlisted}
            for name, whole in blanked.items():
                stop = np.searchsorted(whole.time, piece[name].time.max(initial=-NEVER), "right")
                kept[name] = whole.take(slice(done[name], stop))
                done[name] += len(kept[name])
            yield kept

    # A log's keys come in the order of their first presses, which may spell a password.
    in_order = (Channel(name=name, kind=Kind.BUTTON) for name in blanked)
    channels = tuple(
        next(in_order) if channel.name in blanked else channel
        for channel in actions.channels
        if channel.name not in dropped
    )
    return replace(actions.with_pieces(pieces), channels=channels, left=actions.left + left)


def _further_keys(keys: dict[str, Series], listed: Collection[str]) -> dict[str, Series]:
    """Return the unlisted keys of play in a fixed order, each unknown while text is typed."""
    played = played_keys(keys, listed)
    typing = typing_times(keys, listed, played)
    blanked = {key: _unknown_while(keys[key], typing) for key in played}
    # What is typed slowly and often passes for play until it is taken out.
    return {key: blanked[key] for key in played_keys(keys | blanked, listed) if key in blanked}


def _changes(actions: "ActionLog", names: dict[str, str]) -> dict[str, Series]:
    """Return each key's rows at which it changes, and its last. They are few in any log."""

    def thinned(series: Series) -> Series:
        differs = np.diff(np.nan_to_num(series.value, nan=-1), prepend=np.nan) != 0
        differs[-1:] = True
        return series.take(differs)

    parts = [{k: thinned(piece[name]) for k, name in names.items()} for piece in actions.pieces()]
    return {key: thinned(Series.joined([part[key] for part in parts])) for key in names}


def _unknown_while(series: Series, typing: Series) -> Series:
    """Return a key's series without the rows in which `typing` is NaN, and unknown there."""
    edges = typing.time[np.diff(np.isnan(typing.value), prepend=False)]
    edges = edges[edges <= series.time[-1]]
    kept = ~np.isnan(typing.at(series.time))
    times = np.append(series.time[kept], edges)
    values = np.append(series.value[kept], series.at(edges) + typing.at(edges))
    order = np.argsort(times, kind="stable")
    return Series.of(times[order], values[order])
