"""Times syncs beside dlt on a database server of its own, checks every result, and prints the figures as Markdown.

Run `.ci/install-databases`, then `python -m benchmarks.syncs`. Each time is that of a whole process.
"""

import argparse
import os
import statistics
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlalchemy as sa

from benchmarks.contenders import ORDERS, PEERS_FOLDER, empty_folder, peer_python
from benchmarks.process import Sample, measure
from benchmarks.sync_servers import SERVERS, Setup
from benchmarks.verify import BenchmarkError
from orders_platform_tests.databases_live.servers import DatabaseServer, database_server

IN, OUT, CHANGES = "In: first load", "Out: first load", "Out: 1% of the orders changed"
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
CHANGE = "UPDATE orders SET total_amount = total_amount + 1, updated_at = now() WHERE mod(order_id, 100) = 0"

Samples = dict[str, dict[str, list[Sample]]]  # by case and contender


class Round:
    """Every contender once, on a new database."""

    def __init__(self, server: DatabaseServer, setup: Setup, rows: int, samples: Samples) -> None:
        template, self.setup, self.samples = server.new_database(), setup, samples
        self.url = template.replace("${SHOP_PASSWORD}", server.password)
        self.engine = sa.create_engine(
            server.admin.url.set(database=template.rpartition("/")[2]), poolclass=sa.NullPool
        )
        self.ours = empty_folder("syncs/ours")
        self.folders = {way: empty_folder(f"syncs/{way}") for way in (*setup.dlt_in, *setup.dlt_out)}
        (self.ours / "raw").mkdir()
        (self.ours / "orders.toml").write_text(SETTINGS.format(url=template))
        self.sql(*(statement.format(rows=rows) for statement in setup.fill))

    def play(self) -> None:
        self.orders("run")  # creates the Dagster instance, as any earlier command would have
        self.rows_in()
        self.orders("run", "--promote")
        self.sql(*self.setup.warm_up)
        self.rows_out(OUT)
        self.sql(CHANGE)
        self.orders("sync", "run", "shop")
        self.orders("run", "--promote")
        self.rows_out(CHANGES)
        for way in self.setup.dlt_out:
            self.sql(self.setup.drop_schema.format(name=_schema(way)))
        self.sql("DROP TABLE orders, report")

    def rows_in(self) -> None:
        self.keep(IN, "ours", self.orders("sync", "run", "shop"), _in_files(self.ours / "raw"))
        for way in self.setup.dlt_in:
            self.keep(
                IN, f"dlt {way}", self.dlt("in", way, "files"), _in_files(self.folders[way] / "files/shop/orders")
            )

    def rows_out(self, case: str) -> None:
        self.sql(*self.setup.settle)
        self.keep(case, "ours", self.orders("sync", "run", "copy"), self.in_table("report"))
        for way in self.setup.dlt_out:
            self.sql(*self.setup.settle)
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
        return self.sql(f"SELECT count(*), sum(CAST(order_id AS decimal(18))), sum(total_amount) FROM {table}")

    def sql(self, *statements: str) -> tuple:
        """The first row of the last statement, if it has rows."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            results = [connection.execute(sa.text(statement)) for statement in statements]
            return tuple(results[-1].first()) if results and results[-1].returns_rows else ()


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
    parser.add_argument("--server", choices=SERVERS, default="postgresql")
    parser.add_argument("--rows", type=int, default=2_000_000, help="orders in the table (default: 2000000)")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median (default: 3)")
    options = parser.parse_args()
    samples: Samples = defaultdict(lambda: defaultdict(list))
    with database_server(options.server) as server:
        os.environ["SHOP_PASSWORD"] = server.password
        for _ in range(options.repeats):
            Round(server, SERVERS[options.server], options.rows, samples).play()
    print(report(samples))


if __name__ == "__main__":
    main()
