"""Amounts that are read by their shape come out as those that are read one by one."""

from random import Random

import pyarrow as pa
import pytest

from orders_platform.intake import amount_columns
from orders_platform.intake.discovery import list_source
from orders_platform.intake.reader import Assignment, How, read_files
from orders_platform.settings.feeds import Feed
from orders_platform_tests.project import TS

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
