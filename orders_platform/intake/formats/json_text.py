"""Decodes JSON text: a bad line costs only itself, a repeated key is noticed, and a long list is decoded in parts."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise
from operator import length_hint
from typing import Any, NamedTuple

import msgspec
import numpy as np

from orders_platform.intake import limits
from orders_platform.intake.chunks import Refused
from orders_platform.intake.formats.json_objects import BAD_JSON, DECODER, ENCODER

CHUNK_RECORDS = 1024  # few enough that their Python objects stay in the processor's cache
TOO_DEEP = "nested too deeply, by over 1,000 levels"  # how many more are read depends on Python's stack
PARTS = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw])
WHOLE = msgspec.json.Decoder(msgspec.Raw)
BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
HALF_CHARACTER = "\ufdd0"  # Unicode keeps it for programs' own use
ESCAPES = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))")

Text = bytes | bytearray | msgspec.Raw


class BadLine(NamedTuple):
    text: str
    problem: str


class Twice(dict):
    """Stands for the value of a key that an object has twice, with different values."""


class LongObject(dict):
    """An object that is too long to be a record, so it can only be a wrapper."""


class LongList:
    """A list that is too long to be decoded at once."""

    def __init__(self, elements: list[msgspec.Raw]) -> None:
        self.elements = elements

    def __len__(self) -> int:
        return len(self.elements)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(decode_each(self.elements))


def mend_half_characters(data: bytearray) -> bool:
    """Puts HALF_CHARACTER for each half of a surrogate pair, as from a cut emoji. Returns whether it found any."""
    if b"\\" not in data or (b"\\ud" not in data and b"\\uD" not in data):
        return False
    starts = [match.start() for match in ESCAPES.finditer(data) if match[1]]
    for start in starts:
        data[start : start + 6] = b"\\ufdd0"
    return bool(starts)


def split_document(data: bytearray) -> list[Any]:
    """The texts of an array's elements, of one object, or of several values that follow each other."""
    try:
        try:
            parts = PARTS.decode(data)
        except msgspec.DecodeError as error:
            if "truncated" in str(error) and data.strip():
                raise
            return _split_sequence(data)
    except RecursionError as error:
        raise Refused(f"it is {TOO_DEEP}", "too_large") from error
    except (ValueError, msgspec.DecodeError) as error:
        raise Refused(f"the JSON is broken or cut off ({error}); ask for the file again") from error
    return parts if isinstance(parts, list) else [data]


def in_blocks(texts: list[Any]) -> Iterator[list[Any]]:
    """Runs of texts that are about a block long."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
    cuts = np.flatnonzero(np.diff(ends // (2 * limits.BLOCK_CHARS))) + 1
    return (texts[start:end] for start, end in pairwise([0, *cuts.tolist(), len(texts)]) if start < end)


def decode_each(texts: list[Any]) -> Iterator[Sequence[Any]]:
    """The values in each text, which is nearly always one."""
    for batch in batched(texts):
        if max(map(len, batch)) > limits.RECORD_CHARS:
            yield from map(decode_line, batch)
            continue
        values: list[Any] = []
        remaining, odd = iter(batch), {}
        while length_hint(remaining):
            try:
                values.extend(map(DECODER.decode, remaining))  # keeps what came before a failure
            except BAD_JSON:
                odd[len(values)] = decode_line(batch[len(values)])
                batch[len(values)] = b"0"
                values.append(0)
        if _may_repeat_a_key(b"".join(batch), values):
            odd |= {
                at: decode_line(text) for at, text in enumerate(batch) if _may_repeat_a_key(bytes(text), values[at])
            }
        yield from (odd.get(at, [value]) for at, value in enumerate(values)) if odd else zip(values)


def decode_line(text: Text) -> list[Any]:
    """The values in one text, by the slow and careful way."""
    try:
        if len(text) > limits.RECORD_CHARS:
            return [_outline(text)]
        with suppress(*BAD_JSON):
            if not _may_repeat_a_key(bytes(text), value := DECODER.decode(text)):
                return [value]
        return [value for value, _, _ in _sequence(bytes(text).decode())]
    except RecursionError:
        problem = f"line is {TOO_DEEP}"
    except (ValueError, msgspec.DecodeError) as error:
        problem = f"line is not valid JSON ({getattr(error, 'msg', 'a value is unreadable')})"
    return [BadLine(bytes(text).decode(), problem)]


def too_long() -> Refused:
    return Refused(f"a record is longer than the limit of {limits.RECORD_CHARS // limits.MIB} MiB", "too_large")


def batched(values: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(values)
    while batch := list(islice(remaining, CHUNK_RECORDS)):
        yield batch


def _split_sequence(data: bytearray) -> list[Any]:
    try:
        return WHOLE.decode_lines(data)
    except msgspec.DecodeError:  # it may have NaN, or commas between its values
        return [text.encode() for text in _lenient_texts(data.decode())]


def _lenient_texts(text: str) -> Iterator[str]:
    """Each value in the text. One that is too long for a record is written again as strict JSON, to be outlined."""
    for value, start, end in _sequence(text):
        yield text[start:end] if end - start <= limits.RECORD_CHARS else ENCODER.encode(value).decode()


def _outline(text: Text) -> LongList | LongObject:
    """A long value, with its long lists left as text."""
    try:
        parts = PARTS.decode(text)
    except msgspec.ValidationError:
        raise too_long() from None
    if isinstance(parts, list):
        return LongList(parts)
    if _colons(text) > sum(1 + key.count(":") + _colons(part) for key, part in parts.items()):
        raise Refused("the object around its orders has a key twice; send one list of orders")
    return LongObject({key: decode_line(part)[0] for key, part in parts.items()})


def _may_repeat_a_key(text: bytes, decoded: Any) -> bool:
    """Every key has a colon, so a key that decoding dropped leaves the text with more than the values have.

    Counting is several times faster than a decoder that reports its keys.
    """
    try:
        again = ENCODER.encode(decoded)
    except RecursionError:
        return True
    surplus = _colons(text) - _colons(again)
    if b"\\" in text:
        surplus += text.count(b"\\u003a") + text.count(b"\\u003A")
    return surplus > 0


def _colons(text: Text) -> int:
    data = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(data[at : at + limits.MIB] == ord(":"))) for at in range(0, len(data), limits.MIB))


def _marking_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for key, inner in pairs:
        if (earlier := value.get(key)) is None:
            value[key] = inner
        elif inner is not None and inner != earlier:
            value[key] = Twice()
    return value


def _sequence(text: str) -> Iterator[tuple[Any, int, int]]:
    """Values one after another, each with its start and end. The standard parser can say which keys they had."""
    parser = json.JSONDecoder(parse_float=msgspec.Raw, parse_constant=str, object_pairs_hook=_marking_repeats)
    position = 0
    while (position := BETWEEN_VALUES.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        start, (value, position) = position, parser.raw_decode(text, position)
        yield value, start, position
