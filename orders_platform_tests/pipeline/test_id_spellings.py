"""An order id is one id whether its accents are characters of their own or not."""

from unicodedata import normalize

import pytest

from orders_platform.pipeline.order_ids import NONE_FOUND
from orders_platform.rules.ids import with_clean_ids
from orders_platform.settings.folders import work_folder
from orders_platform_tests.project import HEAD, TS, order, sheet
from orders_platform_tests.reading import read_all

COMPOSED = ["Müller-1", "주문-2", "Đệ-3", "が4"]


def apart(text):
    return normalize("NFD", text)


def test_new_and_stored_ids_are_composed_alike(spark, tmp_path):
    sent = [*map(apart, COMPOSED), "e\u200b\u0301.0", "plain"]
    expected = [*COMPOSED, "é", "plain"]
    files = {"a.csv": sheet(**dict.fromkeys(sent, 1)), "a.jsonl": "".join(order(one, total_amount=1) for one in sent)}
    for read in read_all(spark, tmp_path, files).values():
        assert [record["order_id"] for record in read.records] == expected
    stored = spark.createDataFrame([(one,) for one in sent], "order_id string")
    assert dict(map(tuple, with_clean_ids(stored).collect())) == dict(zip(sent, expected, strict=True))


@pytest.mark.slow
def test_later_records_meet_an_order_that_was_stored_with_its_accent_apart(project, cli, monkeypatch):
    project.configure('[[feeds]]\nmatch = "*"\nreversals = "separate"')
    refund = f"{apart('ë')},C1,{TS},-1\n"
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr("orders_platform.intake.values.ids.composed", lambda values: values)
        project.drop("a.csv", sheet(**{apart("ä"): 1, apart("ï"): 1, apart("ö"): 1, "ö": 2}) + refund)
        project.run()
        assert cli("retract", apart("ï"), "--yes").code == 0
        project.drop("b.csv", sheet(**{apart("ü"): 1}))
        waiting = project.run(promote=False).job_run_id
    (work_folder(project.settings) / NONE_FOUND).rename(work_folder(project.settings) / "ids_are_clean")

    project.drop("c.csv", sheet(**{"ä": 5, "ü": 5, "ö": 5, apart("é"): 5}))
    project.drop("d.csv", HEAD + refund + f"ï,C1,{TS},9\n", at=0)  # older than the retraction
    project.run(files=["c.csv", "d.csv"])
    assert cli("promote", waiting).code == 0
    expected = dict.fromkeys([apart("ä"), apart("ü"), "ö", "é"], "5.00")
    expected[f"{apart('ë')}/reversal/20240305T100000"] = "-1.00"
    assert project.totals() == expected | {apart("ö"): "1.00"}

    project.run(reprocess=True)  # mends the order that was doubled
    assert project.totals() == expected
    assert cli("reconcile").code == 0

    assert cli("trace", "ä", "--json").data["published"]["order_id"] == apart("ä")
    assert cli("retract", "ü", apart("é"), "--yes").code == 0
    project.configure('[[feeds]]\nmatch = "*"\nreversals = "separate"\nid_prefix = "de-"')
    project.drop("e.csv", sheet(ä=7))
    project.run()
    assert project.totals() == {one: expected[one] for one in expected.keys() - {apart("ü"), "é"}} | {
        apart("ä"): "7.00"
    }
