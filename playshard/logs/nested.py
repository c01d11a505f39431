"""Unpack the nested cells that Parquet allows, so that a row is a moment and a list is flat.

A sheet goes in, and one with plainer columns comes out.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playshard.logs.lists import LONGEST_VECTOR, is_list
from playshard.logs.sheet import Sheet, column_name


def unpacked(sheet: Sheet) -> Sheet:
    """Return a table's first piece with a row for each moment, if it has them all in one row.

    Such a row has a list of records, or a long list for each value. Its other cells describe the
    session and often name the player, so they are dropped.
    """
    if len(sheet.lines) != 1:
        return sheet
    lists = {
        name: pc.list_flatten(cells) for name, cells in sheet.columns.items() if is_list(cells.type)
    }
    count = max(map(len, lists.values()), default=0)
    table = pa.table({name: items for name, items in lists.items() if len(items) == count})
    if not (count > LONGEST_VECTOR or (count and _has_records(table))):
        return sheet
    is_alone = table.num_columns == 1 and _has_records(table)
    outer = f"{table.column_names[0]}." if is_alone else ""
    while _has_records(table):
        table = table.flatten()
    names = (column_name(name.removeprefix(outer)) for name in table.column_names)
    return Sheet(sheet.path, dict(zip(names, table.columns, strict=True)), np.arange(count) + 1)


def with_flat_lists(sheet: Sheet) -> Sheet:
    """Return the sheet with each list of lists of numbers as one list, row after row."""
    return sheet.with_columns({name: _flat(cells) for name, cells in sheet.columns.items()})


def _has_records(table: pa.Table) -> bool:
    return any(pa.types.is_struct(column.type) for column in table.columns)


def _flat(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if isinstance(cells.type, pa.BaseExtensionType):
        cells = pa.chunked_array([chunk.storage for chunk in cells.chunks], cells.type.storage_type)
    if not (is_list(cells.type) and is_list(cells.type.value_type)):
        return cells
    items, rows = cells.combine_chunks(), np.arange(len(cells))
    while is_list(items.type):
        lengths = pc.list_value_length(items).fill_null(0).to_numpy()
        items, rows = pc.list_flatten(items), np.repeat(rows, lengths)
    starts = np.searchsorted(rows, np.arange(len(cells) + 1))
    missing = cells.is_null().combine_chunks()
    return pa.chunked_array([pa.LargeListArray.from_arrays(starts, items, mask=missing)])
