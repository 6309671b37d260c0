"""These run on SQLite here, and on each server in databases_live."""

import subprocess
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable, Field, write_deltalake

from orders_platform.errors import Blocked
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.sync import engine_rows, file_rows, rows_out
from orders_platform.sync.target_table import TargetTable
from orders_platform_tests.project import ORDERS, sheet
from orders_platform_tests.sync.shop import SYNC_OUT

ORDER = pa.schema({"order_id": pa.string(), "total_amount": pa.decimal128(18, 2)})


def schema_of(project):
    return pa.schema(DeltaTable(project.table_path()).schema().to_arrow())


def changes(shop, **options):
    result = shop.sync("copy", **options)
    return result.rows, result.deleted


@pytest.mark.parametrize("reader", ["files", pytest.param("engine", marks=pytest.mark.slow)])
def test_the_table_follows_corrections_and_reverts_and_only_changes_are_sent(shop, cli, monkeypatch, reader):
    project = shop.project
    monkeypatch.setattr(file_rows, "BATCH_ROWS", 2)
    monkeypatch.setattr(engine_rows, "ROWS_IN_MEMORY", 2)
    monkeypatch.setattr(engine_rows, "MOST_HASHES_TO_JOIN", 2)
    if reader == "engine":
        monkeypatch.setattr(rows_out, "file_rows", lambda *_: None)
    shop.configure(SYNC_OUT)
    project.drop("a.csv", sheet(A="1234567890123456.78", a="0.10", B="2.00"))
    project.run()
    assert changes(shop, dry_run=True) == (3, 0)
    assert cli("sync", "run", "copy", "--json").data["rows"] == 3
    first = project.totals()
    assert shop.report() == first and changes(shop) == (0, 0)

    project.drop("b.csv", sheet(B="3.00", C="4.00"))
    batch = project.run().job_run_id
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(TargetTable, "commit", lambda *_: exit())
        shop.sync("copy")
    assert shop.report() == first
    assert changes(shop) == (2, 0) and shop.report() == project.totals()
    assert cli("revert", batch, "--yes").code == 0
    assert changes(shop) == (1, 1) and shop.report() == first

    assert cli("retract", "a", "--yes").code == 0
    assert changes(shop) == (0, 1)
    # As an erasure does, this changes a row and leaves its lineage as it is.
    erased = pa.Table.from_pylist([row | {"customer_id": "erased"} for row in project.rows()], schema_of(project))
    write_deltalake(project.table_path(), erased, mode="overwrite")
    assert changes(shop) == (2, 0) and shop.sql("SELECT DISTINCT customer_id FROM report") == [("erased",)]

    shop.sql("DELETE FROM report WHERE order_id = 'B'")
    assert changes(shop) == (1, 0) and shop.report() == project.totals()
    shop.sql("INSERT INTO report (order_id) VALUES ('theirs')")
    with pytest.raises(Blocked, match="1 row.* that this sync did not send"):
        shop.sync("copy", full=True)


def publish(project, rows, mode="overwrite", **options):
    """As another job might, which leaves no trace in the ledger."""
    write_deltalake(project.table_path(), pa.Table.from_pylist(rows, ORDER), mode=mode, **options)


def test_only_new_files_are_read_and_no_key_gets_in_twice(shop, monkeypatch):
    project, read, paths = shop.project, file_rows.FileRows._read, set()
    monkeypatch.setattr(file_rows.FileRows, "_read", lambda rows, path: paths.add(path) or read(rows, path))
    monkeypatch.setattr(Warehouse, "spark", None)
    shop.configure(SYNC_OUT)
    a, b = ({"order_id": name, "total_amount": Decimal("1.00")} for name in "AB")
    for before in ([], [a]):
        for wrong in ([a, a], [a, b, b], [a, a | {"total_amount": 2}], [a, b | {"order_id": None}]):
            publish(project, wrong)
            with pytest.raises(Blocked, match="null or repeated"):
                shop.sync("copy")
        publish(project, [a])
        assert changes(shop) == (1 - len(before), 0)
    publish(project, [b], "append")
    shop.sync("copy")
    publish(project, [b | {"order_id": "C"}], "append")
    paths.clear()
    assert changes(shop) == (1, 0) and len(paths) == 1

    table = DeltaTable(project.table_path())
    table.optimize.compact()
    assert changes(shop) == (0, 0)
    table.alter.add_columns([Field("note", "string")])
    assert changes(shop) == (3, 0) and shop.sql("SELECT DISTINCT note FROM report") == [(None,)]
    table.delete()
    assert changes(shop) == (0, 3) and shop.report() == {}


