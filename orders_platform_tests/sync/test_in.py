"""These run on SQLite here, and on each server in databases_live."""

import pytest

from orders_platform.errors import SettingsError
from orders_platform.intake.contents import list_order_files
from orders_platform.settings import load_settings
from orders_platform.sync.drivers.connection import Connection
from orders_platform.sync.landing import Landing, landed_files
from orders_platform.sync.run import run_sync
from orders_platform_tests.sync.shop import SYNC_IN


@pytest.mark.parametrize("split", ["", 'split_column = "order_id"'])
def test_no_row_is_missed_and_none_lands_twice(shop, split):
    shop.configure(SYNC_IN + split)
    assert shop.land() == []
    for order_id, changed in {1: "09:00", 2: "10:00", 3: None, 40: "2037-01-01 00:00:00"}.items():
        shop.put(order_id, "1.00", changed)
    assert shop.sync(dry_run=True).rows == 4 and not shop.all_landed()
    assert (shop.land(), shop.land()) == ([1, 2, 3, 40], [])

    shop.put(5, "1.00", "10:00")  # ties with the cursor
    shop.put(6, "1.00", "09:55")  # commits late
    shop.put(2, "2.00", "10:00")  # changes within the same second
    shop.put(3, "2.00", None)
    assert (shop.land(), shop.land()) == ([2, 3, 5, 6], [])
    shop.put(2, "1.00", "10:00")  # and back
    shop.put(1, "3.00", "11:00")  # the row of 2037 has not moved the cursor
    assert (shop.land(), shop.land()) == ([1, 2], [])
    assert shop.sync(full=True).rows == 6


def test_a_cursor_may_be_a_number_or_a_date_but_not_an_amount(shop):
    shop.configure(SYNC_IN.replace('"changed"', '"order_id"') + "look_back = 5")
    shop.put(10, "1.50", "10:00")
    assert shop.land() == [10]
    for order_id in (4, 5, 11):
        shop.put(order_id, "1.50", "10:00")
    assert shop.land() == [5, 11]

    query = '[syncs.shop]\ndatabase = "db"\ncursor = "c"\nquery = "SELECT order_id, {} AS c FROM orders; -- done"'
    shop.configure(query.format("date(changed)"))
    assert shop.land() == [4, 5, 10, 11]
    shop.put(12, "1.50", "09:00")
    assert shop.land() == [12]
    shop.configure(query.format("total_amount * 1"))
    with pytest.raises(SettingsError, match="not a time"):
        shop.sync()


def test_the_cursor_does_not_go_back_when_its_row_is_deleted(shop):
    for order_id, changed in {1: "09:52", 2: "09:56", 3: "10:00"}.items():
        shop.put(order_id, "1.00", changed)
    assert shop.land() == [1, 2, 3]
    shop.sql("DELETE FROM orders WHERE order_id = 3")
    assert (shop.land(), shop.land()) == ([], [])


def test_a_cursor_in_local_time_misses_nothing_when_the_clocks_go_back(shop):
    shop.sql(f"ALTER TABLE orders ADD COLUMN clock {'datetime' if shop.kind == 'mysql' else 'timestamp'}")
    shop.configure(SYNC_IN.replace('"changed"', '"clock"') + 'timezone = "Europe/Berlin"')
    for order_id, clock in {1: "02:58", 2: "02:01"}.items():
        shop.sql(f"INSERT INTO orders (order_id, clock) VALUES ({order_id}, '2024-10-27 {clock}:00')")
        assert shop.land() == [order_id]


@pytest.mark.parametrize("step", ["commit", "_reveal"])
def test_an_end_between_file_and_cursor_loses_and_doubles_nothing(shop, monkeypatch, step):
    shop.put(1, "1.00", "10:00")
    real = getattr(Landing, step)

    def die(landing, argument):
        if landing.files:
            raise SystemExit
        real(landing, argument)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Landing, step, die)
        shop.sync()
    assert shop.all_landed() == []
    shop.sync()
    assert shop.all_landed() == [1]


