"""What only PostgreSQL has."""

import pytest

from orders_platform_tests.sync.shop import SYNC_IN, SYNC_OUT, Shop

pytestmark = pytest.mark.parametrize("server", ["postgresql"], indirect=True)


def test_a_database_with_another_encoding_and_isolation_level(project, server, monkeypatch):
    with server.admin.connect() as admin:
        admin.exec_driver_sql("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
        admin.exec_driver_sql("ALTER DATABASE latin SET default_transaction_isolation = 'serializable'")
    monkeypatch.setenv("SHOP_PASSWORD", server.password)
    shop = Shop(project, f"{server.url}/latin")
    shop.configure(SYNC_IN + SYNC_OUT)
    for customer, time in {"Müller": "10:00", "Søren": "10:01"}.items():
        shop.put(1, "1.00", time)
        shop.sql("UPDATE orders SET customer_id = :name", name=customer)
        shop.sync()
        project.run()
        shop.sync("copy")
        assert [row["customer_id"] for row in project.rows()] == [customer]
        assert shop.sql("SELECT customer_id FROM report") == [(customer,)]


def test_a_row_is_not_landed_again_when_its_neighbours_have_more_decimals(shop):
    shop.sql("ALTER TABLE orders ALTER total_amount TYPE numeric")
    for order_id, total in enumerate(["0", "10", "1.50", "0.0000001", "0.00000001500", "0." + "1" * 50]):
        shop.put(order_id, total, "10:00")
        assert shop.land() == [order_id]
