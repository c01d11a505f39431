"""Read columns whose cells are lists, such as a stick's two axes or the names of pressed keys.

A column of Arrow lists or of text goes in, and flat columns come out.
"""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.arrays import Doubles, Integers
from playshard.logs.numbers import NUMBER
from playshard.schemas.keys import PUNCTUATION

LIST_TEXT = r"^\s*([\[(][^\[\]{}]*[\])])?\s*$"
# A longer list is a picture or an embedding, and no set of controls.
LONGEST_VECTOR = 128
# These keys' signs also separate a list's items.
SIGN_NAMES = {" ": "space", "+": "equal"} | {sign: PUNCTUATION[sign] for sign in ",;[]"}
QUOTED_SIGN = r"""((?:^\[|,)\s*)['"]%s['"]"""


def holds_lists(cells: pa.ChunkedArray) -> bool:
    """Return whether a column's cells are flat lists, as an Arrow type or as text like `[1, 2]`."""
    if cells.type != pa.string():
        return is_list(cells.type) and not pa.types.is_nested(cells.type.value_type)
    opened = pc.any(pc.or_(pc.starts_with(cells, "["), pc.starts_with(cells, "("))).as_py()
    return bool(opened and pc.all(pc.match_substring_regex(cells, LIST_TEXT)).as_py())


def is_list(kind: pa.DataType) -> bool:
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(kind) for test in tests)


class Lists:
    """A column with each cell split into items.

    A cell may be an Arrow list, text such as `[0.5, 1]` or `w+shift`, or a single value. With
    `spelt`, each character is an item, as in `WA`.
    """

    def __init__(self, cells: pa.ChunkedArray, spelt: bool = False) -> None:
        self._count = len(cells)
        self._missing = cells.is_null().to_numpy()
        if spelt:
            text = pc.replace_substring_regex(cells.cast(pa.string()), "^-$", "")
            cells = pc.split_pattern(pc.replace_substring_regex(text, "(.)", r"\1 "), " ")
        elif not is_list(cells.type):
            text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
            if holds_lists(text):
                self._missing = self._missing | pc.equal(text, "").fill_null(True).to_numpy()
            text = pc.replace_substring_regex(text, r"(?i)\b(left|right) (shift|ctrl|alt)", r"\2")
            if pc.any(pc.match_substring_regex(text, QUOTED_SIGN % "[ ,;[\\]+]")).as_py():
                for sign, name in SIGN_NAMES.items():
                    pattern = QUOTED_SIGN % f"\\{sign}"
                    text = pc.replace_substring_regex(text, pattern, rf"\1{name}")
            text = pc.replace_substring_regex(text, r"(\de)\+", r"\1")
            cells = pc.split_pattern_regex(text, r"""[\s,;|+'"()\[\]]+""")
        lists = cells.combine_chunks()
        items = pc.utf8_lower(pc.list_flatten(lists).cast(pa.string()).fill_null("nan"))
        filled = pc.not_equal(items, "").to_numpy(zero_copy_only=False)
        self._items = items.filter(filled)
        self._rows: Integers = pc.list_parent_indices(lists).to_numpy()[filled]

    @cached_property
    def names(self) -> list[str]:
        """The distinct items of all the lists, in lower case."""
        return list(self._items.unique().to_pylist())

    def lengths(self) -> Integers:
        return np.bincount(self._rows, minlength=self._count)

    def vector_length(self) -> int:
        """Return how many numbers each list has, or 0 if lengths differ or items are words."""
        lengths = np.unique(self.lengths()[~self._missing])
        words = pc.is_in(self._items, pa.array(["true", "false", "nan", "none", "null"]))
        numeric = pc.all(pc.or_(words, pc.match_substring_regex(self._items, NUMBER))).as_py()
        fits = numeric and len(lengths) == 1 and lengths[0] <= LONGEST_VECTOR
        return int(lengths[0]) if fits else 0

    def item(self, place: int) -> pa.Array:
        """Return the item at index `place` of each row's list, or null where it has none."""
        lengths = self.lengths()
        return self._items.take(pa.array(lengths.cumsum() - lengths + place, mask=lengths <= place))

    def has(self, items: Collection[str]) -> Doubles:
        """Return 1 where a row's list holds one of `items`, 0 where not, and NaN for no list."""
        found = pc.is_in(self._items, pa.array(items, pa.string())).to_numpy(zero_copy_only=False)
        down = np.zeros(self._count)
        down[self._rows[found]] = 1
        return np.where(self._missing, np.nan, down)

    def presses(self) -> dict[str, int]:
        """Count for each item the rows that have it, and follow a row that does not."""
        coded = self._items.dictionary_encode()
        pairs = np.unique(
            coded.indices.to_numpy().astype(np.int64) * (self._count + 1) + self._rows
        )
        counts = np.bincount(pairs[np.diff(pairs, prepend=-2) > 1] // (self._count + 1))
        return dict(zip(coded.dictionary.to_pylist(), counts.tolist(), strict=True))

    def has_named(self, name: str, naming: Callable[[str], str | None]) -> Doubles:
        """Return for each row whether its list holds an item that `naming` translates to `name`.

        The values are 1, 0, or NaN where the row has no list.
        """
        return self.has([item for item in self.names if naming(item) == name])