def test_parameters_are_values_and_another_value_starts_over(shop):
    shop.put(1, "1.00", "09:00")
    shop.put(2, "1.00", "10:00")
    shop.sql("UPDATE orders SET customer_id = :name WHERE order_id = 2", name="x' OR '1'='1 \\ 100%")
    query = "SELECT * FROM orders WHERE customer_id = ${who} AND customer_id LIKE '%1%' AND order_id > ${least} -- end"
    sync = SYNC_IN.replace('from_table = "orders"', f'query = "{query}"')
    shop.configure(sync + "[parameters]\nleast = 0\nwho = '''x' OR '1'='1 \\ 100%'''")
    assert shop.land() == [2]
    shop.configure(sync + "[parameters]\nleast = 0\nwho = 'C1'")
    assert shop.land() == [1]


def test_wide_rows_are_read_in_small_batches(shop, monkeypatch):
    monkeypatch.setattr(Connection, "FIRST_BATCH_ROWS", 1)
    monkeypatch.setattr(Connection, "BATCH_BYTES", 1500)
    for order_id in range(5):
        shop.put(order_id, "1.00", "10:00")
    shop.sql("UPDATE orders SET customer_id = :wide", wide="c" * 1000)
    query = 'query = "SELECT * FROM orders WHERE order_id >= ${least}"'
    shop.configure(SYNC_IN.replace('from_table = "orders"', query) + "[parameters]\nleast = 0")
    assert len(shop.sync().files) == 3 and shop.all_landed() == list(range(5))


def test_a_space_overrides_a_parameter_and_its_release_records_it(shop, cli):
    shop.put(1, "1.00", "10:00")
    shop.put(2, "1.00", "10:00")
    day = "date(${since})" if shop.kind == "sqlite" else "CAST(${since} AS date)"
    query = f"SELECT * FROM orders WHERE order_id >= ${{least}} AND order_ts >= {day}"
    sync = SYNC_IN.replace('from_table = "orders"', f'query = "{query}"')
    space = '[spaces.prod]\nprotected = true\nwarehouse = "prod"\n[spaces.prod.parameters]\nleast = '
    shop.configure(f"{sync}[parameters]\nleast = 1\nsince = 2024-03-01\n{space}2")
    assert cli("sync", "run", "shop", "--space", "prod", "--json").error["type"] == "Blocked"
    assert cli("release", "--to", "prod").code == 0
    shop.configure(f"{sync}[parameters]\nleast = 1\nsince = 2024-03-01\n{space}3")
    assert cli("sync", "run", "shop", "--space", "prod", "--json").data["rows"] == 1


def test_spaces_that_share_a_source_see_only_the_rows_that_they_landed(shop):
    shop.put(1, "1.00", "10:00")
    shop.put(2, "1.00", "10:00")
    sync = SYNC_IN.replace('from_table = "orders"', 'query = "SELECT * FROM orders WHERE order_id = ${id}"')
    ids = {"prod": 1, "eu.prod": 2}
    shop.configure(sync + "".join(f'[spaces."{s}"]\nwarehouse = "{s}"\nparameters.id = {n}\n' for s, n in ids.items()))
    spaces = [load_settings(shop.project.folder / "orders.toml", space=space) for space in ids]
    shop.project.drop("syncs/by_hand/2024.snappy.parquet", "")
    landed = [run_sync(settings, "shop").files for settings in spaces]
    for settings, files, order_id in zip(spaces, landed, ids.values(), strict=True):
        listed = sorted(file.relative_path for file in list_order_files(settings).files)
        assert listed == ["syncs/by_hand/2024.snappy.parquet", *files]
        assert shop.ids_in(landed_files(settings)[1:]) == [order_id]


def test_rows_become_orders_and_a_retraction_stands(shop, cli):
    shop.configure(SYNC_IN + 'id_prefix = "db-"\ncurrency = "EUR"')
    shop.put(1, "1234567890123456.78", "10:00")
    shop.put(2, "0.10", "10:00")
    assert cli("sync", "run", "shop", "--json").data["rows"] == 2
    shop.project.run()
    assert shop.project.totals() == {"db-1": "1234567890123456.78", "db-2": "0.10"}
    utc_hour = 10 if shop.kind == "sqlite" else 1  # the servers are in Tokyo's zone
    assert {row["order_timestamp"].hour for row in shop.project.rows()} == {utc_hour}

    assert cli("retract", "db-1", "--yes").code == 0
    shop.put(2, "0.20", "10:01")
    shop.sync()
    shop.project.run()
    assert shop.project.totals() == {"db-2": "0.20"}
    (run,) = [run for run in cli("runs", "list", "--json").data["runs"] if run["job"] == "sync_shop_job"]
    assert (run["state"], run["trigger_source"]) == ("succeeded", "USER")
