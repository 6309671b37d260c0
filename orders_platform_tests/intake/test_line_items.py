"""The rows of an order make one record, wherever they stand in their file."""

from collections import defaultdict
from decimal import Decimal
from random import Random

from orders_platform.intake import limits, line_items, reader
from orders_platform_tests.project import TS

FEEDS = """
[[feeds]]
match = "sums*"
grain = "line_item"
rows_add_up = true

[[feeds]]
match = "lines*"
grain = "line_item"
timezone = "Europe/Berlin"
"""
HEADER = "order_id,customer_id,order_ts,total_amount,quantity,unit_price,updated_at\n"


def test_shuffled_rows_add_up_to_the_cent_across_blocks_and_batches(project, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_CHARS", 2000)
    monkeypatch.setattr(reader, "BATCH_RECORDS", 100)
    monkeypatch.setattr(line_items, "ROWS_AT_ONCE", 64)
    project.configure(FEEDS)
    random, totals = Random(21), defaultdict(Decimal)
    for name in ("sums", "lines"):
        rows = []
        for _ in range(600):
            order_id, price = f"{name}{random.randrange(150)}", Decimal(random.randrange(10**6)).scaleb(-4)
            price = price if random.random() < 0.1 else price.quantize(Decimal("0.01"))
            head = f"C,{TS}" if order_id not in totals else ","  # as shops do, only an order's first row has these
            totals[order_id] += price * 3
            rows.append(f"{order_id},{head},{price * 3 if name == 'sums' else ''},3,{price},\n")
        random.shuffle(rows)
        project.drop(f"{name}.csv", HEADER + "".join(rows))
    assert project.run().records.read == len(totals)
    assert project.totals() == {
        key: str(total.quantize(Decimal("0.01"), "ROUND_HALF_UP")) for key, total in totals.items()
    }


def test_an_order_gets_the_latest_update_of_its_rows_however_that_is_written(project):
    project.configure(FEEDS)
    updates = {"A": ["2024-03-07 10:30:00", "2024-03-07T10:00:00Z", "", "1709800000"], "B": [TS, "2024-02-30"]}
    rows = [f"{order_id},C,{TS},,1,1,{time}\n" for order_id, times in updates.items() for time in times]
    project.drop("lines.csv", HEADER + "".join(rows))
    assert project.run().records.quarantined == 1
    assert [(row["order_id"], str(row["updated_at"])) for row in project.rows()] == [("A", "2024-03-07 10:00:00+00:00")]
