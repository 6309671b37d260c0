"""Reads JSON text as chunks of records. JSON Lines stream, and other forms are held as one document.

Records that share a form are read as columns. The others, and all of a short file, are decoded as Python objects.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, compress, groupby, islice, pairwise
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc

from orders_platform.intake import limits
from orders_platform.intake.chunks import Chunk, Refused, interleave
from orders_platform.intake.column_mapping import Layout, Shape
from orders_platform.intake.formats.json_form import form_of
from orders_platform.intake.formats.json_objects import Objects
from orders_platform.intake.formats.json_regular import Block
from orders_platform.intake.formats.json_text import (
    HALF_CHARACTER,
    BadLine,
    LongList,
    batched,
    decode_each,
    decode_line,
    in_blocks,
    mend_half_characters,
    split_document,
)
from orders_platform.intake.formats.json_values import JsonCells, fill_chunk
from orders_platform.intake.formats.json_wrappers import OrderFinder
from orders_platform.intake.formats.text import require_whole_lines
from orders_platform.intake.formulas import any_holds

SAMPLE_RECORDS = 7  # of a block, whose forms are tried
RARE = 0.05  # a form that a smaller share of the records has is not used
SHORTEST_RECORD = 40  # about
WORTH_A_FORM = 500  # records that repay the making of its pattern
LINE = re.compile(r"[^\r\n]+")


def read_json(blocks: Iterator[str], layout: Layout, shape: Shape) -> Iterator[Chunk]:
    first = next((block for block in blocks if not block.isspace()), "")
    as_lines = _is_json_lines(first)
    shape.dialect["format"] = "json lines" if as_lines else "json"
    blocks = chain([first], blocks)
    finder, objects = OrderFinder(layout, shape), 0
    for data in map(_whole_lines, blocks) if as_lines else [_whole_document(blocks)]:
        has_half_characters = mend_half_characters(data)
        for chunk in _read_lines(data, finder) if as_lines else _read_texts(split_document(data), finder):
            if has_half_characters:
                _reject_half_characters(chunk)
            objects += chunk.size - len(chunk.unparsed)
            yield chunk
    if objects:
        shape.require_fields(layout)


def _is_json_lines(block: str) -> bool:
    """Its first line is whole; or, if that is damaged, whole lines follow with no comma, as in no single document."""
    lines = [match[0].strip() for match in islice(LINE.finditer(block), 20) if not match[0].isspace()]
    if not lines or lines[0][0] == "[" or len(lines[0]) > limits.RECORD_CHARS:  # so long a line wraps its records
        return False
    if _is_whole(lines[0]):
        return True
    whole = [not line.endswith(",") and _is_whole(line) for line in lines[1:]]
    return any(one and other for one, other in pairwise(whole)) or (whole == [True] and lines[0][-1] != "[")


def _is_whole(line: str) -> bool:
    return line[0] == "{" and not isinstance(decode_line(line.encode())[0], BadLine)


def _whole_lines(block: str) -> bytearray:
    require_whole_lines(block)
    return bytearray(block, "utf-8")


def _whole_document(blocks: Iterator[str]) -> bytearray:
    data = bytearray()
    for block in blocks:
        data += block.encode()
        if len(data) > limits.JSON_DOCUMENT_CHARS:
            limit = limits.JSON_DOCUMENT_CHARS // limits.MIB
            raise Refused(
                f"it is one JSON document of more than the limit of {limit} MiB; send JSON Lines", "too_large"
            )
    return data


def _read_lines(data: bytearray, finder: OrderFinder) -> Iterable[Chunk]:
    is_modest = WORTH_A_FORM * SHORTEST_RECORD <= len(data) <= limits.RECORD_CHARS
    chunks = _read_by_form(Block.of_lines(data), finder) if is_modest and _has_no_use_for_objects(finder) else []
    return chunks or _read_decoded(list(filter(None, bytes(data).splitlines())), finder)


def _read_texts(texts: list[Any], finder: OrderFinder) -> Iterator[Chunk]:
    """The records in the elements of a list."""
    for some in in_blocks(texts):
        is_modest = len(some) >= WORTH_A_FORM and max(map(len, some)) <= limits.RECORD_CHARS
        chunks = _read_by_form(Block.of_texts(some), finder) if is_modest and _has_no_use_for_objects(finder) else []
        yield from chunks or _read_decoded(some, finder)


def _has_no_use_for_objects(finder: OrderFinder) -> bool:
    return not (finder.layout.sources or finder.layout.feed.records or finder.shape.json_records is not None)


def _read_by_form(block: Block, finder: OrderFinder) -> list[Chunk]:
    """A chunk for each form that many of the texts have, and one for the others. Empty if there is no such form."""
    chunks, places, rest = [], [], np.arange(len(block.texts))
    for sample in np.linspace(0, len(rest) - 1, SAMPLE_RECORDS, dtype=int):
        if len(rest) >= WORTH_A_FORM and sample in rest and (found := _read_like(sample, block, rest, finder)):
            fits, chunk = found
            chunks.append(chunk)
            places.append(rest[fits])
            rest = rest[~fits]
    if not chunks:
        return []
    others = [list(finder.orders_in(values)) for values in decode_each(block.at(rest))]
    if records := list(chain.from_iterable(others)):
        places.append(np.repeat(rest, list(map(len, others))))
        chunks.append(_as_chunk(records, finder.layout, finder.shape))
    interleave(chunks, places)
    return chunks


def _read_like(sample: int, block: Block, rest: np.ndarray, finder: OrderFinder) -> tuple[np.ndarray, Chunk] | None:
    """Which of the texts at `rest` have the form of the one at `sample`, and their records. None if few have."""
    order: Any = next(iter(decode_line(block.texts[sample].as_py())), None)
    if not finder.is_plain_order(order) or not (form := form_of(order, finder.layout)):
        return None
    if (fits := block.have_form(rest, form)).mean() < RARE:
        return None
    chunk = block.read(rest[fits], form, finder.layout)
    # The others have the same keys. A nested one counts only where it has a value, which the sample may lack.
    finder.note_keys(order)
    _as_chunk([order], finder.layout, finder.shape)
    for field, place in form.places.items():
        if chunk.columns[field].null_count < chunk.size:
            finder.shape.mapping.setdefault(field, place.name)
    return fits, chunk


def _read_decoded(texts: list[Any], finder: OrderFinder) -> Iterator[Chunk]:
    values = (value for values in decode_each(texts) for value in values)
    for is_long, found in groupby(finder.orders_in(values), lambda one: type(one) is LongList):
        if is_long:
            yield from (chunk for long in found for chunk in _read_texts(long.elements, finder))
        else:
            yield from _read_records(found, finder.layout, finder.shape)


def _read_records(found: Iterable[Any], layout: Layout, shape: Shape) -> Iterator[Chunk]:
    for records in batched(found):
        if layout.feed.skip_when:
            skipped = any_holds(layout.feed.skip_when, JsonCells(Objects(list(records)), layout)).to_pylist()
            kept = [not skip or isinstance(record, BadLine) for skip, record in zip(skipped, records, strict=True)]
            shape.skipped_rows += kept.count(False)
            records = list(compress(records, kept))
        if shape.json_records == []:
            shape.json_records = list(records)
        if records:
            yield _as_chunk(records, layout, shape)


def _as_chunk(records: list[Any], layout: Layout, shape: Shape) -> Chunk:
    chunk = Chunk(len(records), {})
    fill_chunk(chunk, Objects(records, partial(_reject, chunk)), layout, shape)
    return chunk


def _reject(chunk: Chunk, position: int, record: Any) -> None:
    if not isinstance(record, BadLine):
        record = BadLine(msgspec.json.encode(record).decode(), "record is not a JSON object")
    chunk.reject_line(position, record.text, record.problem)


def _reject_half_characters(chunk: Chunk) -> None:
    for field, column in chunk.columns.items():
        for position in pc.indices_nonzero(pc.match_substring(column, HALF_CHARACTER)).to_pylist():
            chunk.reject(position, f"{field} has half of a character, which is not valid JSON text")
