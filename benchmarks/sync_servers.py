"""What the benchmark of syncs does differently on each server."""

from typing import NamedTuple


class Setup(NamedTuple):
    dlt_in: tuple[str, ...]  # the ways of peers/dlt_sync.py
    dlt_out: tuple[str, ...]
    fill: tuple[str, ...]
    drop_schema: str
    warm_up: tuple[str, ...] = ()
    settle: tuple[str, ...] = ()  # so that no contender pays for writing out the one before


TABLE = """
CREATE TABLE orders (
    order_id bigint PRIMARY KEY, customer_id text, order_ts {time}, updated_at {time}, currency text, status text,
    total_amount decimal(18, 2), discount_amount decimal(18, 2), tax_amount decimal(18, 2)
)
"""
ROWS = """
INSERT INTO orders SELECT
    seq, concat('C', mod(seq * 7919, 200003)),
    timestamp '2024-01-01 00:00:00' + {age}, timestamp '2024-01-01 01:00:00' + {age},
    CASE mod(seq, 3) WHEN 0 THEN 'EUR' WHEN 1 THEN 'USD' ELSE 'GBP' END,
    CASE mod(seq, 2) WHEN 0 THEN 'paid' ELSE 'shipped' END,
    10 + mod(seq * 104729, 50000) / 100.0, mod(seq, 500) / 100.0, mod(seq, 190) / 100.0
FROM {numbers}
"""
INDEX = "CREATE INDEX changes ON orders (updated_at)"

SERVERS = {
    "postgresql": Setup(
        dlt_in=("connectorx", "connectorx-stream", "pyarrow"),
        dlt_out=tuple(f"{way}-{files}" for way in ("replace", "keyed", "merge") for files in ("csv", "parquet")),
        fill=(
            TABLE.format(time="timestamptz"),
            ROWS.format(age="seq * interval '10 seconds'", numbers="generate_series(1::bigint, {rows}) AS seq"),
            INDEX,
            "VACUUM ANALYZE orders",
        ),
        drop_schema="DROP SCHEMA IF EXISTS {name}, {name}_staging CASCADE",
        # The server creates its log files once and then reuses them, which would slow only the first contender.
        warm_up=("CREATE TABLE warm AS SELECT * FROM orders, generate_series(1, 3)", "DROP TABLE warm"),
        settle=("CHECKPOINT",),
    ),
    "mysql": Setup(
        dlt_in=("connectorx", "connectorx-stream", "pyarrow"),
        dlt_out=("replace-parquet",),
        fill=(
            TABLE.format(time="timestamp(6) null"),
            ROWS.format(age="interval seq * 10 second", numbers="seq_1_to_{rows}"),
            INDEX,
        ),
        drop_schema="DROP SCHEMA {name}",
    ),
}
