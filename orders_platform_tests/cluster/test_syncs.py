"""Syncs in and out, with the tables in a catalog and Spark behind Spark Connect."""

import tomllib

import pytest

from orders_platform_tests.sync.shop import SYNC_IN, SYNC_OUT, Shop

from .command import orders
from .test_catalog import use_catalog


@pytest.mark.slow
def test_a_database_follows_a_catalogs_table(project, spark_connect_url):
    shop = Shop(project, "sqlite:///shop.db")
    shop.configure(SYNC_IN + SYNC_OUT)
    syncs = tomllib.loads((project.folder / "orders.toml").read_text())
    use_catalog(project, spark_connect_url, "spark_catalog", "synced", **syncs)

    def through_to_the_report():
        orders(project, "sync", "run", "shop")
        orders(project, "run", "--promote")
        return orders(project, "sync", "run", "copy")["rows"]

    shop.put(1, "1234567890123456.78", "10:00")
    shop.put(2, "0.10", "10:00")
    assert through_to_the_report() == 2
    shop.put(2, "0.20", "10:01")
    assert through_to_the_report() == 1
    assert shop.report() == {"1": "1234567890123456.78", "2": "0.20"}
    assert shop.sql("SELECT DISTINCT order_timestamp FROM report") == [("2024-03-05 10:00:00.000000",)]
