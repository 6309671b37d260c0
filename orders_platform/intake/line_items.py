"""Finds the rows of line-item files that make one record, wherever they stand in their file.

The reader does this because it has each file whole. Grouping in the engine takes a shuffle, and many times the memory.
"""

from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.arrow_records import Columns
from orders_platform.intake.column_mapping import Layout
from orders_platform.intake.folding import Orders

ROWS_AT_ONCE = 32_768


def fold_line_items(parts: list[Columns], layout: Layout, reversal_statuses: Collection[str]) -> Iterator[Columns]:
    """One record for each order in `parts`, which are all the rows of some files. It empties `parts`."""
    rows = _end_to_end(parts)
    keys = _order_keys(rows)
    if layout.feed.reversals == "separate" and "order_ts" in rows:
        keys = _pairs(keys, _refund_times(rows, keys, reversal_statuses))
    in_order = np.lexsort((rows["record_number"].to_numpy(), keys))
    starts = np.flatnonzero(np.diff(keys[in_order], prepend=-1))
    cuts = np.flatnonzero(np.diff(starts // ROWS_AT_ONCE, prepend=-1))
    ends = np.append(starts, len(keys))
    for first, last in pairwise([*cuts, len(starts)]):
        yield Orders(rows, in_order[ends[first] : ends[last]], starts[first:last] - ends[first]).folded(layout)


def _end_to_end(parts: list[Columns]) -> Columns:
    sizes, rows = [len(part["file_id"]) for part in parts], {}
    for name, kind in {name: column.type for part in parts for name, column in part.items()}.items():
        kind = pa.large_string() if kind == pa.string() else kind  # a file's column may pass 2 GB
        columns = [part.pop(name, pa.nulls(size)).cast(kind) for part, size in zip(parts, sizes, strict=True)]
        rows[name] = pa.concat_arrays(columns)
    parts.clear()
    return rows


def _order_keys(rows: Columns) -> np.ndarray:
    """A number for each file and order. Rows without an id stay apart."""
    size = len(rows["file_id"])
    ids = rows.get("order_id", pa.nulls(size, pa.string())).dictionary_encode().indices.fill_null(-1).to_numpy()
    return _pairs(rows["file_id"].to_numpy(), np.where(ids < 0, size + np.arange(size), ids))


def _refund_times(rows: Columns, orders: np.ndarray, reversal_statuses: Collection[str]) -> np.ndarray:
    """A number for the time of each refund's row, and 0 for the others. A refund must not be netted into its sale."""
    never, signs = len(orders) + 1, _signs(rows)
    times = np.where(rows["order_ts"].is_valid(), pc.rank(rows["order_ts"], tiebreaker="dense"), never).astype(np.int64)

    def earliest(among: np.ndarray) -> np.ndarray:
        of_orders = np.full(orders.max() + 1, never)
        np.minimum.at(of_orders, orders, among)
        return of_orders[orders]

    sold_at = earliest(np.where(signs >= 0, times, never))
    is_refund = (signs < 0) & (times != np.where(sold_at == never, earliest(times), sold_at))
    if "status" in rows:
        statuses = pa.array([status.lower() for status in reversal_statuses], rows["status"].type)
        is_refund |= np.asarray(pc.is_in(pc.utf8_lower(rows["status"]), statuses))
    return np.where(is_refund & (times != never), times, 0)


def _signs(rows: Columns) -> np.ndarray:
    """The sign of what each row's items come to, and NaN where that is unknown."""
    if "items" not in rows:
        return np.full(len(rows["file_id"]), np.nan)
    counts, items = rows["item_count"].fill_null(0).to_numpy(), rows["items"].flatten()
    line, quantity, price = (items.field(name).cast("float64") for name in ("line_amount", "quantity", "unit_price"))
    amounts = pc.coalesce(line, pc.multiply(quantity, price)).to_numpy(zero_copy_only=False)
    sums = np.bincount(np.repeat(np.arange(len(counts)), counts), amounts, len(counts))
    return np.where(counts > 0, np.sign(sums), np.nan)


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Numbers the distinct pairs from 0, in the order in which they first come."""
    return pa.array(first.astype(np.int64) << 32 | second).dictionary_encode().indices.to_numpy()
