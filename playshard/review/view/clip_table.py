"""Search, filter, sort and page a list of clips, or of left-out stretches.

The list stays a table of columns, so that each of those takes milliseconds for 100,000 rows.
"""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from math import isfinite
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from playshard.arrays import Flags
from playshard.errors import UsageError
from playshard.review.view.verdict_marks import Mark
from playshard.schemas.manifest import TableRow
from playshard.schemas.recording import DelaySource
from playshard.schemas.stored import Model

PAGE_ROWS = 50
# A longer menu is of no use. The search finds the others.
MENU_VALUES = 500
MENUS = ("map", "split", "player", "recording", "reason")

# Beside these a table has its scores, which are all its float32 columns.
ROWS = pa.schema(
    {
        "key": pa.string(),
        "version": pa.string(),  # changes with what the key stands for; null without frames
        **dict.fromkeys(("recording", "game", "map", "split", "delay", "labels"), pa.string()),
        "players": pa.list_(pa.string()),
        **dict.fromkeys(("start", "stop"), pa.float64()),  # seconds of the recording
        "frames": pa.int64(),
        "reason": pa.string(),  # why it is left out
        "note": pa.string(),
        "keep": pa.string(),  # the command that keeps what is left out
        "exclusion": pa.string(),  # the name of the one by which it has left the shards
    }
)

# A clip's doubt is what its confidence lacks of 1, and these on top. So a clip that is half
# painted over weighs as much as one of no confidence.
PAINT_DOUBT, UNMEASURED_DOUBT = 2.0, 0.25
# A wrong log outweighs all of those together, and a doubtful one weighs as much as no confidence.
WRONG_LOG_DOUBT, DOUBTFUL_LOG_DOUBT = 5.0, 1.0

# A time as the list shows it, such as 12:04.3. The tenths may be missing.
TIME = re.compile(r"(\d{1,9}):([0-5]\d)(?:\.(\d))?")


class Query(Model):
    """What the page asks of the list: its filters, its order and a page number."""

    show: Literal["clips", "excluded", "left out"] = "clips"
    search: str = Field("", max_length=500)
    map: str | None = None
    split: str | None = None
    player: str | None = None
    recording: str | None = None
    reason: str | None = None
    score: str | None = None
    lowest: float | None = None
    highest: float | None = None
    sort: str = "doubt"
    descending: bool = True
    page: int = Field(0, ge=0)
    at: str | None = None  # If a matching row has this key, its page is given instead.


