"""JSON records that are read by their form come out as those that are decoded one by one."""

import json
from random import Random

import msgspec
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orders_platform.intake.discovery import list_source
from orders_platform.intake.formats import json_file
from orders_platform.intake.formats.json_file import WORTH_A_FORM
from orders_platform.intake.formats.json_text import CHUNK_RECORDS
from orders_platform.intake.reader import Assignment, How, read_files
from orders_platform.settings.feeds import DEFAULT_FEED, Feed
from orders_platform_tests.project import TS, order

USUAL = order("U", total_amount=1.5, items=[{"quantity": 1, "unit_price": 2}]).strip()
SCALARS = [
    "1", "-0", "2.50", "1.234", "1E3", "12345678901234567890.123456789", "null", "true", "NaN", "01", "1.", '""', '"A"',
    '"null"', '" é:{,"', '"1,50"', '"1.234"', '"a\\n\\u00e9"', '"\\ud800"', '"\\""', '"\\\\"', '"\t"', f'"{TS}"',
]  # fmt: skip
VALUES = st.sampled_from([*SCALARS, "[]", '[1,"a"]', '{"a":1.5}', '{"Id":"K","order_id":"no"}', '{"$numberInt":"3"}'])


def objects(keys, values):
    members = st.lists(st.tuples(st.sampled_from(keys), values), max_size=6)
    return members.map(lambda pairs: "{" + ",".join(f'"{key}":{value}' for key, value in pairs) + "}")


ITEMS = st.lists(objects(["quantity", "unit_price", "unitPrice", "sku"], VALUES) | VALUES, max_size=3)
KEYS = ["orderID", "customer_id", "buyer", "order_ts", "total_amount", "items", "Items", "gift", "a\\\\b", "", "op"]
OBJECTS = objects(KEYS, VALUES | ITEMS.map(lambda items: f"[{','.join(items)}]"))
ORDERS = OBJECTS.map(lambda line: ('{"order_id":"A",' + line[1:]).replace(",}", "}"))
LINES = ORDERS | OBJECTS | VALUES | ORDERS.map(lambda line: line[:-1]) | ORDERS.map(lambda one: f'{{"orders":[{one}]}}')
FEEDS = [DEFAULT_FEED, Feed(match="*", decimal_separator=",", columns={"customer_id": "buyer.id"})]


def read(folder, text, feed=DEFAULT_FEED):
    (folder / "a.json").write_bytes(text.encode())
    assignments = [Assignment(0, list_source(str(folder)).files[0], 0)]
    batches = read_files(str(folder), assignments, How([feed], {"gift": "boolean"}))
    *rows, summary = pa.Table.from_batches(batches).to_pylist()
    return sorted(rows, key=lambda row: row["record_number"]), msgspec.json.decode(summary["summary"])


def read_both_ways(folder, text, feed=DEFAULT_FEED):
    """Checks that both routes agree, and returns how many records were read by their form."""
    sizes = []

    def counting(block, positions, *arguments, read=json_file.Block.read):
        sizes.append(len(positions))
        return read(block, positions, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_file, "WORTH_A_FORM", 10**9)
        decoded, summary = read(folder, text, feed)
        patch.setattr(json_file, "WORTH_A_FORM", 1)
        patch.setattr(json_file.Block, "read", counting)
        by_form, same_summary = read(folder, text, feed)
    assert same_summary == summary
    for one, other in zip(by_form, decoded, strict=True):
        fields = [field for field in one if not field.startswith("_short_")]  # a batch may do without these
        assert not [f"{field}: {one[field]} != {other[field]}" for field in fields if one[field] != other[field]]
    return sum(sizes)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.lists(LINES, min_size=1, max_size=4), st.sampled_from(FEEDS), st.sampled_from(["\n", "\r\n", "\r", "\n \n\n"])
)
def test_odd_lines_read_alike_by_both_routes(tmp_path_factory, lines, feed, line_break):
    read_both_ways(tmp_path_factory.mktemp("json"), line_break.join([USUAL, *lines, USUAL, *lines]), feed)


