"""Discounts, shipping, currencies, ids, the parts of a time, and the codes of rejects."""

import pytest
from pyspark.sql import functions as F

from orders_platform.model.rejects import CODES, REFUSED, codes_of_reason
from orders_platform.rules.ids import clean_id, may_be_unclean
from orders_platform.rules.reject_codes import codes_of
from orders_platform.settings import Rules, Settings
from orders_platform.settings.feeds import Feed
from orders_platform_tests.project import HEAD, TS, order, sheet
from orders_platform_tests.reading import read_all, text

SIXTY = [{"quantity": 2, "unit_price": 30}]
TEN = "2024-03-05T10:00:00"
IDS = {
    "7001.0": "7001", "7002.00": "7002", "V1\u200b": "V1", "\u200e V\u00ad2 \ufeff": "V2", "A\u00a01": "A 1",
    "s-7.0\u200b": "s-7", "1.10": "1.10", "12.000": "12.000", "10": "10", "Müller": "Müller",
}  # fmt: skip
CLOCKS = {
    "2024-03-05,10:00:00,": TEN,
    "5 Mar 2024,10:00 AM,": TEN,
    "2024-03-05 00:00:00,1899-12-30 10:00:00,": TEN,
    "20240305,11:00 CET,Asia/Tokyo": TEN,
    "2024-03-05,05:00:00,America/New_York": TEN,
    "2024-07-05,06:00:00,America/New_York": "2024-07-05T10:00:00",
    "2024-03-05 15:30:00,,+05:30": TEN,
    f"{TS},23:00:00,Asia/Tokyo": TEN,
    "2024-03-05,,Asia/Tokyo": "2024-03-05T00:00:00",
    "2024-03-05T00:00:00Z,10:00,": TEN,
    "2024-03-05 00:00:00+01:00,11:00,": TEN,
    "2024-03-05T00:00:00.000-0500,05:00:00,": TEN,
    "5 Mar 2024 00:00 CET,11:00,": TEN,
    "2024-03-05T00:00:00+01:00,10:00 UTC,": TEN,
    "2024-03-05T00:00:00Z,19:00,Asia/Tokyo": TEN,
    "2024-03-31T00:00:00+01:00,12:00,Europe/Berlin": "2024-03-31T10:00:00",
    "2024-03-05T00:00:00+01:00,,": "2024-03-04T23:00:00",
    "1709596800,10:00,": TEN,
    "1709596800000,10:00,": TEN,
    "1709596800000000,10:00,": TEN,
    "1709632800,23:00,": TEN,
    "2024-03-05,25:00,": "bad_time",
    "2024-02-30,10:00:00,Asia/Tokyo": "bad_time",
    "2024-03-05,10:00:00,Mars/Olympus": "unknown_zone",
}
LINES = "order_id,customer_id,order_ts,status,updated_at,total_amount,line_amount,line_tax\n"
FILES = {
    "discounts.json": order("taken", total_amount=45, discount_amount=15, items=SIXTY)
    + order("not_taken", total_amount=60, discount_amount=15, items=SIXTY)
    + order("a_cent", total_amount=60, discount_amount=0.01, items=SIXTY)
    + order("tax_on_top", total_amount=54, discount_amount=15, tax_amount=4, shipping_amount=5, items=SIXTY)
    + order("free_shipping", total_amount=60, discount_amount=5, shipping_amount=5, items=SIXTY)
    + order("in_the_line", items=[SIXTY[0] | {"line_amount": 54, "line_discount_rate": 0.1}])
    + order("not_in_the_line", items=[SIXTY[0] | {"line_amount": 60, "line_discount": -6}])
    + order("above", total_amount=10, discount_amount=25)
    + order("minus", total_amount=30, discount_amount=-3),
    "signs.json": (
        order("sale", total_amount=30, discount_amount=-3)
        + order("refund", total_amount=-30, discount_amount=3)
        + order("returned", total_amount=-45, discount_amount=15, items=SIXTY)
        + order("returned_line", total_amount=-45, items=[SIXTY[0] | {"line_discount": 15}])
        + order("returned_gross", total_amount=-60, items=[SIXTY[0] | {"line_discount": 15}])
        + order("above", total_amount=-10, discount_amount=25)
        + order("derived", discount_amount=-3, items=SIXTY)
        + order("exchange", items=[{"line_amount": 80}, {"quantity": -1, "unit_price": 50, "line_discount": 10}]),
        {"negative_is_reversal": True},
    ),
    "included.json": (
        order("above", discount_amount=70, items=SIXTY) + order("minus", discount_amount=-3, items=SIXTY),
        {"negative_is_reversal": True, "discount_included": True},
    ),
    "more.json": order("A", shipping_amount=4.95, refunded_amount=-5, updated_at="5 Mar 2024 10:00", items=SIXTY)
    + order("B", updated_at="0000-00-00 00:00:00")
    + order("C", updated_at="soon"),
    "lines.csv": (
        f"{LINES}A,C1,{TS},paid,2024-03-06T01:00:00+09:00,,8,0.62\nA,C1,{TS},paid,2024-03-05T20:00:00Z,,8,0.62\n"
        f"A,C1,2024-03-09,refund,,,-8,-0.62\nB,C1,{TS},paid,,5,5,\n",
        {"grain": "line_item", "tax_included": False, "reversals": "separate"},
    ),
    "shares.csv": (
        f"{LINES}A,C1,{TS},,,5,,\nA,C1,{TS},,,5.5,,\nA,C1,{TS},,,,,\nB,C1,{TS},,,0,,\nC,C1,{TS},,,,,\n",
        {"grain": "line_item", "rows_add_up": True},
    ),
    "cents.csv": (
        f"order_id,customer_id,order_ts,currency,quantity,unit_price\nA,C1,{TS},usd,2,150\nA,C1,{TS},,2,0.5\n",
        {"grain": "line_item", "minor_units": True},
    ),
    "signs.csv": sheet(A="£10.00", B="10 €", C="1000 JPY", D="$5", E="¥5", F="R$ 5", G="E£5", H="5 PCS"),
    "two_signs.json": order("A", total_amount="£5", tax_amount="€1") + order("B", items=[{"line_amount": "€1"}]),
    "status.json": (
        '{"order_id": "A", "status": "shipped"}',
        {"updates": "partial", "currency": "EUR", "guest_customer_id": "G"},
    ),
    "accents.csv": f"{HEAD[:-1]},status\nA,Mu\u0308ller,{TS},1,paye\u0301\nB,Müller,{TS},1,\n",
    "twice.jsonl": "".join(order(n, total_amount=1) for n in range(400))
    + order("same", total_amount=1).replace("}", ', "total_amount": 1}')
    + order("differs", total_amount=1).replace("}", ', "total_amount": 2}')
    + order("item", items=[{"line_amount": 1}]).replace("}]", ', "line_amount": 2}]')
    + order("unread", total_amount=1, note=1).replace("}", ', "note": 2}'),
    "ids.csv": HEAD + "".join(f"{sent},{sent},{TS},1\n" for sent in [*IDS, "\u200b"]),
    "clocks.csv": "order_id,customer_id,order_ts,order_time,order_timezone\n"
    + "".join(f"{n},C1,{cells}\n" for n, cells in enumerate(CLOCKS)),
    "faults.csv": f"{HEAD[:-1]},currency\n,,,1,\n"
    f"A,C1,03/04/2024,x,US\nB,C1,0001-01-01,-1,\n4.5E+12,C1,2024-02-30,£1,EUR\n"
    f"C,C1\nD,C1,{TS},{'9' * 20},\n",
}


