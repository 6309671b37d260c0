"""Parquet files and Excel workbooks give the orders of the clean CSV file, or name what is wrong."""

import io
import uuid
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from orders_platform_tests.project import TS
from orders_platform_tests.reading import read_all, text

NAMES = ["order_id", "customer_id", "order_ts", "total_amount"]
TEN = datetime(2024, 3, 5, 10)
ROWS = [[1001, "007", TEN, 0.1 + 0.2], [5123456789012, "C2", TEN, 1.005]]
CLEAN = f"{','.join(NAMES)}\n1001,007,2024-03-05T10:00:00,0.30\n5123456789012,C2,2024-03-05T10:00:00,1.01\n"


def parquet(options=None, **columns):
    """The columns of ROWS, changed as given. None leaves one out."""
    columns = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True)) | columns
    table = pa.table({name: values for name, values in columns.items() if values is not None})
    pq.write_table(table, out := io.BytesIO(), **options or {})
    return out.getvalue()


def workbook(cells=(), **sheets):
    """`cells` are written into the first sheet, as arguments of `write`."""
    with xlsxwriter.Workbook(out := io.BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        for cell in cells:
            book.worksheets()[0].write(*cell)
    return out.getvalue()


def with_xml(book, old, new):
    with zipfile.ZipFile(io.BytesIO(book)) as before, zipfile.ZipFile(out := io.BytesIO(), "w", 8) as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new))
    return out.getvalue()


TABLE = [NAMES, *ROWS]
COMMAS = {"decimal_separator": ",", "timestamp_format": "%d.%m.%Y"}
BERLIN = {"timezone": "Europe/Berlin"}
SUMMED = {"columns": {"total_amount": {"sum": ["goods", "post"]}}, "skip_when": [{"kind": ["test"]}]}
DECIMALS = [Decimal("0.3"), Decimal("1.005")]
SAME_AS_CLEAN = {
    "floats.parquet": parquet(order_id=[1001.0, 5123456789012.0]),
    "decimals.parquet": parquet(total_amount=DECIMALS),
    "wide.parquet": parquet(
        order_id=pa.array([1001, 5123456789012], pa.decimal128(38, 9)),
        total_amount=pa.array(DECIMALS, pa.decimal128(38, 18)),
    ),
    "singles.parquet": parquet(total_amount=pa.array([0.3, 1.005], pa.float32())),
    "commas.parquet": (parquet(), COMMAS),
    "texts.parquet": parquet(order_id=[" 1001", "5123456789012.0"], order_ts=[TS] * 2, total_amount=["0,30", "1,01"]),
    "encoded.parquet": parquet(customer_id=pa.array([b"007", b"C2"]).dictionary_encode()),
    "zoned.parquet": (parquet(order_ts=pa.array([TEN] * 2, pa.timestamp("ns", "Asia/Tokyo"))), BERLIN),
    "local.parquet": (parquet(order_ts=[TEN.replace(hour=11)] * 2), BERLIN),
    "spark.parquet": (parquet({"use_deprecated_int96_timestamps": True, "store_schema": False}), BERLIN),
    "epoch.parquet": parquet(order_ts=[int(TEN.replace(tzinfo=UTC).timestamp())] * 2),
    "day_and_clock.parquet": parquet(order_ts=[TEN.date()] * 2, order_time=[time(10)] * 2),
    "nested.parquet": parquet(customer_id=None, customer=[{"id": "007"}, {"id": "C2"}], tags=[["a"], []]),
    "items.parquet": parquet(
        total_amount=None,
        items=[[{"quantity": 1, "unit_price": 0.1, "sku": "x"}] * 3, [{"quantity": 1, "unit_price": 1.005}]],
    ),
    "summed.parquet": (parquet(total_amount=None, goods=[0.2, 1.005], post=[0.1, None], kind=["a", None]), SUMMED),
    "plain.xlsx": workbook(March=TABLE),
    "commas.xlsx": (workbook(March=TABLE), COMMAS),
    "dressed.xlsx": workbook(
        March=[[], ["", "Orders"], [], *(["", *row] for row in TABLE), ["", "Total", "", "", 1.3]]
    ),
    "mixed.xlsx": workbook(March=[NAMES, ["1001", "007", TS, "0,30"], ROWS[1]]),
    "day_and_clock.xlsx": workbook(
        March=[[*NAMES, "order_time"], *([*row[:2], date(2024, 3, 5), row[3], time(10)] for row in ROWS)]
    ),
    "formula.xlsx": workbook([("D2", "=0.1+0.2", None, 0.3)], March=TABLE),
    "with_notes.xlsx": workbook(Notes=[list("abcdefgh")], March=TABLE, April=[NAMES], Empty=[]),
    "chosen.xlsx": (workbook(February=TABLE[:2], March=TABLE), {"sheet": "march"}),
    "summed.xlsx": (workbook(March=[[*NAMES[:3], "goods", "post"], *([*row, 0] for row in ROWS)]), SUMMED),
}
ONE_REJECT = {
    "error.xlsx": (workbook([("D2", "=1/0", None, "#DIV/0!")], March=TABLE), "'#DIV/0!' is not an amount"),
    "long_id.xlsx": (workbook([("A2", 123456789012345678)], March=TABLE), "lost digits"),
    "serial.xlsx": (workbook([("C2", 45356.5)], March=TABLE), 'timestamp_format = "excel"'),
    "long_id.parquet": (parquet(order_id=[2.0**60, 5123456789012]), "lost digits"),
    "no_time.parquet": (parquet(order_ts=[None, TEN]), "order_ts is missing"),
    "endless.parquet": (parquet(total_amount=[float("inf"), 1.005]), "is not an amount"),
    "huge.parquet": (parquet(total_amount=[Decimal(10**30), Decimal("1.01")]), "does not fit"),
}
REFUSED = {
    "two_sheets.xlsx": (workbook(March=TABLE, April=TABLE), "needs_sheet", "'March', 'April'"),
    "other_sheet.xlsx": ((workbook(March=TABLE), {"sheet": "May"}), "needs_sheet", "only 'March'"),
    "prices.xlsx": (workbook(Prices=[["sku", "price"], ["a", 1]]), "missing_column", "order_id"),
    "stray_cell.xlsx": (workbook([("XFD1048576", "x")], March=TABLE), "too_large", "stray cell"),
    "bomb.xlsx": (with_xml(workbook(March=TABLE), b"<sheetData>", b" " * (70 << 20)), "too_large", "unpacks"),
    "unsaved.xlsx": (with_xml(workbook([("D2", "=1+2")], March=TABLE), b"<v>0</v>", b"<v/>"), "broken_file", "D2"),
    "cut.xlsx": (workbook(March=TABLE)[:-30], "broken_file", "cut off"),
    "password.xlsx": (b"\xd0\xcf\x11\xe0" + bytes(600), "broken_file", "password"),
    "cut.parquet": (parquet()[:-30], "broken_file", "cut off"),
    "damaged.parquet": (b"PAR1" + bytes(60) + parquet()[64:], "broken_file", "broken"),
    "latin.parquet": (parquet(customer_id=pa.array([b"M\xfcller", b"C2"]).view(pa.string())), "broken_file", "UTF8"),
    "list.parquet": (parquet(total_amount=[[1], [2]]), "broken_file", "'total_amount' holds list"),
    "no_customer.parquet": (parquet(customer_id=None), "missing_column", "customer_id"),
}
ID = uuid.UUID(int=7)
OTHERS = {
    "clean.csv": CLEAN,
    "exact.parquet": parquet(order_id=[2**60, 1], total_amount=[Decimal("1234567890123456.78"), None]),
    "uuid.parquet": parquet(order_id=pa.array([ID.bytes, None], pa.uuid()), total_amount=[float("nan"), 1]),
    "empty.xlsx": workbook(Empty=[]),
}