@pytest.mark.parametrize("feed", FEEDS)
@pytest.mark.parametrize("indent", [None, 1])
def test_records_with_a_few_changes_to_their_form_read_alike_by_both_routes(tmp_path, feed, indent):
    random = Random(21)

    def record(number):
        def value(usual):
            return f"<{random.randrange(len(SCALARS))}>" if random.random() < 0.04 else usual

        items = [
            {"sku": value("S"), "quantity": value(n + 1), "unit_price": value(number / 8)} for n in range(number % 4)
        ]
        before = {"order_id": value(number), "buyer": {"id": value("K"), "status": value("new")}, "customer_id": "C"}
        after = {"order_ts": value(TS if number % 3 else 1709632800), "total_amount": value("5"), "gift": value(False)}
        return before | {"items": items} | after

    records = list(map(record, range(600)))
    text = json.dumps(records, indent=indent) if indent else "\n".join(map(json.dumps, records))
    for position, scalar in enumerate(SCALARS):
        is_valid = scalar not in ("NaN", "01", "1.", '"\t"')  # these would cost a whole array
        text = text.replace(f'"<{position}>"', scalar if is_valid or not indent else "0")
    assert read_both_ways(tmp_path, text, feed) > len(records) / 2


def test_a_nested_field_that_nearly_all_records_leave_empty_is_not_missing(tmp_path):
    lines = [json.dumps({"order_id": "A", "order_ts": TS, "buyer": {"id": 7 if n == 1 else None}}) for n in range(900)]
    rows, summary = read(tmp_path, "\n".join(lines), FEEDS[1])
    assert (summary["outcome"], rows[1]["customer_id"]) == ("read", "7")


@pytest.mark.parametrize("records", [1, WORTH_A_FORM])
def test_a_number_keeps_every_digit(tmp_path, records):
    rows, _ = read(tmp_path, "[" + ",".join([USUAL.replace("1.5", "1234567890123456.785")] * records) + "]")
    assert [row["total_amount"] for row in rows] == ["1234567890123456.785"] * records


@pytest.mark.parametrize("line", [USUAL.replace("1.5", "@"), USUAL.replace(": 2}", ": @}"), "@"])
def test_no_depth_of_nesting_stops_the_reader(tmp_path, line):
    for depth in range(850, 1010):
        rows, outcome = read(tmp_path, "\n".join([USUAL, line.replace("@", "[" * depth + "]" * depth)]))
        assert outcome["outcome"] == "refused" or rows[1]["problem"]


@pytest.mark.parametrize("place", [0, 1, 2 * CHUNK_RECORDS])
def test_each_record_has_its_listed_items_or_else_its_own(tmp_path, place):
    lines = [order("A", quantity=2, unit_price="1,50")] * 2 * CHUNK_RECORDS
    lines.insert(place, order("B", quantity=9, items=[{"quantity": 1, "unit_price": 5.125}, {"line_amount": 3}]))
    rows, _ = read(tmp_path, "".join(lines))
    items = [[[value for value in item.values() if type(value) is str] for item in row["items"]] for row in rows]
    assert items.pop(place) == [["1", "5.125"], ["3"]]
    assert items == [[["2", "1.50"]]] * 2 * CHUNK_RECORDS


@pytest.mark.parametrize("between", [0, 2 * CHUNK_RECORDS])
@pytest.mark.parametrize(("field", "total"), [("total_amount", None), ("tax_amount", "1234.0")])
def test_numbers_count_as_evidence_for_their_own_field_from_anywhere_in_the_file(tmp_path, between, field, total):
    texts = order("B", total_amount="19,90") + order("C", total_amount="1.234")
    rows, _ = read(tmp_path, order("A", **{field: 7.25}) + order("U", total_amount=3) * between + texts)
    assert (rows[-1]["total_amount"], bool(rows[-1]["problem"])) == (total, not total)
