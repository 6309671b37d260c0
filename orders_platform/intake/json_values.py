"""Decoded JSON objects to text columns. A number keeps the digits it was written with."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain, repeat
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from orders_platform.intake import limits
from orders_platform.intake.fields import Layout, Shape, canonical
from orders_platform.intake.records import Chunk, Items, Refused
from orders_platform.settings.model import ITEM_FIELDS

# Numbers with a fraction or exponent become bytes: exact, and distinct from text.
DECODER = msgspec.json.Decoder(float_hook=str.encode)
BAD_JSON = (msgspec.DecodeError, RecursionError, UnicodeError)
NOT_VALUES = {bool: "true or false", dict: "an object", list: "a list"}

Reject = Callable[[int, str], None]


def fill_chunk(chunk: Chunk, records: list[dict], layout: Layout, shape: Shape) -> None:
    values = _field_values(records, layout, shape.unknown, shape, chunk.reject)
    items = values.pop("items", None)
    shape.has_item_columns |= items is None and any(field in values for field in ITEM_FIELDS)
    for field, column in values.items():
        chunk.columns[field] = _text(field, column, layout, chunk, chunk.reject)
    if items is not None:
        attach_items(chunk, items, layout, shape)


def attach_items(chunk: Chunk, cells: list[Any], layout: Layout, shape: Shape) -> None:
    if set(map(type, cells)) != {list}:
        cells = [cell if type(cell) is list else _item_list(cell, at, chunk) for at, cell in enumerate(cells)]
    counts, items = list(map(len, cells)), list(chain.from_iterable(cells))
    ends: list[np.ndarray] = []

    def reject(item: int, problem: str) -> None:
        if not ends:
            ends.append(np.cumsum(counts))
        chunk.reject(int(np.searchsorted(ends[0], item, "right")), problem)

    if set(map(type, items)) - {dict}:
        for position, item in enumerate(items):
            if type(item) is not dict:
                reject(position, "items must be a list of objects")
                items[position] = {}
    values = _field_values(items, layout, shape.unknown_item_keys, shape, reject, of_items=True)
    chunk.items = Items(
        counts, {field: _text(field, column, layout, chunk, reject) for field, column in values.items()}
    )


def _item_list(cell: Any, position: int, chunk: Chunk) -> list:
    if isinstance(cell, str):
        try:
            cell = None if cell.strip().upper() in ("", "NULL", "N/A") else DECODER.decode(cell)
        except BAD_JSON:
            chunk.reject(position, "items is not valid JSON")
            return []
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def _field_values(
    objects: list[dict], layout: Layout, unknown: set[str], shape: Shape, reject: Reject, of_items: bool = False
) -> dict[str, list]:
    """Each of our fields that some object has, under whichever spelling each object uses."""
    values: dict[str, list] = {}
    for key in sorted(set().union(*objects)):
        routes = [(field, path) for field, path in _routes(key, layout) if field in ITEM_FIELDS or not of_items]
        if not routes:
            unknown.add(key)
        for field, path in routes:
            column = list(map(dict.get, objects, repeat(key)))  # type: ignore[call-overload]
            if path:
                column = [descend(value, path) for value in column]
                if column.count(None) == len(column):
                    continue
            shape.mapping.setdefault(field, ".".join([key, *path]))
            values[field] = _either(field, values[field], column, reject) if field in values else column
    if len(unknown) > limits.JSON_KEYS:
        raise Refused(f"its records have more than {limits.JSON_KEYS} different keys")
    return values


def _routes(key: str, layout: Layout) -> list[tuple[str, list[str]]]:
    routes: list[tuple[str, list[str]]] = [(field, []) for field in layout.fields_of(key)]
    for field, name in layout.feed.columns.items():
        head, *path = name.split(".")
        if path and canonical(head) == canonical(key):
            routes.append((field, path))
    return routes


def descend(value: Any, path: list[str]) -> Any:
    for step in path:
        if not isinstance(value, dict):
            return None
        wanted = canonical(step)
        value = value[step] if step in value else next((v for k, v in value.items() if canonical(k) == wanted), None)
    return value


def _either(field: str, first: list, second: list, reject: Reject) -> list:
    for position, (one, other) in enumerate(zip(first, second, strict=True)):
        if one is None:
            first[position] = other
        elif other is not None and other != one:
            reject(position, f"{field} is given twice, with different values")
    return first


def _text(field: str, values: list, layout: Layout, chunk: Chunk, reject: Reject) -> pa.Array:
    is_amount = field in layout.amounts or field in ITEM_FIELDS
    if not is_amount:
        with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
            return pa.array(values, pa.string(), from_pandas=False)
    kinds = set(map(type, values)) - {NoneType}
    if kinds - {str, bytes, int}:
        values = [_scalar(field, value, layout, partial(reject, position)) for position, value in enumerate(values)]
    if is_amount:
        texts = "".join(filter(str.__instancecheck__, values)) if str in kinds else ""
        if "." not in texts and "," not in texts:
            chunk.numbers.add(field)
        elif bytes in kinds:
            values = _marked(values, every=layout.feed.decimal_separator == ",")
    if kinds == {int}:
        with suppress(OverflowError):
            return pa.array(values, pa.int64(), from_pandas=False).cast(pa.string())
    if int in kinds:
        values = [str(value) if type(value) is int else value for value in values]
    return pa.array(values, pa.string(), from_pandas=False)


def _scalar(field: str, value: Any, layout: Layout, reject: Callable[[str], None]) -> Any:
    if type(value) is bool and field in layout.extra_columns:
        return str(value).lower()
    if what := NOT_VALUES.get(type(value)):
        reject(f"{field} is {what}, not a value")
        return None
    return value


def _marked(values: list, every: bool) -> list:
    """Among amounts in text, an exponent marks the JSON numbers, so that 1.234 is never taken for 1234."""
    return [
        value + b"e0"
        if type(value) is bytes and (every or value[-4:-3] == b".") and b"e" not in value.lower()
        else value
        for value in values
    ]
