"""Each form in docs/files.md gives the orders of a clean file, or names what is wrong."""

import gzip
import json

import pytest

from orders_platform_tests.project import HEAD, TS, order, sheet
from orders_platform_tests.reading import read_all

CLEAN = sheet(A=1, B="2.5")
A, B = order("A", total_amount=1), order("B", total_amount=2.5)
INDENTED = "".join(json.dumps(json.loads(line), indent=2) for line in (A, B))
NOTED = HEAD.replace("\n", ",note\n")
ITEMS = "order_id,customer_id,order_ts,quantity,unit_price\n"

SAME_AS_CLEAN = {
    "semicolon.csv": CLEAN.replace(",", ";").replace(".", ","),
    "tab.tsv": CLEAN.replace(",", "\t"),
    "pipe.csv": CLEAN.replace(",", "|"),
    "sep.csv": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "title.csv": 'Orders; March\nExported by,"Shop, Ltd",5 March,at,10,o\'clock\n\n' + CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no_last_break.csv": CLEAN.strip(),
    "blank.csv": "\n" + CLEAN.replace("\n", "\n\n,,,\n , \n"),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "trailing_in_rows.csv": HEAD + CLEAN.removeprefix(HEAD).replace("\n", ",,\n"),
    "trailing_in_header.csv": CLEAN.replace("\n", ",\n", 1),
    "spaces.csv": f'order_id, customer_id, order_ts, total_amount\n"A" , "C, 1", {TS}, 1\n\u00a0B\t, C1, {TS}, "2.5"\n',
    "names.csv": CLEAN.replace(HEAD, 'Order ID,customerID,"ORDER\nTS",Total-Amount\n'),
    "line_break.csv": f'{NOTED}A,C1,{TS},1,"two\nlines, and ""quotes"""\nB,C1,{TS},2.5,5" nails\n',
    "address.csv": f'{NOTED}A,C1,{TS},1,"Flat 1, Rose Ct\nSoho, London, UK, W1, EU"\nB,C1,{TS},2.5,\n',
    "rest_of_row.csv": f'{NOTED[:-1]},city,phone\nA,C1,{TS},1,"a\nb",Oslo,20240305\nB,C1,{TS},2.5,,,\n',
    "bare_quotes.tsv": f'{NOTED}A,C1,{TS},1,"Big mug\nB,"C1",{TS},2.5,"Sunny" cup 12"\n'.replace(",", "\t"),
    "two_bare_quotes.tsv": f'{NOTED[:-1]},size\nA,C1,{TS},1,"Big,12"\nB,C1,{TS},2.5,,\n'.replace(",", "\t"),
    "escaped.csv": (f'{NOTED}A,C1,{TS},1,"24\\", black\\\\"\nB,C1,{TS},2.5,a\\,b\n', {"escape": "\\"}),
    "nul_in_note.csv": f"{NOTED}A,C1,{TS},1,a\0b\nB,C1,{TS},2.5,\n",
    "tabs.txt": CLEAN.replace(",", "\t"),
    "joined.csv": sheet(A=1) + sheet(B="2.5"),
    "kept_as_text.csv": CLEAN.replace("A,", '="A",'),
    "totals.csv": CLEAN + "Total,,,3.5\n",
    "short_totals.csv": CLEAN + "Grand total:,3.5\n",
    "same_unknown_twice.csv": CLEAN.replace("\n", ",x,x\n"),
    "items_cell.csv": f'{HEAD.replace("total_amount", "items")}A,C1,{TS},"[{{""quantity"":2,""unit_price"":0.5}}]"\n'
    f'B,C1,{TS},"{{""line_amount"":""2.50""}}"\n',
    "one_item_each.csv": f"{ITEMS}A,C1,{TS},1,1\nB,C1,{TS},2,1.25\n",
    "packed.CSV.GZ": gzip.compress(CLEAN.encode()),
    "utf16.csv": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "lines.jsonl": f"\ufeff{A}\r\n\n{B}",
    "array.json": f"[{A},{B}]",
    "arrays.json": f"[{A.strip()}]\n[{B.strip()}]",
    "run_together.json": A.strip() + B.strip(),
    "commas.json": f"{A.strip()},\n{B}",
    "indented.json": INDENTED,
    "wrapped.json": f'{{"status": "ok", "count": 2, "errors": [], "data": [{A},{B}]}}',
    "wrapped_rows.json": f'{{"orders": [{A.strip()},\n{B}]}}',
    "wrapped_lines.json": f'{{"order": {A.strip()}}}\n{{"order": {B.strip()}}}\n',
    "named_wrapper.json": (f'{{"old": [{order("X")}], "page": {{"new": [{A},{B}]}}}}', {"records": "page.new"}),
    "spellings.json": A + B.replace("order_id", "orderID").replace("2.5", '"2,50"'),
    "packed.ndjson.gz": gzip.compress((A + B).encode()),
}
NO_RECORDS = {
    "empty.csv": "",
    "header.csv": HEAD,
    "empty.json": " \n",
    "none.json": "[]",
    "none_in.json": '{"orders": []}',
}


