"""Amounts and times, from the text in a file to the value in the table."""

import random
from decimal import ROUND_HALF_UP, Decimal, localcontext

import pytest

from orders_platform_tests.project import TS, order
from orders_platform_tests.reading import read_all, text

TEN, DAY = "2024-03-05T10:00:00", "2024-03-05T00:00:00"
BERLIN = {"timezone": "Europe/Berlin"}

# Each key is a file: its feed, and for each text its value or, after "!", words of its reason.
AMOUNTS = {
    "point": (
        {},
        {
            "1.005": "1.01",
            "-1.005": "-1.01",
            "1.00499999999999999999999999": "1.00",
            "1,234": "1234.00",
            "1,234,567.891": "1234567.89",
            "1 234.50": "1234.50",
            "1'234.50": "1234.50",
            "1,23,456.78": "123456.78",
            "$12.50": "12.50",
            "12.50 €": "12.50",
            "USD 12.50": "12.50",
            "R$ 5": "5.00",
            "-£5": "-5.00",
            "$-5": "-5.00",
            "(5.00)": "-5.00",
            "($5.00)": "-5.00",
            "$(5.00)": "-5.00",
            "5.00-": "-5.00",
            "−5": "-5.00",
            "Rs. 499.00": "499.00",
            "Rs.499": "499.00",
            "1200円": "1200.00",
            "￥１，２００": "1200.00",
            "+5": "5.00",
            ".5": "0.50",
            "5.": "5.00",
            "1.5e2": "150.00",
            "1E-2": "0.01",
            "007": "7.00",
            "null": None,
            "N/A": None,
            "": None,
            "9999999999999999.99": "9999999999999999.99",
            "9999999999999999.995": "!does not fit",
            "1e99": "!does not fit",
            "12.-": "12.00",
            "$ -": "0.00",
            "50¢": "!not an amount",
            "NaN": "!not an amount",
            "12.5O": "!not an amount",
            "1,23,4": "!not an amount",
            "5%": "!not an amount",
            "(-5)": "!not an amount",
            "1.5k": "!not an amount",
            "1 2": "!not an amount",
            "-": "!not an amount",
        },
    ),
    "comma": (
        {},
        {"12,50": "12.50", "1.234": "1234.00", "1,234": "1.23", "1.234,56 €": "1234.56", "1\u202f234,5": "1234.50"},
    ),
    "mixed": ({}, {"12,50": "12.50", "12.50": "12.50", "1.234": "!decimal_separator", "0.125": "0.13"}),
    "no_evidence": ({}, {"1.234": "!decimal_separator", "1,234": "1234.00", "3.000 €": "!decimal_separator"}),
    "no_decimals": ({"currency": "CLP"}, {"12.990": "12990.00", "1,500": "1500.00", "990": "990.00"}),
    "no_decimals_but_shown": ({"currency": "JPY"}, {"500.000": "500.00", "1200.000": "1200.00"}),
    "three_decimals": ({"currency": "TND"}, {"7.500": "7.50", "7,250": "7.25", "12.345": "!money_scale = 3"}),
    "cents": (
        {"currency": "RSD", "minor_units": True},
        {"1999": "19.99", "5": "0.05", "-70": "-0.70", "0": "0.00", "100.0": "1.00", "19.99": "!minor_units"},
    ),
    "cents_of_nothing": ({"minor_units": True}, {"1999": "!set currency", "0": "0.00", "1,999 KWD": "!money_scale"}),
    "in_euros": ({"currency": "EUR"}, {"5 €": "5.00", "£5": "!not in the", "5 zł": "!not in the", "$5": "!not in the"}),
    "told_comma": ({"decimal_separator": ","}, {"1.234": "1234.00", "7": "7.00", "12.50": "!decimal_separator"}),
    "told_point": ({"decimal_separator": "."}, {"1,234": "1234.00", "12,50": "!decimal_separator"}),
}
TIMES = {
    "utc": (
        {},
        {
            TS: TEN,
            "2024-03-05 10:00": TEN,
            "2024-03-05T15:30:00+0530": TEN,
            "2024-03-05 06:00:00 -0400": TEN,
            "2024-03-05 11:00:00+01": TEN,
            "2024-03-05t10:00:00z": TEN,
            "2024-03-05 10:00:00 UTC": TEN,
            "20240305T100000Z": TEN,
            "2024-03-05T10:00:00.123456789Z": TEN + ".123456",
            "2024-03-05": DAY,
            "20240305": DAY,
            "1709632800": TEN,
            "1709632800123": TEN + ".123000",
            "2024/03/05 10:00": TEN,
            "5 Mar 2024": DAY,
            "05-MAR-24": DAY,
            "5.3.2024": DAY,
            "March 5th, 2024 10:00 AM": TEN,
            "Tue, 05 Mar 2024 10:00:00 GMT": TEN,
            "5 March 2024 12:00 am": DAY,
            "03/03/2024": "2024-03-03T00:00:00",
            "03/04/2024": "!timestamp_format",
            "3/5/24": "!timestamp_format",
            "2024": "!not a date",
            "202403051030": "!timestamp_format",
            "999999999999": "2001-09-09T01:46:39.999000",
            "45356": "!not a date",
            "2024-02-30": "!not a real",
            "20241301": "!not a real",
            "2024-03-05T24:00:00": "!not a real",
            "0001-01-01T00:00:00Z": "!outside the years",
            "9999999999999": "!outside",
            "2024-03-05 05:00 EST": TEN,
            "2024-03-05 11:00:00 CET": TEN,
            "Tue Mar 05 2024 11:00:00 GMT+0100 (Central European Standard Time)": TEN,
            "2024-03-05 10:00 IST": "!set timezone",
            "2024-03-05 02:00 PST": "!set timezone",
            "/Date(1709632800000)/": TEN,
            "/Date(1709632800000-0500)/": TEN,
            "1709632800000001": TEN + ".000001",
            "1709632800000001999": TEN + ".000001",
            "1709632800.25": TEN + ".250000",
            "1709632800000.0": TEN,
            "20240305100000": TEN,
            "Mar-05-24": DAY,
            "5. Mär 2024 10:00": TEN,
            "Dienstag, 5. März 2024 um 10:00 Uhr": TEN,
            "mar. 5 mars 2024 à 10h00": TEN,
            "5 de marzo de 2024": DAY,
            "5 марта 2024": DAY,
            "5 listopad 2024": "!not a date",
            "before 5 Mar 2024": "!not a date",
            "2024年3月5日": DAY,
            "２０２４年３月５日 10時00分": TEN,
        },
    ),
    "dotted_month_first": ({}, {"03.05.2024": DAY, "03.25.2024": "2024-03-25T00:00:00"}),
    "iso_beside_a_pattern": (
        {"timestamp_format": "%d/%m/%Y"},
        {"2024-03-05 10:00": "2024-03-05T10:00:00", "2024-03-05T10:00+01:00": "2024-03-05T09:00:00"},
    ),
    "other_mark": ({}, {"03/04/2024": "!timestamp_format", "25.03.2024": "2024-03-25T00:00:00"}),
    "day_first": ({}, {"05/03/2024": DAY, "25/03/2024 1:00 PM": "2024-03-25T13:00:00"}),
    "month_first": ({}, {"3/5/2024 10:00": TEN, "3/25/2024": "2024-03-25T00:00:00"}),
    "both": (
        {},
        {"05/03/2024": "!timestamp_format", "25/03/2024": "2024-03-25T00:00:00", "03/25/2024": "2024-03-25T00:00:00"},
    ),
    "zoned": (
        BERLIN,
        {
            "2024-03-05 11:00:00": TEN,
            "2024-07-05 12:00": "2024-07-05T10:00:00",
            TS: TEN,
            "1709632800": TEN,
            "2024-03-05T05:00:00-05:00": TEN,
            "05.03.2024": DAY,
            "2024-10-27 02:30:00": "2024-10-27T00:30:00",
        },
    ),
    "pacific": (
        {"timezone": "America/Los_Angeles"},
        {
            "Mar 5, 2024 2:00:00 AM PST": TEN,
            "2024-07-05 03:00 PDT": "2024-07-05T10:00:00",
            "2024-03-05 10:00 CST": "!zone",
        },
    ),
    "serial": (BERLIN | {"timestamp_format": "excel"}, {"45356.45833333": TEN, "45356": DAY, TS: TEN, "x": "!excel"}),
    "told_zone": (
        {"timestamp_format": "%d/%m/%y %H:%M %Z"},
        {"05/03/24 11:00 CET": TEN, "05/03/24 11:00 IST": "!zone"},
    ),
    "told": (
        BERLIN | {"timestamp_format": "%m/%d/%y %H:%M"},
        {"03/05/24 11:00": TEN, "03/05/24": DAY, "3/5/2024": DAY, TS: TEN, "25/03/24 11:00": "!timestamp_format"},
    ),
}


