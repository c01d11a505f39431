"""Recognize a table whose rows are events, and find what its columns are for.

Loggers name their fields as they like, so a column is known by what it holds.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Doubles, Flags, Integers
from playshard.errors import PlayshardError
from playshard.logs.key_names import key_named, mouse_button_named
from playshard.logs.movements import movement_named
from playshard.logs.numbers import Numbers
from playshard.logs.sheet import MAX_COLUMNS, Sheet, column_name
from playshard.logs.stamps import CLOCK_COLUMNS
from playshard.schemas.pointer import POINTER_NAMES

# Of several that name a key, the first is read. A browser's `code` is the key's place.
KEY_COLUMNS = ("code", "key", "key_name")
NAME_COLUMNS = (*KEY_COLUMNS, "button", "control", "input", "name", "action")
VALUE_COLUMNS = ("event", "event_type", "type", "action", "state", "pressed", "down", "value")

_DEVICE = r"(on_?|wm_)?((keyboard|mouse|pointer|joy|(game)?pad|controller)_?)?(button|btn|key)?_?"
PRESS = re.compile(rf"{_DEVICE}(press|pressed|down|repeat|double)(_?(key|button))?")
RELEASE = re.compile(rf"{_DEVICE}(release|released|up)(_?(key|button))?")
MENTIONS_PRESS = re.compile(r"(key|button|mouse)[ _]?(down|press)")

# Of a key's releases, this share may follow another release in a log of events. In a table of
# states, most rows in which something is 0 follow another such row.
STRAY_RELEASES = 0.1


@dataclass(frozen=True)
class Words:
    """A column of few distinct cells, in lower case. A key that goes down as w can come up as W."""

    codes: Integers  # each row's index in `spellings`
    spellings: list[str]

    @classmethod
    def of(cls, cells: pa.ChunkedArray) -> "Words":
        if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
            return cls(np.zeros(len(cells), np.int64), [""])
        text = pc.utf8_lower(cells.cast(pa.string()).fill_null(""))
        coded = text.combine_chunks().dictionary_encode()
        # A lone character stays as it is, since a French keyboard's ² is not its 2.
        words = coded.dictionary.to_pylist()
        spellings = [normalize("NFKC", word) if len(word) > 1 else word for word in words]
        return cls(coded.indices.to_numpy(), spellings)

    def where(self, test: Callable[[str], object]) -> Flags:
        """Flag the rows whose cell passes a test."""
        return np.array([bool(test(word)) for word in self.spellings], bool)[self.codes]

    def saying(self, pattern: re.Pattern[str]) -> Flags:
        """Flag the rows whose cell is such a word, with underscores for spaces and punctuation."""
        return self.where(lambda word: pattern.fullmatch(column_name(word)))

    def controls(self) -> Flags:
        """Flag the rows that name a key or a mouse button. A digit among numbers is none."""
        is_coded = self.is_coded
        return self.where(lambda word: not (is_coded and word.isdigit()) and is_control(word))

    @property
    def is_coded(self) -> bool:
        """Whether it holds codes, whose meaning differs from system to system."""
        numbers = [word for word in self.spellings if word.isdigit()]
        return 2 * len(numbers) >= len(self.spellings) - 1 and any(len(n) > 1 for n in numbers)


@dataclass(frozen=True)
class EventRoles:
    """The columns that name an event's control, best first, and those that say what happened."""

    names: tuple[str, ...]
    values: tuple[str, ...]
    press: tuple[str, ...] = ()  # besides the usual words
    release: tuple[str, ...] = ()


def is_control(word: str) -> bool:
    """Return whether a word can be a key's name or a mouse button's."""
    return bool(key_named(word) or mouse_button_named(word) or mouse_button_named(f"mouse_{word}"))


def word_columns(sheet: Sheet) -> dict[str, Words]:
    """Return the columns that may hold names or kinds of events, or say 1 and 0."""
    return {
        name: Words.of(cells)
        for name, cells in sheet.columns.items()
        if name not in (*CLOCK_COLUMNS, *POINTER_NAMES)
        and not (movement_named(name) or pa.types.is_nested(cells.type))
        and (name in NAME_COLUMNS or len(cells.unique()) <= MAX_COLUMNS)
    }


def recognize_events(sheet: Sheet) -> EventRoles | None:
    """Return the roles of a table's columns if it is a list of events, and else None."""
    numbers = Numbers(sheet)
    if not any(map(_has_words, sheet.columns.values())):
        return None
    words = word_columns(sheet)
    verbs = [name for name, column in words.items() if _holds_verbs(name, column)]
    others = {name: column for name, column in words.items() if name not in verbs}
    flags = _flag_columns(others, numbers)
    if flags and not verbs and _has_analogue_column(sheet):
        # Telemetry has flags too, beside a gear of N, D or R, or a direction.
        flags = [name for name in flags if name in VALUE_COLUMNS or re.search("press|down", name)]
    amounts = [
        name
        for name in VALUE_COLUMNS
        if name in sheet.columns and not np.isnan(numbers.column(name).values).all()
    ]
    values = tuple(dict.fromkeys((*verbs, *flags, *amounts)))
    told = [words[name].saying(PRESS) | words[name].saying(RELEASE) for name in verbs]
    told += [~np.isnan(numbers.column(name).values) for name in (*flags, *amounts)]
    if not told:
        return None
    others = {name: column for name, column in others.items() if name not in values}
    names = _name_columns(others, np.any(told, axis=0))
    if names and (verbs or flags or _stands_alone(sheet, names[0], values)):
        return EventRoles(names, values)
    return None