@pytest.fixture(scope="module")
def reads(spark, tmp_path_factory):
    return read_all(spark, tmp_path_factory.mktemp("fields"), FILES)


def outcomes(read, *columns):
    return [(r["order_id"], r["reject_codes"] or " ".join(str(text(r[c])) for c in columns)) for r in read.records]


def test_a_discount_is_taken_once(reads):
    assert dict(outcomes(reads["discounts.json"], "total_amount", "derived_total_amount", "net_amount")) == {
        "taken": "45.00 45.00 45.00",
        "not_taken": "60.00 60.00 45.00",
        "a_cent": "60.00 60.00 59.99",
        "tax_on_top": "54.00 50.00 54.00",
        "free_shipping": "60.00 60.00 60.00",
        "in_the_line": "60.00 60.00 54.00",
        "not_in_the_line": "60.00 60.00 54.00",
        "above": "discount_above_total",
        "minus": "negative_amount",
    }


def test_a_discount_brings_the_total_nearer_to_zero_whatever_its_sign(reads):
    nets = {"sale": "27.00", "refund": "-27.00", "derived": "57.00", "exchange": "40.00"}
    nets |= dict.fromkeys(("returned", "returned_line", "returned_gross"), "-45.00") | {"above": "discount_above_total"}
    assert dict(outcomes(reads["signs.json"], "net_amount")) == nets
    assert dict(outcomes(reads["included.json"], "net_amount")) == {"above": "discount_above_total", "minus": "57.00"}


def test_shipping_refunds_and_update_times(reads):
    found = outcomes(reads["more.json"], "total_amount", "shipping_amount", "refunded_amount", "updated_at")
    assert dict(found) == {"A": f"64.95 4.95 5.00 {TEN}", "B": "None None None None", "C": "bad_time"}


def test_lines_sum_their_tax_keep_their_latest_update_and_leave_a_refund_apart(reads):
    assert outcomes(reads["lines.csv"], "total_amount", "tax_amount", "updated_at", "_summed_lines") == [
        ("A", "17.24 1.24 2024-03-05T20:00:00 True"),
        ("A", "-8.62 -0.62 None True"),
        ("B", "5.00 None None False"),
    ]
    assert reads["shares.csv"].totals == {"A": "10.50", "B": "0.00", "C": None}


