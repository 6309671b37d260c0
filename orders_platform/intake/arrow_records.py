"""Turns chunks into Arrow batches of trimmed text in one spelling. Small files share a batch and its fixed costs."""

from collections.abc import Collection, Iterable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.amount_columns import AmountReader, Amounts
from orders_platform.intake.chunks import Chunk
from orders_platform.intake.deletions import DELETED, mark_deletions
from orders_platform.intake.record_set import RecordSet, sparse
from orders_platform.intake.short_numbers import ITEM_NUMBERS, ORDER_NUMBERS, item_numbers
from orders_platform.intake.time_columns import time_columns
from orders_platform.intake.values import ids
from orders_platform.intake.values.line_discounts import before_discounts
from orders_platform.intake.values.respelling import all_bytes, has_only
from orders_platform.model.fields import AMOUNT_FIELDS, ITEM_FIELDS, ORDER_FIELDS, TIME_FIELDS, fields_of_kind

TEXT = pa.string()
NO_TEXT = pa.scalar(None, TEXT)
VISIBLE = bytes(range(0x21, 0x7F))  # ASCII without spaces
ITEM = pa.struct([*((field, TEXT) for field in ITEM_FIELDS), *ITEM_NUMBERS])
RESPELLED = (*TIME_FIELDS, *AMOUNT_FIELDS)  # these also travel as they were sent, for the quarantine
UPDATES = "_updates"  # the `updated_at` of each row of an order, where they differ

Columns = dict[str, pa.Array]  # those of `record_schema` that a batch has values in


def record_schema(extra_columns: Iterable[str]) -> pa.Schema:
    """A row is a record, or the `summary` that closes a file."""
    fields = dict.fromkeys([*ORDER_FIELDS, *extra_columns])
    text = [*fields, *(f"_{field}_sent" for field in RESPELLED), "problem", "_problem_codes", "line", "summary"]
    place = [("file_id", pa.int32()), ("_feed", pa.int32()), ("record_number", pa.int64())]
    others = [("items", pa.list_(ITEM)), ("item_count", pa.int64()), (DELETED, pa.bool_()), (UPDATES, pa.list_(TEXT))]
    return pa.schema([*place, *((name, TEXT) for name in text), *others, *ORDER_NUMBERS])


def kind_of(chunk: Chunk) -> tuple:
    """Chunks of one feed and kind can share a batch."""
    return tuple(holder and (frozenset(holder.numbers), frozenset(holder.plain)) for holder in (chunk, chunk.items))


def record_batch(columns: Columns, schema: pa.Schema) -> pa.RecordBatch:
    size = len(columns["file_id"])
    arrays = [columns[field.name] if field.name in columns else pa.nulls(size, field.type) for field in schema]
    return pa.record_batch(arrays, schema)


def item_columns(items: pa.StructArray, counts: np.ndarray) -> Columns:
    """Gives each record its number of `items`, in turn. Both columns are null for a record without any."""
    offsets = pa.array(np.concatenate([[0], np.cumsum(counts)]), pa.int32())
    return {
        "items": pa.ListArray.from_arrays(offsets, items, mask=pa.array(counts == 0)),
        "item_count": pa.array(counts, pa.int64(), mask=counts == 0),  # Sail's `size` is as slow as the sums
    }