def test_a_column_that_someone_dropped_is_filled_again(shop, monkeypatch):
    shop.configure(SYNC_OUT)
    publish(shop.project, [{"order_id": "A", "total_amount": Decimal("1.10")}])
    shop.sync("copy")
    shop.sql("ALTER TABLE report DROP COLUMN total_amount")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(TargetTable, "commit", lambda *_: exit())
        shop.sync("copy")
    assert changes(shop) == (1, 0) and shop.report() == {"A": "1.10"}
    assert changes(shop) == (0, 0)


@pytest.mark.slow
def test_a_partitioned_table_is_read_by_the_engine(shop):
    shop.configure(SYNC_OUT)
    publish(shop.project, [{"order_id": "A", "total_amount": Decimal("1.10")}], partition_by=["order_id"])
    assert changes(shop) == (1, 0) and shop.report() == {"A": "1.10"}


@pytest.mark.slow
def test_files_that_vanish_in_the_middle_of_a_sync_out_make_it_start_over(shop, monkeypatch):
    project, prepare = shop.project, TargetTable.prepare
    shop.configure(SYNC_OUT)
    publish(project, [{"order_id": "A", "total_amount": Decimal("1.00")}])

    def rewrite_first(*arguments):
        monkeypatch.setattr(TargetTable, "prepare", prepare)
        publish(project, [{"order_id": "B", "total_amount": Decimal("2.00")}])
        DeltaTable(project.table_path()).vacuum(0, dry_run=False, enforce_retention_duration=False)
        prepare(*arguments)

    monkeypatch.setattr(TargetTable, "prepare", rewrite_first)
    assert changes(shop) == (1, 0) and shop.report() == {"B": "2.00"}


@pytest.mark.slow
def test_a_promotion_in_the_middle_of_a_sync_out_is_sent_whole(shop, monkeypatch):
    project, prepare = shop.project, TargetTable.prepare
    shop.configure(SYNC_OUT)
    project.drop("a.csv", sheet(A="1.00", B="2.00"))
    project.run()
    project.drop("b.csv", sheet(A="3.00", C="4.00"))

    def promote_first(*arguments):
        subprocess.run([ORDERS, "run", "--promote"], check=True, capture_output=True)
        prepare(*arguments)

    monkeypatch.setattr(TargetTable, "prepare", promote_first)
    shop.sync("copy")
    assert shop.report() in ({"A": "1.00", "B": "2.00"}, project.totals())
    shop.sync("copy")
    assert shop.report() == {"A": "3.00", "B": "2.00", "C": "4.00"}


@pytest.mark.slow
def test_it_takes_over_only_an_empty_table_and_may_send_a_view(shop):
    view = "SELECT order_date, sum(total_amount) AS total, max(order_timestamp) AS last FROM fact_orders GROUP BY 1"
    sync = SYNC_OUT + 'view = "daily"\nkey = ["order_date"]\n[views]\ndaily = '
    shop.configure(f'{sync}"{view}"')
    shop.project.drop("a.csv", sheet(A="1.10", B="2.20"))
    shop.project.run()
    shop.sql("CREATE TABLE report (order_date date, total decimal(18, 1))")
    shop.sql("INSERT INTO report VALUES ('2020-01-01', 0)")
    with pytest.raises(Blocked, match="did not send"):
        shop.sync("copy")
    shop.sql("DELETE FROM report")
    with pytest.raises(Blocked, match="would round"):
        shop.sync("copy")
    shop.sql("ALTER TABLE report DROP COLUMN total")
    assert changes(shop) == (1, 0) and changes(shop, full=True) == (1, 0)
    ((day, total, last),) = shop.sql("SELECT order_date, total, last FROM report")
    clock = "19:00:00+09:00" if shop.kind == "postgresql" else "10:00:00"
    assert (str(day), str(total)) == ("2024-03-05", "3.30") and str(last).startswith(f"2024-03-05 {clock}")

    shop.configure(f'{sync}"{view.replace("AS total", "AS renamed")}"')
    assert changes(shop) == (1, 0) and str(shop.sql("SELECT renamed FROM report")[0][0]) == "3.30"
    shop.configure(f'{sync}"SELECT order_date, total_amount FROM fact_orders"')
    with pytest.raises(Blocked, match="null or repeated"):
        shop.sync("copy")
    for column in ("'007' AS renamed", "max(order_timestamp) AS day"):  # as after `alter-column`
        shop.sql("DROP TABLE report")
        shop.sql("CREATE TABLE report (order_date date, renamed bigint, day date)")
        shop.configure(f'{sync}"SELECT order_date, {column} FROM fact_orders GROUP BY 1"')
        with pytest.raises(Blocked, match="would round or change"):
            shop.sync("copy")
