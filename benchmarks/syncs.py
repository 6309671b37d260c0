"""Times syncs beside dlt on a PostgreSQL server of its own, checks every result, and prints the figures as Markdown.

Run `.ci/install-databases`, then `python -m benchmarks.syncs`. Each time is that of a whole process.
"""

import argparse
import os
import statistics
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import psycopg
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.contenders import ORDERS, PEERS_FOLDER, empty_folder, peer_python
from benchmarks.process import Sample, measure
from benchmarks.verify import BenchmarkError
from orders_platform_tests.databases_live.servers import DatabaseServer, database_server

IN, OUT, CHANGES = "In: first load", "Out: first load", "Out: 1% of the orders changed"
DLT_IN = ("connectorx", "connectorx-stream", "pyarrow")
DLT_OUT = ("replace-csv", "replace-parquet", "merge-csv", "merge-parquet")
SETTINGS = """
source = "raw"
warehouse = "warehouse"
[databases.db]
url = "{url}"
[syncs.shop]
database = "db"
from_table = "orders"
cursor = "updated_at"
split_column = "order_id"
[syncs.copy]
database = "db"
to_table = "report"
"""
FILL = """
CREATE TABLE orders AS SELECT
    n::bigint AS order_id, 'C' || (n::bigint * 7919 % 200003) AS customer_id,
    timestamptz '2024-01-01 00:00Z' + n * interval '10 seconds' AS order_ts,
    timestamptz '2024-01-01 01:00Z' + n * interval '10 seconds' AS updated_at,
    (ARRAY['EUR', 'USD', 'GBP'])[n % 3 + 1] AS currency, (ARRAY['paid', 'shipped'])[n % 2 + 1] AS status,
    (10 + n::bigint * 104729 % 50000 / 100.0)::numeric(18, 2) AS total_amount,
    (n % 500 / 100.0)::numeric(18, 2) AS discount_amount, (n % 190 / 100.0)::numeric(18, 2) AS tax_amount
FROM generate_series(1, {rows}) AS n;
ALTER TABLE orders ADD PRIMARY KEY (order_id);
CREATE INDEX ON orders (updated_at)
"""
# The server creates its log files once and then reuses them, which would slow only the first contender.
WARM_UP = "CREATE TABLE warm AS SELECT * FROM orders, generate_series(1, 3); DROP TABLE warm"
CHANGE = "UPDATE orders SET total_amount = total_amount + 1, updated_at = now() WHERE order_id % 100 = 0"

Samples = dict[str, dict[str, list[Sample]]]  # by case and contender


class Round:
    """Every contender once, on a new database."""

    def __init__(self, server: DatabaseServer, rows: int, samples: Samples) -> None:
        template, self.samples = server.new_database(), samples
        self.url = template.replace("${SHOP_PASSWORD}", server.password)
        self.ours = empty_folder("syncs/ours")
        self.folders = {way: empty_folder(f"syncs/{way}") for way in (*DLT_IN, *DLT_OUT)}
        (self.ours / "raw").mkdir()
        (self.ours / "orders.toml").write_text(SETTINGS.format(url=template))
        self.sql(FILL.format(rows=rows))
        self.sql("VACUUM ANALYZE orders")

    def play(self) -> None:
        self.orders("run")  # creates the Dagster instance, as any earlier command would have
        self.rows_in()
        self.orders("run", "--promote")
        self.sql(WARM_UP)
        self.rows_out(OUT)
        self.sql(CHANGE)
        self.orders("sync", "run", "shop")
        self.orders("run", "--promote")
        self.rows_out(CHANGES)
        for way in DLT_OUT:
            self.sql(f"DROP SCHEMA IF EXISTS {_schema(way)}, {_schema(way)}_staging CASCADE")
        self.sql("DROP TABLE orders, report")

    def rows_in(self) -> None:
        self.keep(IN, "ours", self.orders("sync", "run", "shop"), _in_files(self.ours / "raw"))
        for way in DLT_IN:
            self.keep(
                IN, f"dlt {way}", self.dlt("in", way, "files"), _in_files(self.folders[way] / "files/shop/orders")
            )

    def rows_out(self, case: str) -> None:
        self.sql("CHECKPOINT")  # so that no contender pays for writing out the one before
        self.keep(case, "ours", self.orders("sync", "run", "copy"), self.in_table("report"))
        for way in DLT_OUT:
            self.sql("CHECKPOINT")
            sample = self.dlt("out", way, self.ours / "warehouse/main/commerce/fact_orders")
            self.keep(case, f"dlt {way}", sample, self.in_table(f"{_schema(way)}.report"))

    def orders(self, *arguments: str) -> Sample:
        return measure([ORDERS, *arguments], self.ours)

    def dlt(self, direction: str, way: str, files: str | Path) -> Sample:
        script = PEERS_FOLDER / "dlt_sync.py"
        return measure([peer_python("dlt-sql"), script, direction, way, self.url, files], self.folders[way])

    def keep(self, case: str, contender: str, sample: Sample, found: tuple) -> None:
        if found != (expected := self.in_table("orders")):
            raise BenchmarkError(f"{case}: {contender} gave the rows, ids and total {found}, expected {expected}")
        print(f"{case}, {contender}: {sample['seconds']:.2f} s", file=sys.stderr)
        self.samples[case][contender].append(sample)

    def in_table(self, table: str) -> tuple:
        return self.sql(f"SELECT count(*), sum(order_id::bigint), sum(total_amount) FROM {table}")

    def sql(self, statement: str) -> tuple:
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall()[0] if cursor.description else ()


def _schema(way: str) -> str:
    return way.replace("-", "_")


def _in_files(folder: Path) -> tuple[int, int, Decimal]:
    parts = [pq.read_table(file, columns=["order_id", "total_amount"]) for file in folder.rglob("*.parquet")]
    ids, totals = (sum(pc.sum(part[name]).as_py() or 0 for part in parts) for name in ("order_id", "total_amount"))
    return sum(map(len, parts)), ids, totals


def report(samples: Samples) -> str:
    lines = ["| Case | Contender | Median seconds | Range | Peak GB | Time against ours |", "|---" * 6 + "|"]
    for case, contenders in samples.items():
        ours = statistics.median(sample["seconds"] for sample in contenders["ours"])
        for contender, own in contenders.items():
            seconds, peak = [sample["seconds"] for sample in own], max(sample["peak_gb"] for sample in own)
            median, spread = statistics.median(seconds), f"{min(seconds):.1f} to {max(seconds):.1f}"
            lines.append(f"| {case} | {contender} | {median:.1f} | {spread} | {peak:.2f} | {median / ours:.2f}× |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.syncs", description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="orders in the table (default: 2000000)")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median (default: 3)")
    options = parser.parse_args()
    samples: Samples = defaultdict(lambda: defaultdict(list))
    with database_server("postgresql") as server:
        os.environ["SHOP_PASSWORD"] = server.password
        for _ in range(options.repeats):
            Round(server, options.rows, samples).play()
    print(report(samples))


if __name__ == "__main__":
    main()
