"""Reads amounts by their shape, so that Python looks at a few hundred texts and not at every value.

A shape has a 1 for each digit from 1 to 9: that of `1.205,90 €` is `1.101,10 €`. How an amount is read depends on its
shape alone, unless it has an exponent.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.values.errors import Unreadable
from orders_platform.intake.values.respelling import all_bytes

TO_ONES = bytes.maketrans(b"23456789", b"11111111")


def shapes_of(values: pa.Array) -> pa.Array:
    return _with_bytes(values, all_bytes(values).translate(TO_ONES))


def for_each_distinct(values: pa.Array, function: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    encoded = values.dictionary_encode()
    return pa.array(list(map(function, encoded.dictionary.to_pylist())), kind).take(encoded.indices)


def respelled_by_shape(values: pa.Array, respell: Callable[[str], str | None]) -> pa.Array:
    """Respells each shape, and puts each value's digits back. Null for the values that must be read by themselves."""

    def template(shape: str) -> str | None:
        with suppress(Unreadable):
            has_wide_digits = any(character.isdigit() for character in shape if not character.isascii())
            if (text := respell(shape)) and text.count("1") == shape.count("1") and not has_wide_digits:
                return text
        return None

    templates = for_each_distinct(shapes_of(values), template, pa.string())
    digits, filled = _bytes_of(values.filter(pc.is_valid(templates))), _bytes_of(templates).copy()
    filled[filled == ord("1")] = digits[(digits >= ord("1")) & (digits <= ord("9"))]
    return _with_bytes(templates, filled)


def _bytes_of(values: pa.Array) -> np.ndarray:
    """The values end to end, without what else their buffer has."""
    offsets = np.frombuffer(values.buffers()[1], np.int32)[values.offset :]
    return np.frombuffer(values.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[len(values)]]


def _with_bytes(values: pa.Array, data: Any) -> pa.Array:
    buffers = [*values.buffers()[:2], pa.py_buffer(data)]
    return pa.Array.from_buffers(values.type, len(values), buffers, offset=values.offset)