def random_orders():
    rng = random.Random(1)

    def number(digits, decimals):
        return Decimal(rng.randrange(10 ** rng.randint(1, digits))).scaleb(-rng.randint(0, decimals))

    return [
        [(number(4, 6), number(11, 14), Decimal(rng.randrange(1000)) / 1000) for _ in range(rng.randint(1, 5))]
        for _ in range(500)
    ]


def random_amounts():
    """Goods, shipping, tax and discount, some short enough to be read only once and some with further decimals."""
    rng = random.Random(2)
    return [
        [Decimal(rng.randrange(10 ** rng.randint(1, 7))).scaleb(-rng.choice((0, 1, 2, 2, 3, 5))) for _ in range(4)]
        for _ in range(500)
    ]


@pytest.fixture(scope="module")
def reads(spark, tmp_path_factory):
    def file(row, texts):
        return "order_id|customer_id|status|order_ts|total_amount\n" + "".join(
            f"{n}|C|refund|{row.format(t)}\n" for n, t in enumerate(texts)
        )

    def items(lines):
        return ",".join(f'{{"quantity":{q:f},"unit_price":{p:f},"line_discount_rate":{r:f}}}' for q, p, r in lines)

    numbers = order("N", total_amount=1.234) + order("S", total_amount="1.234") + order("E", total_amount="12,50")
    files = {f"amount_{name}.csv": (file(TS + "|{}", texts), feed) for name, (feed, texts) in AMOUNTS.items()}
    files |= {f"time_{name}.csv": (file("{}|1", texts), feed) for name, (feed, texts) in TIMES.items()}
    files |= {"numbers.json": numbers, "told_numbers.json": (numbers, {"decimal_separator": ","})}
    files["items.json"] = "".join(
        order(n, items=[]).replace("[]", f"[{items(o)}]") for n, o in enumerate(random_orders())
    )
    files["parts.csv"] = (
        "order_id,customer_id,order_ts,status,line_amount,shipping_amount,tax_amount,discount_amount\n"
        + "".join(f"{n},C,{TS},paid,{a + d:f},{s:f},{t:f},{d:f}\n" for n, (a, s, t, d) in enumerate(random_amounts())),
        {"decimal_separator": ".", "tax_included": False, "discount_included": True},
    )
    return read_all(spark, tmp_path_factory.mktemp("values"), files)


