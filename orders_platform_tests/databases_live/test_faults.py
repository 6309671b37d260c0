import json
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa
from deltalake import write_deltalake

from orders_platform.errors import Blocked
from orders_platform.sync.database import DatabaseError
from orders_platform.sync.landing import Landing, landed_files
from orders_platform.sync.target_table import TargetTable
from orders_platform_tests.cluster.process import wait_for
from orders_platform_tests.project import ORDERS, sheet
from orders_platform_tests.sync.shop import SYNC_IN, SYNC_OUT, TYPES

LATE = datetime(2024, 3, 5, 23, 59, 59, 600_000, UTC)
MANY = 400_000  # more than a batch and the socket's buffers hold
KILLED_BEFORE_THE_COMMIT = """
import signal
from orders_platform.cli.main import run
from orders_platform.sync.drivers.connection import Connection
Connection.commit = lambda _: signal.raise_signal(signal.SIGKILL)
run(["sync", "run", "copy"])
"""


def fill(shop):
    numbers = f"generate_series(1, {MANY}) AS t(seq)" if shop.kind == "postgresql" else f"seq_1_to_{MANY}"
    time = "TIMESTAMP '2024-03-05 10:00:00'"
    shop.sql(f"INSERT INTO orders SELECT seq, repeat('c', 100), {time}, 1, {time} FROM {numbers}")


