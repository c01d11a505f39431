"""Recognize typing in a log that may have only some of the keys.

Typing is what the game's controls are not. Text is typed in *bursts*: taps on text keys while no
other control is in use. So are some games played. Each tap of a burst is therefore weighed: is it
likelier in text, or in the play that the rest of the recording shows? Its key counts, and its pace,
and whether the picture answers it. Nothing but the one recording is read, and the language need not
be known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_lowercase

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from playshard.arrays import Doubles, Flags, Floats, Indices, Times
from playshard.recordings.controls import Control, is_control
from playshard.runs import runs_of
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.keys import MODIFIER_KEYS, TEXT_KEYS
from playshard.schemas.tables import NO_ROWS, Log, Series
from playshard.schemas.time import MILLISECOND, NEVER, SECOND, Nanos
from playshard.timing.responses import RESPONSE

# A typist holds a key for no longer than this.
TAP: Nanos = 210 * MILLISECOND
# Most letters are not logged, so this long may pass between two taps, and before and after them.
UNSEEN: Nanos = 2500 * MILLISECOND
# Whether the hands are at other controls is judged in steps this long.
STEP: Nanos = 50 * MILLISECOND
# A mouse that rests on a desk moves by less than this share of its usual step, and a stick by this.
TREMOR, DRIFT = 0.15, 0.05
# Keys that change within this long of each other were moved together, as no typist's are.
TOGETHER: Nanos = 3 * MILLISECOND

# How often text has each key, roughly, in languages with Latin letters. In other scripts the same
# keys are spaces and letters, which is enough. Enter opens and sends a message.
TEXT_WEIGHTS = (
    dict.fromkeys(TEXT_KEYS, 0.2)
    | dict.fromkeys(ascii_lowercase, 0.6)
    | dict.fromkeys([*"etaoinsrhld", "enter"], 1.6)
    | {"space": 6.0}
)
# A phrase takes about this long to type. It has this many different letters, or half of those in
# the log, and its share of spaces is within these odds of what the weights give.
PHRASE: Nanos = 5 * SECOND
PHRASE_LETTERS, SPACE_ODDS = 7, 2.0
# A key is a control if it is used in this share of such spans, of those with any press.
THROUGHOUT = 0.25
# The pauses that divide taps into quick, steady and slow ones. A game has its own pace.
PACES = (250 * MILLISECOND, 600 * MILLISECOND)
# A pause this long is time enough to open a chat and begin. A shorter one counts in part.
END_PAUSE: Nanos = 1200 * MILLISECOND
# Presses this near to a tap may be of the same message, so they do not vouch for it.
NEARBY: Nanos = 4 * SECOND
# What play is like is known from this many presses on.
FEW_PRESSES = 8
# The delays after which a game may answer a tap, and the shares of the picture that may then
# change. The least of those is more than a typed letter takes.
ANSWER_DELAYS = np.arange(-STEP, RESPONSE, 10 * MILLISECOND)
ANSWER_SIZES = np.geomspace(0.001, 0.5, 40)
# The rest are natural logarithms of odds for text. One tap says at most this by its key and pace,
# since it may be a rare command, and as much by the picture, since it may be a step into a wall.
MAX_TAP_ODDS = 3.5
# What text must outweigh at each of its ends: at a pause or at Enter, and amid quick taps.
END_ODDS, MIDST_ODDS = 2.0, 4.0


@dataclass(frozen=True, order=True)
class _Press:
    down: Nanos
    up: Nanos
    key: str

    @property
    def is_tap(self) -> bool:
        return self.up - self.down <= TAP


@dataclass(frozen=True)
class _Burst:
    """Taps that could be text, and the time around them in which no other control was in use."""

    rows: Indices  # of the presses
    start: Nanos
    stop: Nanos


def typing_spells(
    channels: Sequence[Channel], log: Log, frames: Times, change: Floats
) -> list[tuple[Nanos, Nanos]]:
    """Return from when to when text was typed, in order and on the log's clock.

    `frames` are the times of the player's frames on that clock, and `change` is the share of each
    that differs from the one before.
    """
    text = _text_channels(channels)
    presses = sorted(
        press for name, key in text.items() for press in _presses(log.get(name, NO_ROWS), key)
    )
    others = [
        c
        for c in channels
        if c.name not in text and c.name.removeprefix("key_") not in MODIFIER_KEYS
    ]
    if not (bursts := list(_bursts(presses, others, log))):
        return []
    typed = _typed(presses, bursts, frames, change)
    spells = []
    for burst in bursts:
        for first, stop in runs_of(typed[burst.rows]):
            start = max(burst.start, presses[burst.rows[first]].down - UNSEEN)
            end = min(burst.stop, presses[burst.rows[stop - 1]].up + UNSEEN)
            spells.append((start - STEP, end + STEP))
    return spells


def only_keys_unknown(channels: Sequence[Channel], log: Log, times: Times) -> Flags:
    """Flag the times at which only the keys are unknown, which is how `record` marks typing."""
    keys, others = list[Flags](), list[Flags]()
    for channel in channels:
        unknown = np.isnan(log.get(channel.name, NO_ROWS).at(times))
        (keys if channel.name.startswith("key_") else others).append(unknown)
    if not (keys and others):
        return np.zeros(len(times), bool)
    return np.asarray(np.all(keys, axis=0) & ~np.all(others, axis=0))


def _text_channels(channels: Sequence[Channel]) -> dict[str, str]:
    """Return the key of each channel that types. A bare a, b, x or y may be a gamepad's."""
    buttons = {channel.name for channel in channels if channel.kind is Kind.BUTTON}
    bare = len(buttons & set(ascii_lowercase) - set("abxy")) >= 2
    keys = {name: name.removeprefix("key_") for name in buttons if bare or name.startswith("key_")}
    return {name: key for name, key in keys.items() if key in TEXT_KEYS}


