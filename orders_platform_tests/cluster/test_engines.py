"""Two warehouses get the same dirty files, from the two engines in opposite turns."""

from datetime import UTC, date, datetime

from orders_platform_tests.project import HEAD, TS, Project, order, sheet

from .command import configure, orders

SETTINGS = {
    "warehouse": "entrepôt 1",
    "rules": {"min_year": 1, "max_year": 9999, "tax_included": False},
    "extra_columns": {"gift": "boolean", "points": "integer", "due": "date", "fee": "money"},
    "feeds": [
        {"match": "lines*", "grain": "line_item", "timezone": "Europe/Berlin", "currency": "eur", "id_prefix": "l-"}
    ],
}
TIMES = [
    "1500-03-01T12:00:00Z", "1582-10-10", "0001-01-02", "9999-12-31T23:59:59Z", "1899-12-31 23:00:00 -02:00", "2024",
    "2024-02-30", "2024-03-05T24:00:00", "2024-03-05T23:59:60Z", "20240305", "20241305", "1709632800", "1709632800123",
    "2024-03-05T10:00:00.1234567+05:30", "2024-03-05T10:00:00+19:00", "5 March 2024 3:00 PM", "05.03.2024", "now",
]  # fmt: skip
AMOUNTS = [
    "1e3", "1.005", "-0.004", "-5", ".5", "5.", "+7", "NaN", "N/A", "9999999999999999.99", "9999999999999999.995",
    "1" * 40, "0." + "4" * 45, "0.00499999999999999999999", "\u00a012\u00a0", "١٢",
]  # fmt: skip
FIRST = {
    "times.csv": HEAD + "".join(f"T{n},C1,{time},1\n" for n, time in enumerate(TIMES)),
    "amounts[1].csv": sheet(**{f"A{n}": amount for n, amount in enumerate(AMOUNTS)}) + "short,C1\n,C1,,\n",
    "_items.jsonl": "".join([
        order("I1", items=[{"quantity": 3, "unit_price": 0.335}, {"quantity": 1.5, "unit_price": "1234567890.123"}]),
        order("I2", items=[{"quantity": 2, "unit_price": 10, "line_discount_rate": 0.125}], tax_amount=1.9),
        order("I3", items=[{"quantity": 10**12, "unit_price": 10**12}]),
        order("I4", items=[{"quantity": 1}], currency="usd"),
        order("I5", items=[], total_amount=-3, status="Refund", gift="Y", points="7.0", due="1500-03-01", fee=0.125),
        order("I6", total_amount=1, currency="ßs", gift="perhaps", points=10**20, due="soon"),
        order("I7", total_amount=9999999999999999, discount_amount=-9999999999999999, status="return"),
        order("it's é\\", total_amount=1), order("A1", total_amount=2), '{"order_id": "cut\n',
    ]),
    "lines.csv": "order_id,customer_id,order_ts,quantity,unit_price\n"
    "1,C1,2024-03-31 02:30,2,1.5\n1,,,1,0.005\n2,C1,2024-10-27 02:30,1,1\n3,C1,20240305,x,1\n",
    "refused.csv": "id,when\n1,2\n",
}  # fmt: skip
SECOND = {"fixes.csv": sheet(**{"A0": 8, "T0": 1, "it's é\\": 9, "new": 3}) + f"A4,C1,{TS},x\n"}
OF_THE_RUN = {"job_run_id", "write_timestamp", "ingestion_job_start_time", "job_start_time"}


def contents(project):
    def comparable(row):
        return [f"{k}={v}".replace(str(project.folder), "") for k, v in row.items() if k not in OF_THE_RUN]

    tables = ("fact", "draft", "superseded", "quarantine", "state")
    return {table: sorted(map(comparable, project.rows(table))) for table in tables}


def test_engines_give_identical_rows_and_continue_each_other(project, spark_connect_url):
    one, other = Project(project.folder / "one"), Project(project.folder / "other")
    embedded, local = {}, {"ORDERS_ENGINE": "spark", "TZ": "Asia/Tokyo"}
    connect = {"ORDERS_ENGINE": "spark", "ORDERS_SPARK__URL": spark_connect_url, "ORDERS_SPARK__READER_TASKS": "2"}

    def load(files, engines, code):
        results = []
        for each, engine in zip((one, other), engines, strict=True):
            configure(each, **SETTINGS)
            for name, content in files.items():
                each.drop(name, content)
            results.append(orders(each, "run", "--promote", env=engine, code=code))
        assert contents(one) == contents(other)
        assert results[0]["records"] == results[1]["records"]
        assert results[0]["effect"] == results[1]["effect"]
        return results[1]

    load(FIRST, (local, embedded), code=3)
    before = contents(one)["fact"]
    fixes = load(SECOND, (embedded, connect), code=0)
    assert (fixes["effect"]["new"], fixes["effect"]["replaced"]) == (1, 3)
    ancient = next(row for row in other.rows() if row["order_id"] == "T1")
    assert (ancient["order_timestamp"], ancient["order_date"]) == (
        datetime(1582, 10, 10, tzinfo=UTC),
        date(1582, 10, 10),
    )

    # Spark reads the year 1500 from the embedded engine's draft, and writes it back.
    orders(other, "revert", fixes["job_run_id"], "--yes", env=connect)
    assert contents(other)["fact"] == before
