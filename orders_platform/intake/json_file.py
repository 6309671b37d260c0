"""JSON text to chunks of records: JSON Lines stream, other forms are read as one document."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from orders_platform.intake import limits
from orders_platform.intake.fields import Layout, Shape, canonical, listed
from orders_platform.intake.json_values import BAD_JSON, DECODER, descend, fill_chunk
from orders_platform.intake.records import Chunk, Refused
from orders_platform.intake.text import require_whole_lines

CHUNK_RECORDS = 8192
TOO_DEEP = "nested deeper than the limit of about 1,000 levels"  # Python's recursion limit
RAW_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
# The standard parser can say where a value ends, which objects one after another need.
SEQUENCE = json.JSONDecoder(parse_float=str.encode, parse_constant=str.encode)
BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
LINE = re.compile(r"[^\r\n]+")


class BadLine(NamedTuple):
    text: str
    problem: str


def read_json(blocks: Iterator[str], layout: Layout, shape: Shape) -> Iterator[Chunk]:
    first = next((block for block in blocks if not block.isspace()), "")
    blocks = chain([first], blocks)
    as_lines = _is_json_lines(first)
    shape.dialect["format"] = "json lines" if as_lines else "json"
    objects = 0
    for values in map(_lines, blocks) if as_lines else _document(blocks):
        for records in _batched(_orders(values, layout, shape)):
            chunk = Chunk(len(records), {})
            if set(map(type, records)) != {dict}:
                records = [_object(record, position, chunk) for position, record in enumerate(records)]
            fill_chunk(chunk, records, layout, shape)
            objects += chunk.size - len(chunk.unparsed)
            yield chunk
    if objects:
        shape.require_fields(layout)


def _is_json_lines(block: str) -> bool:
    """Indented objects start with a line that is not whole, and so may a damaged file of lines."""
    lines = [match[0] for match in islice(LINE.finditer(block), 20) if not match[0].isspace()]
    if not lines or len(block) >= limits.BLOCK_CHARS + limits.RECORD_CHARS:
        return False
    opening = lines[0].strip()
    if opening.startswith("[") or opening == "{" or opening.endswith(("[", "{")):
        return False
    whole = [line.lstrip().startswith("{") and line.rstrip().endswith("}") for line in lines]
    return whole[0] or any(is_whole and line[0] == "{" for is_whole, line in zip(whole, lines, strict=True))


def _lines(block: str) -> list[Any]:
    require_whole_lines(block)
    try:
        return DECODER.decode_lines(block)
    except BAD_JSON:
        return [value for line in LINE.findall(block) for value in _line(line)]


def _line(line: str) -> list[Any]:
    try:
        return [DECODER.decode(line)]
    except BAD_JSON:
        pass
    try:
        return list(_sequence(line))
    except RecursionError:
        return [BadLine(line, f"line is {TOO_DEEP}")]
    except ValueError as error:
        return [BadLine(line, f"line is not valid JSON ({getattr(error, 'msg', 'a value is unreadable')})")]


def _sequence(text: str) -> Iterator[Any]:
    position = 0
    while (position := BETWEEN_VALUES.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        start, (value, position) = position, SEQUENCE.raw_decode(text, position)
        if text.find("\\u", start, position) >= 0:
            json.dumps(value, ensure_ascii=False, default=repr).encode()  # half a surrogate pair is not text
        yield value


def _document(blocks: Iterator[str]) -> Iterator[list[Any]]:
    data = bytearray()
    for block in blocks:
        data += block.encode()
        if len(data) > limits.JSON_DOCUMENT_CHARS:
            limit = limits.JSON_DOCUMENT_CHARS // limits.MIB
            raise Refused(f"it is one JSON document of more than the limit of {limit} MiB; send JSON Lines")
    try:
        try:
            elements = RAW_ARRAY.decode(data)
        except msgspec.DecodeError:
            yield from _batched(_sequence(data.decode()))
        else:
            for batch in _batched(elements):
                yield list(map(DECODER.decode, batch))
    except RecursionError as error:
        raise Refused(f"it is {TOO_DEEP}") from error
    except (ValueError, msgspec.DecodeError) as error:
        raise Refused(f"the JSON is broken or cut off ({error}); ask for the file again") from error


def _orders(values: list[Any], layout: Layout, shape: Shape) -> list[Any]:
    id_key = shape.mapping.get("order_id", layout.names["order_id"])
    if not layout.feed.records and all(type(value) is dict and id_key in value for value in values):
        return values
    orders = []
    for value in values:
        for entry in value if type(value) is list else [value]:
            inner = _unwrap(entry, layout, shape) if type(entry) is dict else entry
            orders += inner if type(inner) is list and type(entry) is dict else [inner]
    return orders


def _unwrap(value: dict, layout: Layout, shape: Shape) -> Any:
    if key := layout.feed.records:
        if (inner := descend(value, key.split("."))) is None:
            if _is_order(value, layout):
                return value
            raise Refused(f"it has no key {key!r}, which `records` names; its keys are {listed(value)}")
        shape.dialect["records"] = key
        return inner
    if any(layout.fields_of(key) for key in value if not isinstance(value[key], list | dict)) and (
        _is_order(value, layout) or not any(_holds_orders(inner, layout) for inner in value.values())
    ):
        return value
    holders = [key for key, inner in value.items() if _holds_orders(inner, layout)]
    if len(holders) > 1:
        raise Refused(f"several keys hold orders: {listed(holders)}; name one in `records`")
    if not holders:
        lists = [inner for inner in value.values() if isinstance(inner, list)]
        return [] if lists and not any(lists) and not _is_order(value, layout) else value
    shape.dialect["records"] = holders[0]
    return value[holders[0]]


def _is_order(value: Any, layout: Layout) -> bool:
    name = layout.names["order_id"]
    wanted = {canonical(name), canonical(name.split(".")[0])}
    return isinstance(value, dict) and not wanted.isdisjoint(map(canonical, value))


def _holds_orders(value: Any, layout: Layout) -> bool:
    return any(_is_order(entry, layout) for entry in (value if isinstance(value, list) else [value]))


def _object(record: Any, position: int, chunk: Chunk) -> dict:
    if type(record) is dict:
        return record
    if not isinstance(record, BadLine):
        record = BadLine(json.dumps(record, default=bytes.decode), "record is not a JSON object")
    chunk.reject_line(position, record.text, record.problem)
    return {}


def _batched(values: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(values)
    while batch := list(islice(remaining, CHUNK_RECORDS)):
        yield batch
