"""Turns decoded JSON objects into text columns. A number keeps the digits it was written with."""

import re
from collections.abc import Callable
from functools import partial, reduce
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake import limits
from orders_platform.intake.chunks import Chunk, Items, Refused
from orders_platform.intake.column_mapping import SOURCE, Layout, Shape, canonical
from orders_platform.intake.formats.json_objects import ENCODER, Objects
from orders_platform.intake.formats.json_text import BadLine, LongList, Twice, decode_line, mend_half_characters
from orders_platform.intake.formulas import apply_formulas
from orders_platform.intake.sums import fault
from orders_platform.model.fields import ITEM_FIELDS

NOT_VALUES = {bool: "true or false", dict: "an object", list: "a list"}
GIVEN_TWICE = "is given twice, with different values"
MONGO_TEXTS = {"$oid", "$date", "$uuid"}  # MongoDB writes such a value as an object with one of these keys
MONGO_NUMBERS = {"$numberDecimal", "$numberDouble", "$numberInt", "$numberLong"}
PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")

Reject = Callable[[int, str, str], None]  # takes the position, the problem and its code


class JsonCells:
    """The values that formulas and conditions read, by key or by dotted path."""

    def __init__(self, objects: Objects, layout: Layout) -> None:
        self.objects, self.layout, self.size = objects, layout, len(objects.values)
        self._keys: dict[str, list[str]] = {}
        for key in sorted(objects.keys()):
            self._keys.setdefault(canonical(key), []).append(key)

    def text(self, name: str) -> pa.Array:
        head, *path = [name] if canonical(name) in self._keys else name.split(".")
        values = [descend(value, path) for value in self._column(head)] if path else self._column(head)
        texts = [value.strip() if type(value) is str else self._as_text(value) for value in values]
        return pa.array(texts, pa.string())

    def below(self, path: str) -> tuple["JsonCells", list[int | None]]:
        head, *steps = path.split(".")
        objects: list[Any] = []
        counts: list[int | None] = []
        for value in self._column(head):
            found = _listed(value)
            for step in steps:
                found = [inner for entry in found for inner in _listed(descend(entry, [step]))]
            objects += found
            counts.append(None if value is None else len(found))
        return JsonCells(Objects(objects), self.layout), counts

    def _column(self, name: str) -> list[Any]:
        values, *others = [self.objects.column(key) for key in self._keys.get(canonical(name), [])] or [
            [None] * self.size
        ]
        return reduce(_either, others, values)

    def _as_text(self, value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, Twice):
            return fault(GIVEN_TWICE, "field_twice")
        if isinstance(value, dict | list):
            return _mongo_text(value, is_amount=False) or fault("is an object or a list, not a value", "bad_record")
        text = ENCODER.encode(value).decode()
        is_unclear = "." in text and (self.layout.feed.decimal_separator == "," or text[-4:-3] == ".")
        return text + "e0" if is_unclear and PLAIN_NUMBER.fullmatch(text) else text


def fill_chunk(chunk: Chunk, records: Objects, layout: Layout, shape: Shape) -> None:
    values = _field_values(records, layout, shape.unknown, shape, chunk.reject)
    items = values.pop("items", None)
    for field, column in values.items():
        chunk.columns[field] = _text(field, column, layout, chunk.numbers, chunk.reject)
    if items is not None:
        attach_items(chunk, items, layout, shape)
    if layout.sources:
        shape.note_sources(records.keys(), layout)
        apply_formulas(chunk, JsonCells(records, layout), layout)


def attach_items(chunk: Chunk, cells: list[Any], layout: Layout, shape: Shape) -> None:
    if set(map(type, cells)) != {list}:
        cells = [cell if type(cell) is list else _item_list(cell, at, chunk) for at, cell in enumerate(cells)]
    counts, items = list(map(len, cells)), list(chain.from_iterable(cells))
    ends: list[np.ndarray] = []

    def reject(item: int, problem: str, code: str) -> None:
        if not ends:
            ends.append(np.cumsum(counts))
        chunk.reject(int(np.searchsorted(ends[0], item, "right")), problem, code)

    objects = Objects(items, lambda position, _: reject(position, "items must be a list of objects", "bad_items"))
    values = _field_values(objects, layout, shape.unknown_item_keys, shape, reject, of_items=True)
    numbers: set[str] = set()
    columns = {field: _text(field, column, layout, numbers, reject) for field, column in values.items()}
    chunk.items = Items(np.array(counts), columns, numbers)


def _item_list(cell: Any, position: int, chunk: Chunk) -> list:
    if isinstance(cell, str):
        cell, *more = [None] if cell.strip().upper() in ("", "NULL", "N/A") else _decoded_cell(cell)
        if more or isinstance(cell, BadLine | LongList):
            chunk.reject(position, "items is not valid JSON", "bad_items")
            return []
    if isinstance(cell, Twice):
        chunk.reject(position, f"items {GIVEN_TWICE}", "field_twice")
        return []
    return _listed(cell)


def _decoded_cell(cell: str) -> list[Any]:
    mend_half_characters(data := bytearray(cell, "utf-8"))
    return decode_line(data) or [BadLine(cell, "")]


def _listed(value: Any) -> list:
    return value if isinstance(value, list) else [] if value is None else [value]


