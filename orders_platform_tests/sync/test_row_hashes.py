from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product

import pyarrow as pa

from orders_platform.sync.row_hashes import row_hashes

VALUES = [
    (pa.string(), ["", "a", "a\0", "\0a", "é", "a" * 8, "a" * 9, "a" * 8 + "b" * 8, "b" * 8 + "a" * 8]),
    (pa.string(), ["", "a"]),
    (pa.decimal128(38, 0), [Decimal(0), Decimal(-1), Decimal(2**64 - 1), Decimal(2**64)]),
    (pa.int64(), [0, -1]),
    (pa.int16(), [0, 1]),
    (pa.bool_(), [False, True]),
    (pa.float64(), [0.0, 0.5]),
    (pa.date32(), [date(1970, 1, 1)]),
    (pa.timestamp("us", "UTC"), [datetime(1970, 1, 1, tzinfo=UTC)]),
]


def test_rows_that_differ_hash_differently_and_their_neighbours_do_not_matter():
    columns = zip(*product(*([None, *values] for _, values in VALUES)), strict=True)
    arrays = [pa.array(column, kind) for column, (kind, _) in zip(columns, VALUES, strict=True)]
    rows = pa.record_batch(arrays, list("abcdefghi"))
    hashes = row_hashes(rows, 1)
    assert len(set(hashes)) == len(rows) and set(hashes).isdisjoint(row_hashes(rows, 2))
    for place in range(0, len(rows), 197):
        assert list(row_hashes(rows.slice(place, 1), 1)) == [hashes[place]]
