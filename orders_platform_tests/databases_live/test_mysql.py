"""What only MySQL and MariaDB have."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from orders_platform.errors import Blocked
from orders_platform.sync.database import DatabaseError
from orders_platform_tests.project import sheet
from orders_platform_tests.sync.shop import SYNC_IN, SYNC_OUT

pytestmark = pytest.mark.parametrize("server", ["mariadb"], indirect=True)

CELLS = [  # the column's type, a value in SQL, and that value as it lands
    ("varchar(9) character set latin1", "'ÿþ€'", "ÿþ€"),
    ("text character set utf16", "'😀'", "😀"),
    ("varchar(9) collate utf8mb4_bin", "CONCAT('a', CHAR(0 USING utf8mb4))", "a\0"),
    ("binary(3)", "X'FFFE00'", b"\xff\xfe\x00"),
    ("blob", "X'FE'", b"\xfe"),
    ("bit(1)", "b'1'", 1),
    ("enum('paid', 'new')", "'new'", "new"),
    ("json", "'[1]'", "[1]"),
    ("int(5) zerofill", "42", 42),
    ("bigint unsigned", "18446744073709551615", "18446744073709551615"),
    ("decimal(65, 30)", "123456789012.5", Decimal("123456789012.5")),
    ("decimal(6, 2) zerofill", "1.5", Decimal("1.50")),
    ("float(10, 2)", "19.99", 19.99),
    ("year", "2024", 2024),
    ("time", "'-100:00:01'", "-100:00:01"),
    ("timestamp(3) null", "'2024-03-05 09:00:00.5'", datetime(2024, 3, 5, 0, 0, 0, 500_000, UTC)),
    ("timestamp null", "'0000-00-00 00:00:00'", None),
    ("datetime", "'2024-03-00 10:00:00'", "2024-03-00 10:00:00"),
    ("date", "'0000-00-00'", None),
]


def test_each_type_lands_with_its_value_or_as_null(shop):
    shop.sql(f"CREATE TABLE odd (changed int, {', '.join(f'c{n} {cell[0]}' for n, cell in enumerate(CELLS))})")
    shop.sql(f"INSERT IGNORE INTO odd VALUES (1, {', '.join(cell[1] for cell in CELLS)}), (2{', NULL' * len(CELLS)})")
    shop.configure(SYNC_IN.replace('"orders"', '"odd"'))
    full, empty = pq.read_table(shop.project.source / shop.sync().files[0]).to_pylist()
    assert list(full.values()) == [1, *(cell[2] for cell in CELLS)]
    assert list(empty.values()) == [2, *[None] * len(CELLS)]


def test_a_row_too_large_for_the_server_to_join_is_an_error(shop):
    shop.put(1, "1.00", "10:00")
    half = "REPEAT('x', @@max_allowed_packet DIV 2)"
    query = f'query = "SELECT changed, {half} AS a, {half} AS b FROM orders"'
    shop.configure(SYNC_IN.replace('from_table = "orders"', query))
    with pytest.raises(DatabaseError, match="max_allowed_packet"):
        shop.sync()


@pytest.mark.parametrize("mode", ["NO_BACKSLASH_ESCAPES", "ANSI"])
def test_text_stays_text_in_any_sql_mode(shop, mode):
    shop.url += f"?sql_mode={mode}"
    shop.configure(SYNC_IN + SYNC_OUT)
    shop.put(1, "1.00", "10:00")
    shop.sql("UPDATE orders SET customer_id = :name", name="a\\' OR \"1\\")
    shop.sync()
    shop.project.run()
    shop.sync("copy")
    assert shop.sql("SELECT customer_id FROM report") == [("a\\' OR \"1\\",)]


def test_a_cell_too_large_for_the_server_is_not_taken_for_null(shop):
    shop.put(1, "1.00", "10:00")
    shop.sql("ALTER TABLE orders ADD COLUMN note longtext")
    shop.sql("UPDATE orders SET note = repeat('x', 2000000)")
    shop.sql("SET GLOBAL max_allowed_packet = 1048576")
    try:
        with pytest.raises(DatabaseError, match="max_allowed_packet"):
            shop.sync()
    finally:
        shop.sql("SET GLOBAL max_allowed_packet = DEFAULT")


def test_a_parameter_is_never_sql_even_in_quotes_that_the_settings_did_not_see(shop):
    shop.put(1, "1.00", "10:00")
    query = """query = "SELECT * FROM orders#it's\\nWHERE customer_id = '${who}'" """
    shop.configure(SYNC_IN.replace('from_table = "orders"', query) + "[parameters]\nwho = ' OR 1=1 OR '")
    assert shop.land() == []


def test_a_table_without_transactions_is_left_alone(shop):
    shop.configure(SYNC_OUT)
    shop.project.drop("a.csv", sheet(A="1.00"))
    shop.project.run()
    shop.sql("CREATE TABLE report (order_id varchar(50)) ENGINE = MyISAM")
    with pytest.raises(Blocked, match="MyISAM"):
        shop.sync("copy")
    assert shop.report() == {}
