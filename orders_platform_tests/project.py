"""A project in a temporary folder, driven as a user would."""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

from orders_platform import api
from orders_platform.lakehouse.warehouse import open_warehouse
from orders_platform.settings import load_settings

ORDERS = str(Path(sys.executable).with_name("orders"))
TS = "2024-03-05T10:00:00Z"
HEAD = "order_id,customer_id,order_ts,total_amount\n"
BASE_TIME = 1_750_000_000


def sheet(**totals):
    return HEAD + "".join(f"{order_id},C1,{TS},{total}\n" for order_id, total in totals.items())


def order(order_id, **fields):
    return json.dumps({"order_id": order_id, "customer_id": "C1", "order_ts": TS} | fields) + "\n"


class Project:
    def __init__(self, folder):
        self.folder, self.source = folder, folder / "data/raw/orders"
        self.source.mkdir(parents=True)
        self.clock = 0
        self.configure("")

    def configure(self, toml):
        (self.folder / "orders.toml").write_text(toml)

    @property
    def settings(self):
        return load_settings(self.folder / "orders.toml")

    def drop(self, name, content, at=None):
        """`at` is its modified time, in seconds after BASE_TIME; by default later than any before."""
        self.clock = max(self.clock + 1, at or 0)
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(path, (BASE_TIME + (self.clock if at is None else at),) * 2)
        return path

    def run(self, promote=True, **options):
        return api.run(self.settings, promote=promote, **options)

    @contextmanager
    def warehouse(self):
        with open_warehouse(self.settings) as warehouse:
            yield warehouse

    def table_path(self, table="fact"):
        """`table` is an attribute of the `[tables]` settings: fact, draft, quarantine, state, files and so on."""
        settings = self.settings
        return Path(settings.warehouse, *getattr(settings.tables, table).split("."))

    def rows(self, table="fact"):
        path = self.table_path(table)
        if not list(path.glob("_delta_log/*.json")):
            return []
        return pa.table(
            QueryBuilder().register("t", DeltaTable(path)).execute("select * from t").read_all()
        ).to_pylist()

    def totals(self, table="fact"):
        """Order id to total, as text. Fails if an order is there twice."""
        rows = self.rows(table)
        totals = {row["order_id"]: str(row["total_amount"]) for row in rows}
        assert len(totals) == len(rows), f"an order is doubled: {sorted(row['order_id'] for row in rows)}"
        return totals