def start(*arguments):
    return subprocess.Popen([ORDERS, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_an_outage_and_a_kill_in_the_middle_of_a_sync_in(shop, server, monkeypatch):
    fill(shop)
    add = Landing.add
    with monkeypatch.context() as patch, pytest.raises(DatabaseError):
        patch.setattr(Landing, "add", lambda *arguments: (add(*arguments), server.kill()))
        shop.sync()
    server.start()
    assert landed_files(shop.project.settings) == []

    with start("sync", "run", "shop") as run:
        wait_for(lambda: list(shop.project.source.glob("syncs/shop/.*")), run)
        run.kill()
    shop.sync()
    assert shop.all_landed() == list(range(1, MANY + 1))


def test_an_outage_or_a_kill_in_the_middle_of_a_sync_out_blocks_no_promotion(shop, server, monkeypatch):
    project = shop.project
    shop.configure(SYNC_OUT)
    project.drop("a.csv", sheet(A="1.00"))
    project.run()
    shop.sync("copy")
    project.drop("b.csv", sheet(A="2.00", B="3.00"))
    project.run()
    insert = TargetTable.insert
    with monkeypatch.context() as patch, pytest.raises(DatabaseError):
        patch.setattr(TargetTable, "insert", lambda *arguments: (insert(*arguments), server.kill()))
        shop.sync("copy")
    project.drop("c.csv", sheet(C="4.00"))
    assert project.run().status == "promoted"
    server.start()
    assert subprocess.run([sys.executable, "-c", KILLED_BEFORE_THE_COMMIT]).returncode == -signal.SIGKILL
    assert shop.report() == {"A": "1.00"}
    shop.sync("copy")
    assert shop.report() == {"A": "2.00", "B": "3.00", "C": "4.00"}


def test_a_row_that_really_commits_late_is_landed(shop):
    with shop.engine.begin() as slow:
        slow.execute(sa.text("INSERT INTO orders VALUES (1, 'C1', now(), 1, now())"))
        time.sleep(1.1)
        shop.sql("INSERT INTO orders VALUES (2, 'C1', now(), 1, now())")
        assert shop.land() == [2]
    assert shop.land() == [1]


def test_a_sync_that_waits_for_its_database_can_be_stopped(shop, cli):
    def running():
        return cli("runs", "list", "--state", "running", "--json").data["runs"]

    with shop.engine.begin() as holder:
        holder.execute(sa.text("LOCK TABLE orders" + " WRITE" * (shop.kind == "mysql")))
        with start("sync", "run", "shop") as run:
            wait_for(lambda: list(shop.project.folder.glob(".dagster/storage/live_runs/**/*.started")), run)
            time.sleep(2)
            assert cli("runs", "stop", running()[0]["run_id"], "--json").data["state"] == "stopped"


@pytest.mark.parametrize("split", ["", 'split_column = "order_id"'])
def test_ctrl_c_cancels_a_query_that_has_stalled_after_its_first_rows(shop, split):
    fill(shop)
    stall, sleeping = {
        "postgresql": ("pg_sleep(300)::text", "pg_stat_activity WHERE wait_event = 'PgSleep'"),
        "mysql": ("sleep(300)", "information_schema.processlist WHERE state = 'User sleep'"),
    }[shop.kind]
    query = f'query = "SELECT orders.*, CASE WHEN order_id = {MANY} THEN {stall} END AS slow FROM orders"'
    shop.configure(SYNC_IN.replace('from_table = "orders"', query) + split)
    with start("sync", "run", "shop", "--json") as run:
        wait_for(lambda: shop.sql(f"SELECT 1 FROM {sleeping}"), run)
        run.send_signal(signal.SIGINT)
        assert json.loads(run.communicate(timeout=60)[1])["error"]["type"] == "Interrupted"
    assert not shop.sql(f"SELECT 1 FROM {sleeping}") and not landed_files(shop.project.settings)


def test_a_cursor_that_stands_for_no_time_is_read_by_each_run(shop):
    shop.sql("ALTER TABLE orders ADD COLUMN deleted_at " + TYPES[shop.kind]["time"])
    shop.configure(SYNC_IN + 'columns = { deleted = "deleted_at" }')
    first, last = {"postgresql": ("-infinity", "infinity"), "mysql": ("0000-00-00 00:00:00",) * 2}[shop.kind]
    for order_id, changed in enumerate([first, last, "10:00", first, last]):
        shop.put(order_id, "1.00", changed)
        shop.sql(f"UPDATE orders SET deleted_at = '{last}'")
        assert shop.land() == [order_id]
    shop.project.run()
    assert len(shop.project.totals()) == 5


def test_an_amount_in_a_four_byte_float_keeps_its_cents(shop):
    shop.sql("ALTER TABLE orders DROP COLUMN total_amount")
    shop.sql("ALTER TABLE orders ADD COLUMN total_amount float4")
    shop.sql("INSERT INTO orders VALUES (1, 'C1', now(), now(), 12345.67), (2, 'C1', now(), now(), 19.99)")
    shop.sync()
    shop.project.run()
    assert shop.project.totals() == {"1": "12345.67", "2": "19.99"}


@pytest.mark.parametrize(
    ("value", "column"),
    [(1.37, "integer"), (1.37, "float4"), (16777353, "float4"), (LATE, "time"), (LATE, "timestamp(0) null")],
)
def test_a_sync_out_stops_at_a_column_that_would_change_a_value(shop, value, column):
    shop.configure(SYNC_OUT)
    write_deltalake(shop.project.table_path(), pa.table({"order_id": ["A"], "value": [value]}))
    shop.sql(f"CREATE TABLE report (order_id text, value {column})")
    with pytest.raises(Blocked, match="would round or change"):
        shop.sync("copy")


def test_the_password_is_in_no_output_and_no_file(shop, server, cli, monkeypatch):
    shop.put(1, "1.00", "10:00")
    outputs = [cli("sync", "run", "shop"), cli("databases", "list"), cli("sync", "show", "shop")]
    monkeypatch.setenv("SHOP_PASSWORD", server.password + "x")
    outputs += [cli("sync", "run", "shop"), cli("databases", "test", "db")]
    assert [output.code for output in outputs] == [0, 0, 0, 1, 1]
    stored = b"".join(file.read_bytes() for file in shop.project.folder.rglob("*") if file.is_file())
    assert server.password[-16:] not in str(outputs) and server.password[-16:].encode() not in stored


def test_a_query_cannot_write_and_unusual_types_keep_their_values(shop):
    shop.put(1, "1.00", "10:00")
    uuid = "00000000-0000-0000-0000-00000000000a"
    cells = {
        "postgresql": f"12.34::money AS cash, '{uuid}'::uuid AS id, '1 day'::interval AS i",
        "mysql": f"12.34 AS cash, CAST('{uuid}' AS uuid) AS id, TIME '10:00' AS i",
    }[shop.kind]
    query = f"SELECT changed, 12345678901234567890.123456789012 AS exact, {cells} FROM orders"
    shop.configure(SYNC_IN.replace('from_table = "orders"', f'query = "{query}"'))
    (row,) = pq.read_table(shop.project.source / shop.sync().files[0]).to_pylist()
    assert (row["exact"], row["cash"]) == (Decimal("12345678901234567890.123456789012"), Decimal("12.34"))
    assert row["id"] == uuid

    shop.sql("CREATE SEQUENCE counter")
    counter = "'counter'" if shop.kind == "postgresql" else "counter"
    query = f"SELECT changed, nextval({counter}) AS n FROM orders"
    shop.configure(SYNC_IN.replace('from_table = "orders"', f'query = "{query}"'))
    with pytest.raises(DatabaseError, match="(?i)read.only"):
        shop.sync()


def test_decimals_of_more_than_38_digits_keep_their_values(shop):
    shop.put(1, "123456789012.50", "10:00")
    shop.put(2, "0.00", "10:00")
    shop.put(3, "-1.23", "10:00")
    total = "CAST(total_amount AS decimal(65, 30)) AS total_amount"
    query = f"SELECT order_id, customer_id, order_ts, changed, {total} FROM orders"
    shop.configure(SYNC_IN.replace('from_table = "orders"', f'query = "{query}"'))
    landed = pq.read_table(shop.project.source / shop.sync().files[0]).sort_by("order_id")
    assert landed["total_amount"].to_pylist() == [Decimal("123456789012.5"), 0, Decimal("-1.23")]
    shop.project.run()
    assert shop.project.totals().items() >= {"1": "123456789012.50", "2": "0.00"}.items()
