"""What only MySQL and MariaDB have."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from orders_platform.sync.database import DatabaseError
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
    ("float", "19.99", 19.99),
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
