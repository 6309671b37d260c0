"""Has MySQL join each row's cells into one value, and splits those values into Arrow columns."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.sync.database import DatabaseError
from orders_platform.sync.drivers.decimals import as_decimals

SEPARATOR, NULL = b"\xff", b"\xfe"  # UTF-8 has neither, so no cell needs escaping
# The protocol's codes for types, as in pymysql.constants.FIELD_TYPE. TIMESTAMP is the one that is an instant.
FLOAT, TIMESTAMP, BIT = 4, 7, 16
TYPES = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13, BIT), pa.int64()), FLOAT: pa.float64(), 5: pa.float64(), 246: pa.decimal128(38),
    10: pa.date32(), 12: pa.timestamp("us"), TIMESTAMP: pa.timestamp("us", "UTC"),
}  # fmt: skip
ANY_PLACES = 31  # the scale of a FLOAT that names none
NO_TIME = "0000-00-00"


class Column(NamedTuple):
    name: str
    sql: str
    type: pa.DataType

    @property
    def is_packed(self) -> bool:
        return bool(self.type != pa.binary())  # bytes may hold the separator


def column(description: Sequence[Any], sql_name: str, charset: str) -> Column:
    name, code, scale = description[0], description[1], description[5]
    if code == FLOAT and scale >= ANY_PLACES:  # the server would round it to six digits
        return Column(name, f"({sql_name} + 0e0)", pa.float32())
    kind = TYPES.get(code, pa.binary() if charset == "binary" else pa.string())
    return Column(name, f"({sql_name} + 0)" if code == BIT else sql_name, kind)


def single_value(description: Sequence[Any], value: Any) -> Any:
    """A value that PyMySQL has read by itself, as it would be in a batch."""
    if isinstance(value, datetime) and description[1] == TIMESTAMP:
        return value.replace(tzinfo=UTC)
    return None if isinstance(value, str) and value.startswith(NO_TIME) else value


def select_list(columns: Sequence[Column]) -> str:
    """A cell that is too large to convert goes missing from its row, which `unpacked` notices."""
    cells = [
        f"IF({column.sql} IS NULL, X'{NULL.hex()}', CAST(CONVERT({column.sql} USING utf8mb4) AS BINARY))"
        for column in columns
        if column.is_packed
    ]
    packed = f"CONCAT_WS(X'{SEPARATOR.hex()}', {', '.join(cells)})"
    return ", ".join([packed, *(column.sql for column in columns if not column.is_packed)])


def unpacked(rows: Sequence[Sequence[Any]], columns: Sequence[Column]) -> list[pa.Table]:
    """Takes what a query with `select_list` has returned."""
    if not rows:
        return []
    lines, *binaries = (pa.array([row[n] for row in rows], pa.large_binary()) for n in range(len(rows[0])))
    cells, width = pc.split_pattern(lines, SEPARATOR).flatten(), len(columns) - len(binaries)
    if len(cells) != len(rows) * width:
        raise DatabaseError(
            "A row is larger than the server's max_allowed_packet, or has text that is not valid.",
            "Leave such columns out with `query`.",
        )
    texts = (cells.take(np.arange(n, len(cells), width)) for n in range(width))
    arrays = [_typed(next(texts), c.type) if c.is_packed else binaries.pop(0).cast(c.type) for c in columns]
    return [pa.table(arrays, [column.name for column in columns])]


def _typed(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    is_null = pc.equal(cells, NULL)
    if pa.types.is_temporal(kind):
        is_null = pc.or_(is_null, pc.starts_with(cells, NO_TIME))
    text = pc.if_else(is_null, None, cells).cast(pa.string())
    if pa.types.is_decimal(kind):
        return as_decimals(text)
    if getattr(kind, "tz", None):
        text = pc.binary_join_element_wise(text, "Z", "")
    with suppress(pa.ArrowInvalid):  # text loses nothing of a day 00, or of an integer that is too large
        return text.cast(kind)
    return text
