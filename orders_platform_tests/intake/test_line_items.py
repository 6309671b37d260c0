"""The rows of an order make one record, wherever they stand in their file."""

import json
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


SOLD, LATER = "2024-03-05 10:00", "2024-04-09 10:00"
THEN, AT_ONCE = "/reversal/20240409T100000", "/reversal/20240305T100000"
REFUNDS = {  # each row's time, status, total and line amount; and the orders that they make
    "status_of_a_sale": ([(SOLD, "partially_refunded", 100, 60), ("", "", "", 40)], {"": 100}),
    "status_of_a_line": ([(SOLD, "paid", "", 50), (SOLD, "returned", "", 50)], {"": 100}),
    "discount": ([(SOLD, "paid", "", 60), (SOLD, "paid", "", -10)], {"": 50}),
    "same_time": ([(SOLD, "paid", "", 60), (SOLD, "refund", "", -40), (SOLD, "", "", -20)], {"": 60, AT_ONCE: -60}),
    "stated": ([(SOLD, "", 60, ""), (LATER, "", -10, "")], {"": 60, THEN: -10}),
    "listed_as_sold": ([(SOLD, "", 90, 90), (LATER, "", -70, 30), (LATER, "", "", 40)], {"": 90, THEN: -70}),
    "continued": (
        [(SOLD, "paid", "", 60), ("", "", "", 40), (LATER, "refund", "", -60), ("", "", "", -40)],
        {"": 100, THEN: -100},
    ),
    "fee": ([(LATER, "", "", 5), (LATER, "", "", -60), (SOLD, "", "", 60)], {"": 60, THEN: -55}),
    "exchange": ([(SOLD, "", "", 60), (LATER, "", "", -30), (LATER, "", "", 50)], {"": 110, THEN: -30}),
    "refund_alone": ([(LATER, "refund", "", -60), (LATER, "refund", "", 5)], {THEN: -55}),
    "sums": ([(SOLD, "", 60, ""), (SOLD, "", 40, ""), (LATER, "", -30, "")], {"": 100, THEN: -30}),
}


def test_a_separate_refund_takes_all_its_rows_and_none_of_its_sale(project):
    project.configure(
        FEEDS.replace('timezone = "Europe/Berlin"\n', "").replace("grain", 'reversals = "separate"\ngrain')
    )
    for name, (rows, _) in REFUNDS.items():
        lines = "".join(f"{name},C,{','.join(map(str, row))}\n" for row in rows)
        header = "order_id,customer_id,order_ts,status,total_amount,line_amount\n"
        project.drop(f"{'sums' if name == 'sums' else 'lines'}_{name}.csv", header + lines)
    assert project.run().records.quarantined == 0
    expected = {name + end: f"{total}.00" for name, (_, orders) in REFUNDS.items() for end, total in orders.items()}
    assert project.totals() == expected


def test_a_rejected_order_whose_rows_add_up_shows_their_sum(project):
    project.configure(FEEDS)
    project.drop("sums.csv", HEADER + f"A,,{TS},60.00,,,\nA,,{TS},40.00,,,\n")
    project.run()
    assert [json.loads(row["raw_record"])["total_amount"] for row in project.rows("quarantine")] == ["100.00"]
