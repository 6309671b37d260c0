"""Types the amounts that need no rounding, as nearly all are. The engine takes four times as long to read their text.

Each `_short_NAME` is either null or exactly the number in the text `NAME`, which the engine reads in the first case.
"""

from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.model.fields import AMOUNT_FIELDS, built_in_amounts

CENTS = pa.decimal128(18, 2)
# The most characters of a text, and a type that holds them all. The product of the two types needs no rounding.
FACTORS = {"quantity": (4, pa.decimal128(7, 3)), "unit_price": (9, pa.decimal128(17, 8))}

ORDER_NUMBERS = [(f"_short_{field}", CENTS) for field in AMOUNT_FIELDS]
ITEM_NUMBERS = [(f"_short_{field}", kind) for field, (_, kind) in FACTORS.items()]
LONGEST = 18  # characters; Arrow does not notice every overflow beyond 38 digits


def with_order_numbers(columns: dict[str, pa.Array], extra_columns: Mapping[str, str]) -> dict[str, pa.Array]:
    numbers = {}
    for field in columns.keys() & built_in_amounts(extra_columns):
        with suppress(pa.ArrowInvalid):  # some value has a third decimal, or is too large
            numbers[f"_short_{field}"] = _up_to(columns[field], LONGEST).cast(CENTS)
    return columns | numbers


def item_numbers(fields: dict[str, pa.Array], size: int) -> list[pa.Array]:
    return [
        _up_to(fields[field], characters).cast(kind) if field in fields else pa.nulls(size, kind)
        for field, (characters, kind) in FACTORS.items()
    ]


def _up_to(texts: pa.Array, characters: int) -> pa.Array:
    is_long = pc.greater(pc.binary_length(texts), characters)
    return pc.if_else(is_long, None, texts) if is_long.true_count else texts