def outcomes(read, column, expected):
    found = {}
    for (sent, wanted), record in zip(expected.items(), read.records, strict=True):
        says_why = wanted and wanted[0] == "!" and wanted[1:] in (record["reason"] or "")
        found[sent] = wanted if says_why else record["reason"] or text(record[column])
    return found


@pytest.mark.parametrize("name", AMOUNTS)
def test_amounts(reads, name):
    assert outcomes(reads[f"amount_{name}.csv"], "total_amount", AMOUNTS[name][1]) == AMOUNTS[name][1]


@pytest.mark.parametrize("name", TIMES)
def test_times(reads, name):
    assert outcomes(reads[f"time_{name}.csv"], "order_timestamp", TIMES[name][1]) == TIMES[name][1]


@pytest.mark.parametrize("name", ["numbers.json", "told_numbers.json"])
def test_a_json_number_has_a_point_whatever_the_text_beside_it_has(reads, name):
    assert reads[name].totals == {"N": "1.23", "S": "1234.00", "E": "12.50"}


def test_item_sums_equal_exact_arithmetic_rounded_once(reads):
    def cents(terms):
        return sum(terms).quantize(Decimal("0.01"), ROUND_HALF_UP)

    with localcontext(prec=80):
        expected = [(cents(q * p for q, p, _ in o), cents(q * p * r for q, p, r in o)) for o in random_orders()]
    assert [(r["total_amount"], r["discount_amount"]) for r in reads["items.json"].records] == expected


def test_a_derived_total_is_rounded_once_however_many_decimals_its_parts_have(reads):
    expected = [sum(parts[:3]).quantize(Decimal("0.01"), ROUND_HALF_UP) for parts in random_amounts()]
    assert [record["total_amount"] for record in reads["parts.csv"].records] == expected