def between(line):
    return f"{HEAD}A,C1,{TS},1\n{line}\nB,C1,{TS},2.5\n"


ONE_BAD_RECORD = {
    "long.csv": (between(f"X,C1,{TS},1,250.00"), "5 cells"),
    "short.csv": (between(f"X,C1,{TS}"), "3 cells"),
    "beyond.csv": (between(f"X,C1,{TS},1,250").replace("\n", ",\n", 1), "5 cells"),
    "slipped.csv": (f"{NOTED}A,C1,{TS},1,\nX,C1,{TS},1,234.50,\nB,C1,{TS},2.5,\n", "6 cells"),
    "rounded_id.csv": (between(f"4.50012E+12,C1,{TS},1"), "lost digits"),
    "nan_id.csv": (between(f"nan,C1,{TS},1"), "order_id is missing"),
    "nan_id.jsonl": (A + order(float("nan")) + B, "order_id is missing"),
    "null_id.csv": (between(f"NULL,C1,{TS},1"), "order_id is missing"),
    "other_currency.json": (A + order("X", currency="eur", total_amount="100 USD") + B, "not in the order's currency"),
    "other_sign.csv": ((between(f"X,C1,{TS},£5").replace(",1\n", ",1 €\n"), {"currency": "EUR"}), "order's currency"),
    "no_order.jsonl": (A + '{"id": 2, "refunds": []}\n' + B, "order_id is missing"),
    "nul_in_id.csv": (between(f"X\0,C1,{TS},1"), "NUL"),
    "nul_in_amount.csv": (between(f"X,C1,{TS},1\0002"), "is not an amount"),
    "nul_line.csv": (between("\0" * 500), "1 cells"),
    "nul.jsonl": (A + order("X").replace("X", "X\0") + B, "not valid JSON"),
    "quote_in_id.tsv": (between(f'"X,C1,{TS},1').replace(",", "\t"), "quote"),
    "no_escape.csv": (between(f'X,"C\\"1",{TS},1'), "set escape"),
    "escaped_null.csv": ((between(f"X,\\N,{TS},1"), {"escape": "\\"}), "customer_id is missing"),
    "unclosed.csv": (between(f'X,C1,{TS},"1'), "quote"),
    "closed_later.csv": (f'{NOTED}A,C1,{TS},1,\nX,C1,{TS},1,"oops\nB,C1,{TS},2.5,5"\n', "quote"),
    "bad_line.jsonl": (A + '{"order_id": "X",\n' + B, "not valid JSON"),
    "not_object.json": (f"[{A},7,{B}]", "not a JSON object"),
    "object_value.json": (A + order("X", total_amount={"v": 1}) + B, "total_amount is an object"),
    "nan.json": (A + order("X", total_amount=float("nan")) + B, "'NaN' is not an amount"),
    "surrogate.json": (A + order("\ud800") + B, "not valid JSON"),
    "twice.json": (A + order("X", orderId="Y") + B, "given twice"),
    "deep.jsonl": (A + '{"a":' * 200_000 + "1" + "}" * 200_000 + "\n" + B, "nested"),
    "bad_items.json": (A + order("X", items=[{"quantity": "two", "unit_price": 1}]) + B, "quantity 'two'"),
}
REFUSED = {
    "latin.csv": (CLEAN.replace("C1", "Cü").encode("cp1252"), "0xfc are not valid utf-8; set `encoding`"),
    "wide_chars.csv": (CLEAN.encode("utf-16-le"), "`encoding`"),
    "two_totals.csv": (CLEAN.replace("\n", ",Total Amount\n"), "two columns hold total_amount"),
    "no_customer.csv": (CLEAN.replace("customer_id", "buyer"), "no column for customer_id"),
    "no_header.csv": (CLEAN.removeprefix(HEAD), "no column for order_id"),
    "grand_total.csv": (CLEAN.replace("total_amount", "grand_total"), "'grand_total' looks like an amount"),
    "grand_total.json": (order("A", grand_total=1), "'grand_total' looks like an amount"),
    "unfolded.csv": (f"{ITEMS}A,C1,{TS},1,1\nA,C1,{TS},2,1\n", 'grain = "line_item"'),
    "unfolded.jsonl": (order("A", quantity=1, unit_price=1) * 2, 'grain = "line_item"'),
    "unread_items.csv": (f"{NOTED.replace('note', 'SKU')}A,C1,{TS},1,x\nA,C1,{TS},2,y\n", 'grain = "line_item"'),
    "merged_cells.csv": ((f"{ITEMS}A,C1,{TS},1,1\n,,,2,1\n", {"grain": "line_item"}), "merged cells"),
    "other_header.csv": (CLEAN + "customer_id,order_id,order_ts,total_amount\n", "second header"),
    "error_reply.json": ('{"error": "expired", "data": []}', "no column for order_id"),
    "quotes_everywhere.csv": (NOTED + f'A,C1,{TS},5","x\n' * 3000, "unbalanced"),
    "cut.json": (f"[{A},{B[:20]}", "cut off"),
    "cut_lines.json": (f"[\n{A.strip()},\n{B}", "cut off"),
    "cut_indented.json": (INDENTED[:-5], "cut off"),
    "two_wrappers.json": (f'{{"a": [{A}], "b": [{B}]}}', "`records`"),
    "deep.json": ("[" * 1_000_000, "nested"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-12], "gzip"),
    "bomb.csv.gz": (gzip.compress(b"\n" * (1 << 20)) * 70, "unpacks to more than"),
    "long_line.csv": (between("x" * ((16 << 20) + 1)), "longer than the limit"),
    "long_cell.csv": (f'{NOTED}A,C1,{TS},1,"' + ("x" * 2**16 + "\n") * 257 + '"\n', "longer than the limit"),
}
MANY = 30_000
BIG = {
    "late_key.jsonl": order("A") * MANY + order("Z", total_amount="7"),
    "late_comma.csv": sheet(A="1.234") + f"M,C1,{TS},1{' ' * 50}\n" * MANY + f'Z,C1,{TS},"12,50"\n',
    "late_bad_byte.csv": (HEAD + f"M,C1,{TS},1{' ' * 50}\n" * MANY).encode() + b"\xff",
    "breaks_across_blocks.csv": NOTED + f'M,C1,{TS},1,"{chr(10) * 50}"\n' * MANY,
    "quotes_far_apart.csv": f'{NOTED}X,C1,{TS},1,"rush\nA,C1,{TS},1,\nY,C1,{TS}\nB,C1,{TS},2.5,5"\n',
    "wrapper_currency.json": f'{{"currency": "JPY", "orders": [{A.strip()}]}}',
    "no_evidence.csv": sheet(A="1.250", B=980).replace(",", ";"),
    "bad_first_line.jsonl": '{"order_id": "X",\n' + A + B,
}


