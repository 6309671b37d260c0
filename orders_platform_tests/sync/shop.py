"""A shop's database beside a project, for the tests that every kind of database must pass."""

from pathlib import Path

import pyarrow.parquet as pq
import sqlalchemy as sa

from orders_platform.sync.database import Database
from orders_platform.sync.landing import landed_files
from orders_platform.sync.run import run_sync

SYNC_IN = '[syncs.shop]\ndatabase = "db"\nfrom_table = "orders"\ncursor = "changed"\n'
SYNC_OUT = '[syncs.copy]\ndatabase = "db"\nto_table = "report"\n'
TYPES = {
    "postgresql": {"time": "timestamptz", "money": "numeric(18,2)"},
    "mysql": {"time": "timestamp(6) null", "money": "decimal(18,2)"},
    "sqlite": {"time": "text", "money": "text"},
}


class Shop:
    def __init__(self, project, url):
        self.project, self.url = project, url
        self.configure()
        database = Database(project.settings, "db", may_create=True)
        self.kind, self.engine = database.kind, sa.create_engine(database.url, poolclass=sa.NullPool)
        columns = "order_id integer, customer_id text, order_ts {time}, total_amount {money}, changed {time}"
        self.sql(f"CREATE TABLE orders ({columns.format(**TYPES[self.kind])})")

    def configure(self, syncs=SYNC_IN):
        self.project.configure(f'[databases.db]\nurl = "{self.url}"\n{syncs}')

    def sql(self, statement, **values):
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return [tuple(row) for row in result] if result.returns_rows else None

    def put(self, order_id, total, changed):
        """`changed` is a time of day, or a whole time. It is in the server's zone."""
        changed = f"2024-03-05 {changed}:00" if changed and len(changed) == 5 else changed
        self.sql("DELETE FROM orders WHERE order_id = :id", id=order_id)
        row = f"{order_id}, 'C1', '2024-03-05 10:00:00', '{total}', {repr(changed) if changed else 'NULL'}"
        self.sql(f"INSERT INTO orders (order_id, customer_id, order_ts, total_amount, changed) VALUES ({row})")

    def sync(self, name="shop", **options):
        return run_sync(self.project.settings, name, **options)

    def land(self):
        """Syncs in, and returns the ids that were landed."""
        return self.ids_in(self.project.source / file for file in self.sync().files)

    def all_landed(self):
        return self.ids_in(file for file in landed_files(self.project.settings) if file.name[0] != ".")

    def ids_in(self, files):
        return sorted(order_id for file in files for order_id in pq.read_table(Path(file))["order_id"].to_pylist())

    def report(self):
        return {order_id: str(total) for order_id, total in self.sql("SELECT order_id, total_amount FROM report")}