def check_no_events(sheet: Sheet) -> None:
    """Raise if a column of text tells of presses, in a table that is no list of events to us."""
    numbers = Numbers(sheet)
    for name, cells in sheet.columns.items():
        if _has_words(cells) and numbers.column(name).unreadable.any():
            words = Words.of(cells).spellings[:MAX_COLUMNS]
            if any(map(MENTIONS_PRESS.search, (name, *words))):
                cause = f"its column {name} tells of presses, which are not understood"
                remedy = (
                    "Write each as a row with a time, a key and press or release. To import the "
                    "rest alone, name it with --channels."
                )
                raise PlayshardError(sheet.path, cause, remedy)


def _has_words(cells: pa.ChunkedArray) -> bool:
    """Tell cheaply whether a column has text other than numbers, as few tables' columns have."""
    if pa.types.is_dictionary(cells.type) or pa.types.is_large_string(cells.type):
        return True
    if cells.type != pa.string():
        return False
    return bool(pc.any(pc.match_substring_regex(cells, r"[^-+.,\d\s]")).as_py())


def _has_analogue_column(sheet: Sheet) -> bool:
    """Return whether a column has a number in every row, and moves up and down by fractions."""
    numbers = Numbers(sheet)
    names = (name for name in sheet.columns if name not in (*CLOCK_COLUMNS, *POINTER_NAMES))
    steps = (np.diff(numbers.column(name).values) for name in names if not movement_named(name))
    return any(one.min(initial=0) < 0 < one.max(initial=0) and (one % 1).any() for one in steps)


def _holds_verbs(name: str, column: Words) -> bool:
    """Return whether a column says what happened. Up and down among other keys are arrows."""
    presses, releases = column.saying(PRESS), column.saying(RELEASE)
    are_verbs = presses | releases
    if name in KEY_COLUMNS or are_verbs.sum() <= (column.controls() & ~are_verbs).sum():
        return False
    is_direction = column.where(lambda word: key_named(word) in ("left", "right")).any()
    return not is_direction and (name in VALUE_COLUMNS or bool(presses.any() and releases.any()))


def _flag_columns(words: dict[str, Words], numbers: Numbers) -> list[str]:
    """Return the columns of 1 and 0 that rise and fall in turn for each key of another column."""
    few = [name for name, column in words.items() if 1 < len(column.spellings) <= 3]
    flags = {name: numbers.column(name).values for name in few}
    flags = {name: values for name, values in flags.items() if {0, 1} <= set(np.unique(values))}
    keys = [
        column
        for column in (words.values() if flags else ())
        if column.where(lambda word: not word.isdigit() and is_control(word)).any()
    ]
    return [name for name in flags if any(_alternates(flags[name], column) for column in keys)]


def _alternates(values: Doubles, keys: Words) -> bool:
    rows = np.flatnonzero(keys.controls() & ~np.isnan(values))
    names = np.array([key_named(word) or word for word in keys.spellings])[keys.codes[rows]]
    order = np.argsort(names, kind="stable")
    released = values[rows][order] == 0
    follows_press = ~released[:-1] & (names[order][1:] == names[order][:-1])
    strays = released.sum() - (released[1:] & follows_press).sum()
    return bool(strays < STRAY_RELEASES * released.sum())


def _name_columns(words: dict[str, Words], told: Flags) -> tuple[str, ...]:
    """Return the columns that name the controls in the `told` rows, the best first."""
    filled = {name: column.where(bool) & told for name, column in words.items()}
    known = {name: column.controls() & told for name, column in words.items()}

    def is_candidate(name: str) -> bool:
        spelt = words[name].where(lambda word: not word.isdigit())
        is_mostly_known = 2 * known[name].sum() > filled[name].sum() and (known[name] & spelt).any()
        return bool(filled[name].any() and (name in NAME_COLUMNS or is_mostly_known))

    def rank(name: str) -> tuple[bool, bool, int]:
        has_keys = (known[name] & words[name].where(lambda word: not word.isdigit())).any()
        place = NAME_COLUMNS.index(name) if name in NAME_COLUMNS else len(NAME_COLUMNS)
        return not has_keys, len(words[name].spellings) < 2, place

    chosen, covered = [], np.zeros(len(told), bool)
    for name in sorted(filter(is_candidate, words), key=rank):
        # What is written beside another column's names, as a player's name is, names no control.
        if not (rank(name)[0] and (filled[name] & covered).any()):
            chosen.append(name)
            covered |= filled[name]
    return tuple(chosen)


def _stands_alone(sheet: Sheet, name: str, values: tuple[str, ...]) -> bool:
    """Return whether a table has nothing but a column of names and one of numbers.

    Beside other columns, those are more likely a player's name and a state value.
    """
    usual = {name, *CLOCK_COLUMNS, *POINTER_NAMES, *VALUE_COLUMNS}
    is_alone = all(column in usual or movement_named(column) for column in sheet.columns)
    is_named = name in NAME_COLUMNS and (name != "name" or "value" in values)
    return is_alone and is_named and bool(Numbers(sheet).column(name).unreadable.any())