def test_later_lines_in_minor_units_need_not_repeat_the_currency(reads):
    assert reads["cents.csv"].totals == {"A": "3.01"}


def test_an_amount_gives_its_currency_only_if_the_sign_has_one_meaning(reads):
    assert [r["currency"] for r in reads["signs.csv"].records] == ["GBP", "EUR", "JPY", None, None, "BRL", "EGP", None]
    assert outcomes(reads["two_signs.json"], "currency") == [("A", "other_currency"), ("B", "EUR")]


def test_a_partial_update_gets_no_value_that_it_did_not_send(reads):
    found = outcomes(reads["status.json"], "status", "customer_id", "currency", "order_timestamp", "net_amount")
    assert found == [("A", "shipped None None None None")]


def test_new_and_stored_ids_are_cleaned_alike(reads, spark):
    def as_customer(sent):  # a customer's id keeps its `.0`
        visible = "".join(c for c in sent if c.isascii() and c.isprintable()).strip()
        return visible if visible.startswith(IDS[sent] + ".0") else IDS[sent]

    assert outcomes(reads["ids.csv"], "customer_id") == [
        *((clean, as_customer(sent)) for sent, clean in IDS.items()),
        (None, "missing_id,missing_customer"),
    ]
    stored = spark.createDataFrame([(sent,) for sent in IDS], "id string")
    rows = stored.select("id", clean_id(F.col("id")), may_be_unclean(F.col("id"))).collect()
    assert {sent: clean for sent, clean, _ in rows} == IDS
    assert all(flagged for sent, clean, flagged in rows if sent != clean)


def test_an_accent_is_the_same_whether_or_not_it_is_a_character_of_its_own(reads):
    assert outcomes(reads["accents.csv"], "customer_id", "status") == [("A", "Müller payé"), ("B", "Müller None")]


def test_a_field_that_an_object_has_twice_must_have_one_value(reads):
    expected = {"same": "1.00", "differs": "field_twice", "item": "field_twice", "unread": "1.00"}
    assert dict(outcomes(reads["twice.jsonl"], "total_amount")[400:]) == expected


def test_a_time_column_and_a_zone_column_complete_the_date(reads):
    found = [value for _, value in outcomes(reads["clocks.csv"], "order_timestamp")]
    assert dict(zip(CLOCKS, found, strict=True)) == CLOCKS


def test_a_stored_reason_gives_the_codes_that_its_record_would_get_today(reads, spark):
    records = reads["faults.csv"].records
    codes = [set(record["reject_codes"].split(",")) for record in records]
    assert codes == [
        {"missing_id", "missing_customer", "missing_time"},
        {"ambiguous_date", "bad_amount", "bad_currency"},
        {"time_out_of_range", "negative_amount"},
        {"rounded_id", "other_currency", "bad_time"},
        {"bad_record"},
        {"amount_too_large"},
    ]
    assert set().union(*codes) <= CODES.keys()
    reasons = [record["reason"] for record in records] + [f"{REFUSED}no column for order_ts", "who knows"]
    codes += [{"missing_column"}, {"other"}]
    assert [set(codes_of_reason(reason)) for reason in reasons] == codes
    stored = spark.createDataFrame(
        [(None, reason) for reason in reasons] + [("a,b", "")], "codes string, reason string"
    )
    assert [set(row[0]) for row in stored.select(codes_of(F.col("codes"), F.col("reason"))).collect()] == [
        *codes,
        {"a", "b"},
    ]


def test_the_setting_that_mends_a_reject_exists():
    known = {None, *Feed.__struct_fields__, *Rules.__struct_fields__, *Settings.__struct_fields__}
    assert {cause.setting for cause in CODES.values()} <= known


def test_three_decimals_are_kept_for_the_currencies_that_have_them(spark, tmp_path):
    files = {
        "a.json": order("A", currency="KWD", total_amount=12.345, discount_amount=0.0014)
        + order("B", currency="EUR", total_amount=12.345)
        + order("C", currency="CLF", total_amount=1.2345)
    }
    read = read_all(spark, tmp_path, files, rules={"money_scale": 3})["a.json"]
    assert outcomes(read, "net_amount") == [("A", "12.344"), ("B", "12.350"), ("C", "amount_too_precise")]


def test_an_extra_column_with_a_built_in_name_keeps_its_own_type(spark, tmp_path):
    extras = {"shipping_amount": "string", "updated_at": "integer", "refunded_amount": "boolean", "line_tax": "string"}
    extras |= {"reverses_order_id": "string", "order_time": "string"}
    sent = dict(zip(extras, ["free", 7, True, "VAT", "B", "noon"], strict=True))
    files = {
        "a.json": order("A", total_amount=1, **sent),
        "b.json": (order("A", total_amount=1, **sent), {"grain": "line_item"}),
    }
    for read in read_all(spark, tmp_path, files, extra_columns=extras).values():
        assert outcomes(read, *extras) == [("A", "free 7 True VAT B noon")]