def _presses(series: Series, key: str) -> Iterator[_Press]:
    times = [*series.time.tolist(), NEVER]
    return (_Press(times[start], times[stop], key) for start, stop in runs_of(series.value == 1))


def _busy(channels: Sequence[Channel], log: Log, presses: Sequence[_Press], bounds: Times) -> Flags:
    busy = np.zeros(len(bounds) - 1, bool)
    for press in presses:
        if not press.is_tap:
            first, last = np.searchsorted(bounds, [press.down, press.up])
            busy[max(first - 1, 0) : last] = True
    for channel in (channel for channel in channels if is_control(channel, channels)):
        control = Control(channel, log.get(channel.name, NO_ROWS))
        used, travel = control.active(bounds), control.travel(bounds)
        if not control.is_movement:
            # What is always down is a pedal that rests at one end, or has lost its release.
            busy |= (used & ~used.all()) | (travel > DRIFT)
        elif travel.any():
            busy |= travel > TREMOR * np.median(travel[travel > 0]) + (travel % 1 == 0).all()
    return busy


def _bursts(presses: Sequence[_Press], others: Sequence[Channel], log: Log) -> Iterator[_Burst]:
    """Yield the runs of taps that could be text, during which the `others` were at rest."""
    taps = np.flatnonzero([press.is_tap for press in presses])
    if not len(taps):
        return
    downs, ups = np.array([(press.down, press.up) for press in presses])[taps].T
    bounds = np.arange(downs[0] - UNSEEN, ups.max() + UNSEEN + STEP, STEP)
    for start, stop in bounds[runs_of(~_busy(others, log, presses, bounds))].tolist():
        first, last = np.searchsorted(downs, [start - STEP, stop])
        silences = downs[first:last][1:] - ups[first:last][:-1]
        for rows in np.split(taps[first:last], np.flatnonzero(silences > UNSEEN) + 1):
            if _could_be_text([presses[row] for row in rows.tolist()]):
                yield _Burst(rows, start, stop)


