"""Finds the rows of line-item files that make one record, wherever they stand in their file.

The reader does this because it has each file whole. Grouping in the engine takes a shuffle, and many times the memory.
"""

from collections.abc import Collection, Iterator
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.arrow_records import Columns
from orders_platform.intake.column_mapping import Layout
from orders_platform.intake.folding import Orders
from orders_platform.intake.refund_rows import Row, refund_times

ROWS_AT_ONCE = 32_768
NUMBER, LONG_TEXT = pa.int64(), pa.large_string()  # a file's column may pass 2 GB
MOST_TURNS = 256  # each may take rows from every part, if a file is not sorted


def fold_line_items(parts: list[Columns], layout: Layout, reversal_statuses: Collection[str]) -> Iterator[Columns]:
    """One record for each order in `parts`, which are all the rows of some files."""
    keys, numbers = _order_keys(parts), _whole(parts, "record_number").to_numpy()
    if layout.feed.reversals == "separate":
        keys = _pairs(keys, _refund_keys(parts, keys, numbers, layout, reversal_statuses))
    in_order = np.lexsort((numbers, keys))
    starts = np.flatnonzero(np.diff(keys[in_order], prepend=-1))
    cuts = np.flatnonzero(np.diff(starts // max(ROWS_AT_ONCE, len(keys) // MOST_TURNS), prepend=-1))
    bounds = np.append(starts, len(keys))
    for first, last in pairwise([*cuts, len(starts)]):
        rows = _rows_at(parts, in_order[bounds[first] : bounds[last]])
        yield Orders(rows, starts[first:last] - bounds[first]).folded(layout)


def _whole(parts: list[Columns], name: str, kind: pa.DataType = NUMBER) -> pa.Array:
    """One column of all parts."""
    return pa.concat_arrays([part.get(name, pa.nulls(len(part["file_id"]))).cast(kind) for part in parts])


def _rows_at(parts: list[Columns], positions: np.ndarray) -> Columns:
    """Takes from each part by itself, as joining the parts first would double the memory."""
    starts = np.cumsum([0, *(len(part["file_id"]) for part in parts)])
    ascending = np.argsort(positions, kind="stable")
    of_parts = np.split(positions[ascending], np.searchsorted(positions[ascending], starts[1:-1]))
    taken = [
        {name: column.take(own - start) for name, column in part.items()}
        for part, own, start in zip(parts, of_parts, starts[:-1], strict=True)
        if len(own)
    ]
    kinds = {name: column.type for part in taken for name, column in part.items()}
    rows = {name: _whole(taken, name, kind) for name, kind in kinds.items()}
    if (np.diff(positions) > 0).all():
        return rows
    as_asked = np.argsort(ascending)
    return {name: column.take(as_asked) for name, column in rows.items()}


def _order_keys(parts: list[Columns]) -> np.ndarray:
    """A number for each file and order. Rows without an id stay apart."""
    ids = _whole(parts, "order_id", LONG_TEXT).dictionary_encode().indices.fill_null(-1).to_numpy()
    return _pairs(_whole(parts, "file_id").to_numpy(), np.where(ids < 0, len(ids) + np.arange(len(ids)), ids))


def _refund_keys(
    parts: list[Columns], orders: np.ndarray, numbers: np.ndarray, layout: Layout, reversal_statuses: Collection[str]
) -> np.ndarray:
    """A number for each time of a refund, and 0 for the rows of a sale. Python sees only orders that may have one."""
    statuses = pc.utf8_lower(_whole(parts, "status", LONG_TEXT))
    is_reversal = pc.is_in(statuses, pa.array([status.lower() for status in reversal_statuses], LONG_TEXT))
    totals, items = _whole(parts, "total_amount", pa.float64()), pa.concat_arrays(list(map(_item_sums, parts)))
    is_suspect = pc.or_(is_reversal, pc.less(pc.min_element_wise(totals, items), 0).fill_null(False))
    chosen = np.flatnonzero(np.isin(orders, orders[np.asarray(is_suspect)]))
    chosen = chosen[np.lexsort((numbers[chosen], orders[chosen]))]

    columns = (_whole(parts, "order_ts", LONG_TEXT), pc.if_else(statuses.is_valid(), is_reversal, None), totals, items)
    rows = zip(orders[chosen].tolist(), map(Row, *(column.take(chosen).to_pylist() for column in columns)), strict=True)
    times = []
    for _, of_order in groupby(rows, itemgetter(0)):
        times += refund_times([row for _, row in of_order], layout.feed.rows_add_up)
    keys = np.zeros(len(orders), np.int64)
    keys[chosen] = pa.array(times, LONG_TEXT).dictionary_encode().indices.fill_null(-1).to_numpy() + 1
    return keys


def _item_sums(rows: Columns) -> pa.Array:
    """About what each row's items come to."""
    if "items" not in rows:
        return pa.nulls(len(rows["file_id"]), pa.float64())
    counts, items = rows["item_count"].fill_null(0).to_numpy(), rows["items"].flatten()
    line, quantity, price = (items.field(name).cast("float64") for name in ("line_amount", "quantity", "unit_price"))
    amounts = pc.coalesce(line, pc.multiply(quantity, price), 0.0).to_numpy()
    return pa.array(np.bincount(np.repeat(np.arange(len(counts)), counts), amounts, len(counts)), pa.float64())


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Numbers the distinct pairs from 0, in the order in which they first come."""
    return pa.array(first.astype(np.int64) << 32 | second).dictionary_encode().indices.to_numpy()
