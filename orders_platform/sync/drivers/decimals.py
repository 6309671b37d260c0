"""Turns a database's decimals, which arrive as text, into Arrow's."""

import pyarrow as pa
import pyarrow.compute as pc


def as_decimals(text: pa.Array) -> pa.Array:
    """The text stays if a number is NaN or has more than 76 digits."""
    length, point = pc.binary_length(text), pc.find_substring(text, ".")
    before_point = pc.if_else(pc.less(point, 0), length, point)
    places = max((pc.max(pc.subtract(length, before_point)).as_py() or 0) - 1, 0)
    # The digits are counted first, because Arrow lets a number that is too long wrap around.
    digits = (pc.max(before_point).as_py() or 0) + places
    try:
        return text.cast(pa.decimal128(38, places) if digits <= 38 else pa.decimal256(digits, places))
    except ValueError:
        return text