def _could_be_text(taps: Sequence[_Press]) -> bool:
    """Tell whether taps could spell something. Two letters in turn and chords cannot."""
    names = {press.key for press in taps}
    if len(taps) < 3 or len(names) < (2 if "space" in names else 3):
        return False
    together = sum(
        min(abs(after.down - before.down), abs(after.down - before.up)) <= TOGETHER
        for before, after in pairwise(taps)
    )
    return together <= 0.5 * (len(taps) - 1)


def _typed(
    presses: Sequence[_Press], bursts: Sequence[_Burst], frames: Times, change: Floats
) -> Flags:
    """Flag the presses that are text.

    Text that is found stops counting as play, which may reveal more, so the search is repeated.
    """
    keys = sorted({press.key for press in presses})
    times = np.array([press.down for press in presses])
    key = np.array([keys.index(press.key) for press in presses])
    pauses = np.diff(times, prepend=times[0] - UNSEEN)
    pace = np.searchsorted(PACES, pauses)
    weights = np.array([TEXT_WEIGHTS[one] for one in keys])
    in_burst, opens, wordy, typed = np.zeros((4, len(presses)), bool)
    for rows in (burst.rows for burst in bursts):
        in_burst[rows] = opens[rows[0]] = True
        wordy[rows] = _in_phrases(times[rows], key[rows], keys, weights)
    held = sum(not press.is_tap for press in presses)
    if held >= len(presses) - held - wordy.sum():
        return in_burst  # The game is played by holding its keys, or there is nothing but words.
    is_control, tap_share = _used_throughout(times, key), 1 - held / len(presses)
    always, before = np.zeros_like(key), np.roll(key, 1)
    answered, luck = _answers(times, frames, change)
    # The chances of each tap's signs in text. A message may be spelt with the controls alone.
    any_key = weights[key] / max(weights[np.unique(key[is_control])].sum(), weights.max())
    any_pace, any_answer = 1 / (len(PACES) + 1), np.where(answered, luck, 1 - luck)
    is_enter = np.array(keys)[key] == "enter"
    ends = np.interp(pauses, (0, END_PAUSE), (MIDST_ODDS, END_ODDS))
    ends[is_enter | np.roll(is_enter, 1)] = END_ODDS
    most = np.where(is_enter, np.inf, MAX_TAP_ODDS)  # A rare Enter is taken to mean chat.
    while True:
        # What reads as words vouches for no tap, so a chatty player's messages hide no others.
        played = ~(typed | wordy)
        tapped = played & in_burst & is_control
        # The chance in play that a burst goes on, with this key after the last, and at this pace.
        going_on = _count_afar(times, tapped & ~opens, always) + np.exp(-MAX_TAP_ODDS)
        going_on = np.minimum(going_on / (_count_afar(times, tapped, always) + 1), tap_share)
        follows = _chance(times, tapped, before, key, _chance(times, tapped, always, key, any_key))
        paced = _chance(times, tapped, always, pace, any_pace)
        by_log = any_key * any_pace / (going_on * follows * paced)
        by_picture = any_answer / _chance(times, played, always, answered.astype(int), any_answer)
        odds = np.minimum(np.log([by_log, by_picture]), most).sum(axis=0)
        found = typed.copy()
        for rows in (burst.rows for burst in bursts):
            found[rows] |= _likeliest_text(odds[rows], ends[rows[1:]])
        if (found == typed).all():
            return typed
        typed = found