class BatchBuilder(RecordSet):
    def build(self, feed: int) -> Columns:
        columns = _joined([chunk.columns for chunk in self.chunks], self.sizes, self.chunks[0].plain)
        columns = mark_deletions(columns, self.layout.markers, self.feed, self.reject)
        columns |= {f"_{field}_sent": _unmarked(columns[field]) for field in RESPELLED if field in columns}
        columns |= self._texts(columns) | time_columns(self, columns)
        columns |= self._amounts_and_items(columns)
        columns |= {
            "file_id": pa.array(np.array([piece.file_id for piece in self.pieces], np.int32)[self.piece_of]),
            "_feed": pa.array(np.full(self.size, feed, np.int32)),
            "record_number": pa.array(np.concatenate([piece.record_numbers() for piece in self.pieces])),
            "problem": sparse({row: "; ".join(p)[:2000] for row, p in self.problems.items()}, self.size),
            "_problem_codes": sparse({row: ",".join(p.values()) for row, p in self.problems.items()}, self.size),
            "line": sparse(self.lines, self.size),
        }
        return {name: column for name, column in columns.items() if column.null_count < self.size}

    def _texts(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        """The ids, the status and the currency, cleaned. A NUL stands where data was lost, so it costs its record."""
        cleaned = {}
        for field in fields_of_kind(self.layout.extra_columns, "string"):
            if field not in columns or field in self.chunks[0].plain:
                continue
            if b"\0" in all_bytes(columns[field]):
                for row in pc.indices_nonzero(pc.match_substring(columns[field], "\0")).to_pylist():
                    self.reject_value(row, field, columns[field][row].as_py(), "has a NUL character", "bad_record")
            if field in ("order_id", "customer_id", "currency"):
                cleaned[field], rounded = ids.mended(columns[field], is_order_id=field == "order_id")
                for row in rounded:
                    fault = "has lost digits in a spreadsheet; export it as text"
                    self.reject_value(row, field, cleaned[field][row].as_py(), fault, "rounded_id")
            if field in ("customer_id", "status"):
                cleaned[field] = ids.composed(cleaned.get(field, columns[field]))
        return cleaned

    def _amounts_and_items(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        """Also gives the currency, which the amounts may name."""
        first, rows = self.chunks[0], np.arange(self.size)
        of_orders = [
            Amounts(field, columns[field], rows, field in first.numbers, field in first.plain)
            for field in fields_of_kind(self.layout.extra_columns, "money", "integer")
            if field in columns
        ]
        counts, groups = self._item_groups(columns)
        stated = columns.get("currency", pa.nulls(self.size, TEXT))
        reader = AmountReader(self, stated, chain(of_orders, *(group for _, group in groups)))
        result = {column.field: reader.respelled(column) for column in of_orders} | {"currency": reader.currencies}
        if not groups:
            return result
        parts = [_as_items({c.field: reader.respelled(c) for c in group}, len(owners)) for owners, group in groups]
        items = parts[0]
        if len(parts) > 1:
            in_order = np.argsort(np.concatenate([owners for owners, _ in groups]), kind="stable")
            items = pa.concat_arrays(parts).take(in_order)
        return result | item_columns(items, counts)

    def _item_groups(self, columns: dict[str, pa.Array]) -> tuple[np.ndarray, list[tuple[np.ndarray, list[Amounts]]]]:
        """How many items each record has; and the listed items and the records' own, each with the rows they belong to.

        A record that lists no items is its own single item, unless its item cells are all empty.
        """
        counts, groups, first = np.zeros(self.size, np.int32), [], self.chunks[0]
        if listed := [chunk.items for chunk in self.chunks if chunk.items]:
            counts, numbers, plain = np.concatenate([i.counts for i in listed]), listed[0].numbers, listed[0].plain
            values = _joined([items.columns for items in listed], [int(items.counts.sum()) for items in listed], plain)
            rows = np.repeat(np.arange(self.size), counts)
            amounts = [Amounts(f, values[f], rows, f in numbers, f in plain) for f in ITEM_FIELDS if f in values]
            groups.append((rows, amounts))
        extras = self.layout.extra_columns
        if own := [field for field in ITEM_FIELDS if field in columns and extras.get(field, "money") == "money"]:
            is_item = (counts == 0) & np.any([np.asarray(columns[field].is_valid()) for field in own], axis=0)
            rows = np.flatnonzero(is_item)
            groups.append(
                (
                    rows,
                    [Amounts(f, columns[f].filter(is_item), rows, f in first.numbers, f in first.plain) for f in own],
                )
            )
            counts += is_item
        return counts, groups


def _unmarked(values: pa.Array) -> pa.Array:
    """The values without the exponent by which a parser has marked those that were numbers in their file."""
    return pc.replace_substring_regex(values, r"(\.[0-9]+)e0$", r"\1") if b"e" in all_bytes(values) else values


def _as_items(fields: dict[str, pa.Array], size: int) -> pa.StructArray:
    fields = before_discounts(fields)
    arrays = [fields[field] if field in fields else pa.nulls(size, TEXT) for field in ITEM_FIELDS]
    return pa.StructArray.from_arrays([*arrays, *item_numbers(fields, size)], fields=list(ITEM))


def _joined(parts: list[dict[str, pa.Array]], sizes: list[int], plain: Collection[str]) -> dict[str, pa.Array]:
    """Each field over all parts, trimmed, with empty as null."""
    columns = {}
    for field in set().union(*parts):
        arrays = [p[field] if field in p else pa.nulls(size, TEXT) for p, size in zip(parts, sizes, strict=True)]
        columns[field] = pa.concat_arrays(arrays) if len(arrays) > 1 else arrays[0]
        if field not in plain:
            trimmed = columns[field] if has_only(columns[field], VISIBLE) else pc.utf8_trim_whitespace(columns[field])
            empty = pc.equal(pc.binary_length(trimmed), 0)
            columns[field] = pc.if_else(empty, NO_TEXT, trimmed) if empty.true_count else trimmed
    return columns