def _field_values(
    objects: Objects, layout: Layout, unknown: set[str], shape: Shape, reject: Reject, of_items: bool = False
) -> dict[str, list]:
    """Each of our fields that some object has, under whichever spelling each object uses."""
    values: dict[str, list] = {}
    for key in sorted(objects.keys()):
        routes = [(field, path) for field, path in routes_of(key, layout) if field in ITEM_FIELDS or not of_items]
        if not routes:
            unknown.add(key)
        for field, path in routes:
            if field.startswith(SOURCE):
                continue
            column = objects.column(key)
            if path:
                column = [descend(value, path) for value in column]
                if column.count(None) == len(column):
                    continue
            shape.mapping.setdefault(field, ".".join([key, *path]))
            values[field] = _either(values[field], column) if field in values else column
    if len(unknown) > limits.JSON_KEYS:
        raise Refused(f"its records have more than {limits.JSON_KEYS} different keys", "too_large")
    return values


def routes_of(key: str, layout: Layout) -> list[tuple[str, list[str]]]:
    """Each field that is in or below this key, with the further keys that lead to it."""
    routes: list[tuple[str, list[str]]] = [(field, []) for field in layout.fields_of(key)]
    return routes + layout.paths.get(canonical(key), [])


def descend(value: Any, path: list[str]) -> Any:
    """The value below these keys, or None. A key that is given twice is unclear, and so is all below it."""
    for step in path:
        if isinstance(value, Twice):
            return value
        if not isinstance(value, dict):
            return None
        wanted = canonical(step)
        value = value[step] if step in value else next((v for k, v in value.items() if canonical(k) == wanted), None)
    return value


def _either(first: list, second: list) -> list:
    """Merges the values of two spellings of a key."""
    for position, (one, other) in enumerate(zip(first, second, strict=True)):
        if one is None:
            first[position] = other
        elif other is not None and other != one:
            first[position] = Twice()
    return first


def _text(field: str, values: list, layout: Layout, numbers: set[str], reject: Reject) -> pa.Array:
    """Adds the field to `numbers` if it is an amount and none of its texts has a separator."""
    is_amount = field in layout.amounts or field in ITEM_FIELDS
    if set(map(type, values)) <= {str, NoneType}:
        column, is_number, texts = pa.array(values, pa.string(), from_pandas=False), None, values
    else:
        column, is_number, is_other = _tokens(values)
        texts = [
            _scalar(field, values[at], is_amount, layout, partial(reject, at)) for at in is_other.nonzero()[0].tolist()
        ]
        if texts:
            column = pc.replace_with_mask(column, is_other, pa.array(texts, pa.string()))
    if not is_amount:
        return column
    if "." not in (joined := "".join(filter(None, texts))) and "," not in joined:
        numbers.add(field)
    elif is_number is not None:
        column = pc.if_else(is_number, marked_as_numbers(column, layout), column)
    return column


def marked_as_numbers(numbers: pa.Array, layout: Layout) -> pa.Array:
    """Among amounts in text, an exponent marks the JSON numbers, so that 1.234 is never taken for 1234."""
    unclear = r"(\.[0-9]+)" if layout.feed.decimal_separator == "," else r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})"
    return pc.replace_substring_regex(numbers, unclear + r"\n?$", r"\1e0")


def _tokens(values: list) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Each value as a line of JSON; where it is a number; and where it is neither that nor null."""
    lines = ENCODER.encode_lines(values)
    data = np.frombuffer(lines, np.uint8)
    offsets = np.concatenate([[0], (data == ord("\n")).nonzero()[0] + 1], dtype=np.int32)
    first = data[offsets[:-1]]
    is_number, is_given = (first >= ord("-")) & (first <= ord("9")), first != ord("n")
    buffers = [np.packbits(is_given, bitorder="little"), offsets, lines]
    return (
        pa.Array.from_buffers(pa.string(), len(values), list(map(pa.py_buffer, buffers))),
        is_number,
        is_given ^ is_number,
    )


def _scalar(field: str, value: Any, is_amount: bool, layout: Layout, reject: Callable[[str, str], None]) -> str | None:
    """The text of a value that is not a number."""
    if type(value) is str:
        return value
    if type(value) is bool and layout.takes_booleans(field):
        return str(value).lower()
    if isinstance(value, Twice):
        reject(f"{field} {GIVEN_TWICE}", "field_twice")
        return None
    if text := _mongo_text(value, is_amount):
        return text
    reject(f"{field} is {NOT_VALUES.get(type(value), 'an object')}, not a value", "bad_record")
    return None


def _mongo_text(value: Any, is_amount: bool) -> str | None:
    """The value in an object such as {"$numberDecimal": "1.250"}. An exponent marks its point as a decimal one."""
    if type(value) is not dict or len(value) != 1 or value.keys().isdisjoint(MONGO_TEXTS | MONGO_NUMBERS):
        return None
    ((key, inner),) = value.items()
    if type(inner) not in (str, int):
        return _mongo_text(inner, is_amount)
    is_number = is_amount and key in MONGO_NUMBERS and PLAIN_NUMBER.fullmatch(str(inner))
    return f"{inner}e0" if is_number else str(inner)