def _answers(times: Times, frames: Times, change: Floats) -> tuple[Flags, float]:
    """Flag the presses that the picture answers, and return how often luck would answer one.

    An answer is a change of at least some size after some delay. Both are those that best tell the
    presses from any other moment. Where the picture shows nothing of the keys, play is answered as
    often as luck has it, and so answers count for nothing.
    """
    # An answer may fall on either of two frames, or on any within a step at a high rate.
    within = max(2, round(STEP * (len(frames) - 1) / max(frames[-1] - frames[0], STEP)))
    peak = sliding_window_view(np.pad(change, (0, within - 1)), within).max(axis=1)
    after = peak[np.searchsorted(frames[:-1], times + ANSWER_DELAYS[:, None])]
    luck = np.array([np.mean(peak > size) for size in ANSWER_SIZES])
    gain = np.array([np.mean(after > size, axis=1) for size in ANSWER_SIZES]) - luck[:, None]
    size, delay = np.unravel_index(gain.argmax(), gain.shape)
    return after[delay] > ANSWER_SIZES[size], float(luck[size])


def _used_throughout(times: Times, key: Indices) -> Flags:
    """Flag the presses of the game's controls. Other keys come together only in messages."""
    spans, keys = np.unique(np.column_stack([times // PHRASE, key]), axis=0).T
    return np.asarray(np.bincount(keys)[key] >= THROUGHOUT * len(np.unique(spans)))


def _in_phrases(times: Times, taps: Indices, keys: Sequence[str], weights: Doubles) -> Flags:
    """Flag the taps of a burst that lie among spaces and letters as varied as those of words."""
    if "space" not in keys:
        return np.zeros(len(taps), bool)
    ends, space = np.searchsorted(times, times + PHRASE), keys.index("space")
    each = np.eye(len(keys), dtype=int)[taps]
    so_far = np.cumsum(each, axis=0)
    counts = so_far[ends - 1] - so_far + each  # [taps, keys] in the phrase that begins there
    is_letter = np.isin(keys, list(ascii_lowercase))
    spaces = counts[:, space] * weights[is_letter].sum()
    usual = counts[:, is_letter].sum(axis=1) * weights[space]
    variety = np.count_nonzero(counts[:, is_letter], axis=1)
    wordy = (spaces * SPACE_ODDS > usual) & (spaces < usual * SPACE_ODDS)
    wordy &= variety >= min(PHRASE_LETTERS, is_letter.sum() / 2)
    return np.asarray(np.maximum.accumulate(ends * wordy) > np.arange(len(taps)))


def _chance(
    times: Times, known: Flags, given: Indices, value: Indices, prior: Doubles | float
) -> Doubles:
    """Return for each press the share with its `value`, among the `known` ones with its `given`.

    Only presses that are not `NEARBY` count. Where they are few, the share tends to `prior`.
    """
    both = given * (int(value.max()) + 1) + value
    alike, among = _count_afar(times, known, both), _count_afar(times, known, given)
    return np.asarray((alike + FEW_PRESSES * prior) / (among + FEW_PRESSES))


def _count_afar(times: Times, known: Flags, kinds: Indices) -> Indices:
    """Count for each press the `known` ones of its kind that are not `NEARBY`."""
    counts = np.zeros(len(times), np.int64)
    for kind in np.unique(kinds[known]):
        own = kinds == kind
        others, at = times[own & known], times[own]
        near = np.searchsorted(others, at + NEARBY) - np.searchsorted(others, at - NEARBY)
        counts[own] = len(others) - near
    return counts


def _likeliest_text(odds: Doubles, ends: Doubles) -> Flags:
    """Flag the taps of a burst that are text in its likeliest division into text and play.

    `ends` has what text must outweigh in order to begin or end between each tap and the next.
    """

    def carried(taps: Doubles, limits: Doubles) -> Doubles:
        """Return the odds that each tap takes over from those before it, as Viterbi's method."""
        sums = [-END_ODDS]
        for tap, limit in zip(taps[:-1].tolist(), limits.tolist(), strict=True):
            sums.append(min(max(sums[-1] + tap, -limit), limit))
        return np.array(sums)

    return np.asarray(carried(odds, ends) + odds + carried(odds[::-1], ends[::-1])[::-1] > 0)