@pytest.fixture(scope="module")
def reads(spark, tmp_path_factory):
    faulty = {name: content for name, (content, _) in (ONE_BAD_RECORD | REFUSED).items()}
    return read_all(spark, tmp_path_factory.mktemp("forms"), SAME_AS_CLEAN | NO_RECORDS | faulty | BIG)


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_gives_the_orders_of_a_clean_file(reads, name):
    assert (reads[name].refusal, reads[name].reasons, reads[name].totals) == (None, {}, {"A": "1.00", "B": "2.50"})


@pytest.mark.parametrize("name", NO_RECORDS)
def test_has_no_records(reads, name):
    assert (reads[name].refusal, reads[name].records) == (None, [])


@pytest.mark.parametrize("name", ONE_BAD_RECORD)
def test_one_bad_record_costs_one_record(reads, name):
    assert reads[name].totals == {"A": "1.00", "B": "2.50"}
    assert list(reads[name].reasons) == [2]
    assert ONE_BAD_RECORD[name][1] in reads[name].reasons[2]


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused_with_the_cause(reads, name):
    assert REFUSED[name][1] in reads[name].refusal


def test_what_could_be_misread_is_not(reads):
    assert reads["quotes_far_apart.csv"].totals == {"A": "1.00", "B": "2.50"}
    assert reads["wrapper_currency.json"].records[0]["currency"] == "JPY"
    assert "decimal_separator" in reads["no_evidence.csv"].reasons[1]


def test_the_whole_of_a_big_file_counts(reads):
    assert reads["late_key.jsonl"].totals == {"A": None, "Z": "7.00"}
    assert reads["late_comma.csv"].totals == {"A": "1234.00", "M": "1.00", "Z": "12.50"}
    assert "0xff" in reads["late_bad_byte.csv"].refusal
    assert [r["record_number"] for r in reads["breaks_across_blocks.csv"].records if not r["reason"]] == list(
        range(1, MANY + 1)
    )
    assert reads["bad_first_line.jsonl"].totals == {"A": "1.00", "B": "2.50"}