class ClipTable:
    """A table of clips with the columns of `ROWS`, which answers a `Query` with one page."""

    def __init__(self, table: pa.Table, pseudonym: Callable[[str], str] | None = None) -> None:
        """Take rows in order of recording and time.

        `pseudonym` maps a player's real name to their pseudonym, so that a search finds them.
        """
        self.scores = [field.name for field in table.schema if field.type == pa.float32()]
        self.table, self._pseudonym = table.combine_chunks(), pseudonym

    def row(self, key: str) -> TableRow | None:
        place = pc.index(self.table["key"], key).as_py()
        return None if place < 0 else self.table.slice(place, 1).to_pylist()[0]

    def page(self, query: Query, marks: Mapping[str, Mark]) -> dict[str, Any]:
        """Return the page that a query asks for, or the last page if it is past the end.

        `marks` go by recording. They are added to its rows, and to their doubt.
        """
        chosen = self._matching(query)
        places = np.flatnonzero(chosen)
        values = self._doubt_with(marks) if query.sort == "doubt" else self._sorted_by(query.sort)
        direction = "descending" if query.descending else "ascending"
        places = places[pc.array_sort_indices(values.take(places), order=direction).to_numpy()]
        pages = max(-(-len(places) // PAGE_ROWS), 1)
        page = min(query.page, pages - 1)
        if query.at and (ranks := np.flatnonzero(self._having("key", query.at)[places])).size:
            page = int(ranks[0]) // PAGE_ROWS
        shown = self.table.take(places[page * PAGE_ROWS :][:PAGE_ROWS]).to_pylist()
        return {
            "total": len(places),
            "all": len(self.table),
            "page": page,
            "pages": pages,
            "first": page * PAGE_ROWS,
            "rows": [self._described(row, marks.get(row["recording"])) for row in shown],
            "menus": self._menus,
            "scores": [name for name in self.scores if self.table[name].null_count < len(chosen)],
        }

    def _described(self, row: TableRow, mark: Mark | None) -> dict[str, Any]:
        """Return a row as JSON data, with its known scores under `scores` and its `mark`."""
        scores = {name: row[name] for name in self.scores}
        known = {
            name: value for name, value in scores.items() if value is not None and isfinite(value)
        }
        columns = {name: row[name] for name in ROWS.names}
        return columns | {"scores": known, "mark": mark and mark._asdict()}

    def _matching(self, query: Query) -> Flags:
        """Flag the rows that pass the query's search, menus and range of scores."""
        chosen = self._found(query.search)
        for name in MENUS:
            if (wanted := getattr(query, name)) is not None:
                chosen &= self._having(name, wanted)
        if query.score is not None:
            values = self._score(query.score)
            # In the scores' own precision, or 0.9 would not be among those from 0.9 on.
            for limit, holds in ((query.lowest, pc.greater_equal), (query.highest, pc.less_equal)):
                if limit is not None:
                    chosen &= _flags(holds(values, pa.scalar(limit, pa.float32())))
        return chosen

    def _found(self, search: str) -> Flags:
        """Flag the rows that match every word of the search, or whose player has that real name."""
        found = np.ones(len(self.table), bool)
        # The list says "at 0:04.3", and that may be copied whole.
        words = re.sub(rf"(?<!\S)at\s+(?={TIME.pattern})", "", pc.utf8_lower(search).as_py())
        for word in words.split():
            named = _flags(pc.match_substring(self._text, word))
            found &= named | self._playing_at(time) if (time := TIME.fullmatch(word)) else named
        if self._pseudonym and search.strip():
            found |= self._having("player", self._pseudonym(search))
        return found

    def _playing_at(self, time: re.Match[str]) -> Flags:
        """Flag the rows that play during this tenth of a second, or this whole second."""
        minutes, seconds, tenths = time.groups()
        first = 600 * int(minutes) + 10 * int(seconds) + int(tenths or 0)
        last = first if tenths else first + 9
        # Rounded as the list rounds, so that a clip's own time does not find the one before it.
        start, stop = (np.floor(10 * self.table[end].to_numpy() + 0.5) for end in ("start", "stop"))
        return np.asarray((start <= last) & (np.maximum(stop, start + 1) > first))

    def _having(self, menu: str, value: str) -> Flags:
        """Flag the rows that have this value in a menu's column."""
        if menu != "player":
            return _flags(pc.equal(self.table[menu], value))
        players, found = self.table["players"], np.zeros(len(self.table), bool)
        rows = pc.list_parent_indices(players).filter(pc.equal(pc.list_flatten(players), value))
        found[rows.to_numpy()] = True
        return found

    def _score(self, name: str) -> pa.ChunkedArray:
        if name not in self.scores:
            raise UsageError(f"{name!r:.60}", "there is no such score", "Choose one of the menu.")
        return self.table[name]

    def _sorted_by(self, name: str) -> pa.Array:
        """Return the value by which each row is sorted in the order of this name."""
        if name == "time":
            return pa.array(np.arange(len(self.table)))
        if name == "unmeasured":
            return pa.array(self._unmeasured)
        if name == "player":
            return self._players.combine_chunks()
        column = self.table[name] if name in (*MENUS, "frames") else self._score(name)
        return column.combine_chunks()

    def _doubt_with(self, marks: Mapping[str, Mark]) -> pa.Array:
        """Return each row's doubt, with what its recording's mark adds."""
        added = [WRONG_LOG_DOUBT if mark.wrong else DOUBTFUL_LOG_DOUBT for mark in marks.values()]
        own = pc.index_in(self.table["recording"], pa.array(list(marks), pa.string()))
        by_row = pa.array(added, pa.float64()).take(own).fill_null(0)
        return pc.add(self._doubt, by_row.combine_chunks())

    @cached_property
    def _unmeasured(self) -> Flags:
        return self._having("delay", DelaySource.UNKNOWN.value)

    @cached_property
    def _doubt(self) -> pa.Array:
        """Score each row by how much it needs a look: low confidence, paint or an unknown delay."""

        def score(name: str, otherwise: float) -> Any:
            has = name in self.scores
            return self.table[name].fill_null(otherwise).to_numpy() if has else otherwise

        doubt = 1 - score("confidence", 1) + PAINT_DOUBT * score("painted", 0)
        return pa.array(doubt + UNMEASURED_DOUBT * self._unmeasured)

    @cached_property
    def _players(self) -> pa.ChunkedArray:
        return pc.binary_join(self.table["players"], " ")

    @cached_property
    def _text(self) -> pa.ChunkedArray:
        """Join each row's names into one lower-case text to search in."""
        names = ("key", "recording", "game", "map", "split", "labels", "reason")
        columns = [*(self.table[name] for name in names), self._players]
        texts = [column.cast(pa.large_string()) for column in columns]
        space = pa.scalar(" ", pa.large_string())
        return pc.utf8_lower(pc.binary_join_element_wise(*texts, space, null_handling="replace"))

    @cached_property
    def _menus(self) -> dict[str, dict[str, Any]]:
        """Return each menu's first values, and how many it has in all."""
        menus = {}
        for name in MENUS:
            has_lists = name == "player"
            column = pc.list_flatten(self.table["players"]) if has_lists else self.table[name]
            values = pc.unique(column).drop_null().sort()
            menus[name] = {"values": values[:MENU_VALUES].to_pylist(), "count": len(values)}
        return menus


def with_columns(table: pa.Table) -> pa.Table:
    """Cast a table's columns to the types of `ROWS`, and add the missing ones as nulls."""
    for field in ROWS:
        if field.name in table.column_names:
            place = table.schema.get_field_index(field.name)
            table = table.set_column(place, field, table[field.name].cast(field.type))
        else:
            table = table.append_column(field, pa.nulls(len(table), field.type))
    return table


def _flags(column: pa.ChunkedArray) -> Flags:
    return np.array(column.fill_null(False).to_numpy(), bool)
