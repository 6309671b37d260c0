"""Amounts that are read by their shape, or typed by the reader, come out as those that are read one by one."""

from decimal import Decimal
from random import Random

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orders_platform.intake import amount_columns
from orders_platform.intake.discovery import list_source
from orders_platform.intake.reader import Assignment, How, read_files
from orders_platform.intake.short_numbers import item_numbers, with_order_numbers
from orders_platform.settings.feeds import Feed
from orders_platform_tests.project import TS

PLAIN = r"-?[0-9]{1,45}(\.[0-9]{1,45})?|-?[0-9]{1,18}(\.[0-9]{1,3})?|-?[0-9]{1,2}\.[0-9]{1,8}"
SPELLINGS = [
    "#,##", "#.###,##", "#,###.##", "##,###", "#.###", "# ###,#", "#'###.##", "#,##,###.##", ",##", "##,", "##,-",
    "$#.##", "-$#,###.##", "(#.##)", "#,## €", "EUR ##,##", "#.##-", "Rs.###", "#.#e#", "#,#E-#", "#.###e0", "１#,#",
    "１e#", "２,#円", "$ -", "NULL", "", "#,#,#", "# MIO", "K#", "#" * 60 + ",#", "#,#e###", "###",
]  # fmt: skip


@pytest.mark.parametrize("separator", [None, ",", "."])
def test_amounts_read_alike_by_both_routes(tmp_path, monkeypatch, separator):
    random = Random(21)
    amounts = ["".join(random.choice("0012589") if c == "#" else c for c in spelling) for spelling in SPELLINGS * 30]
    rows = "".join(f"A\tC\t{TS}\t{amount}\n" for amount in amounts)
    (tmp_path / "a.tsv").write_text(f"order_id\tcustomer_id\torder_ts\ttotal_amount\n{rows}", "utf-8")
    files = [Assignment(0, list_source(str(tmp_path)).files[0], 0)]

    def read(worth_shapes):
        monkeypatch.setattr(amount_columns, "WORTH_SHAPES", worth_shapes)
        batches = read_files(str(tmp_path), files, How([Feed(match="*", decimal_separator=separator)]))
        return pa.Table.from_batches(batches).to_pylist()

    by_shape = read(1)
    assert by_shape == read(10**9)
    assert sum(row["total_amount"] is not None for row in by_shape) > len(amounts) / 3


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.from_regex(PLAIN, fullmatch=True), min_size=1, max_size=3))
def test_a_typed_amount_is_exactly_its_text_or_is_left_to_the_engine(texts):
    column = pa.array(texts)
    typed = item_numbers({"quantity": column, "unit_price": column}, len(texts))
    typed.append(with_order_numbers({"total_amount": column}, {}).get("_short_total_amount", pa.nulls(len(texts))))
    for numbers in typed:
        assert all(number in (None, Decimal(text)) for number, text in zip(numbers.to_pylist(), texts, strict=True))


def test_ordinary_amounts_are_typed():
    typed = with_order_numbers({"total_amount": pa.array(["-19.90", None, "7", "1" * 19])}, {})
    assert typed["_short_total_amount"].to_pylist() == [Decimal("-19.90"), None, 7, None]