@pytest.fixture(scope="module")
def reads(spark, tmp_path_factory):
    faulty = {name: entry[0] for name, entry in (ONE_REJECT | REFUSED).items()}
    return read_all(spark, tmp_path_factory.mktemp("typed"), SAME_AS_CLEAN | faulty | OTHERS)


def orders(read):
    fields = ("order_id", "customer_id", "order_timestamp", "total_amount", "reason")
    return read.refusal or [[text(record[field]) for field in fields] for record in read.records]


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_gives_the_orders_of_the_clean_csv_file(reads, name):
    assert orders(reads[name]) == orders(reads["clean.csv"])


@pytest.mark.parametrize("name", ONE_REJECT)
def test_one_bad_cell_costs_one_record(reads, name):
    assert reads[name].totals == {"5123456789012": "1.01"}
    assert ONE_REJECT[name][1] in reads[name].reasons[1]


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused_with_the_cause(reads, name):
    _, code, words = REFUSED[name]
    assert (reads[name].file.outcome, reads[name].file.code) == ("refused", code)
    assert words in reads[name].refusal


def test_no_digit_is_lost_and_nothing_is_made_up(reads):
    assert reads["exact.parquet"].totals == {str(2**60): "1234567890123456.78", "1": None}
    assert reads["uuid.parquet"].totals == {str(ID): None}
    assert orders(reads["empty.xlsx"]) == []


def test_order_time_completes_a_typed_midnight_in_its_own_zone(project):
    midnights = pa.array([datetime(2024, 3, 4, 23, tzinfo=UTC)] * 2, pa.timestamp("us", "Europe/Berlin"))
    project.drop("a.parquet", parquet(order_ts=midnights, order_time=["11:00", "11:00:00"]))
    project.run()
    assert [row["order_timestamp"] for row in project.rows()] == [TEN.replace(tzinfo=UTC)] * 2
