"""A deletion's customer, time and currency tell whether it means the order that has its id."""

import pytest

from orders_platform_tests.project import TS

HEAD = "order_id,customer_id,order_ts,currency,total_amount,_fivetran_deleted\n"
OTHERS = {"customer": f"C2,{TS},EUR", "time": ",5 Apr 2024 10:00,", "currency": f"C1,{TS},GBP"}
SAME = {
    "equal": f"C1,{TS},eur", "moved": "C1,2024-03-05,", "bare": ",,", "zeros": "0,0,0", "never": ",1970-01-01,",
    "damaged": "4.5E+12,2024-02-30,?", "unclear": ",03/04/2024,", "ancient": ",1800-01-01,",
}  # fmt: skip


def live(*ids):
    return HEAD + "".join(f"{one},C1,{TS},EUR,1,false\n" for one in ids)


def deleting(**cells):
    return HEAD + "".join(f"{one},{values},x,true\n" for one, values in cells.items())


@pytest.mark.slow
def test_other_values_hold_it_and_placeholders_do_not(project, cli):
    project.configure('[[feeds]]\nmatch = "cdc/*"')
    project.drop("a.csv", live(*OTHERS, *SAME, "confirmed"))
    project.drop("cdc/a.csv", live("anonymised"))
    project.run()
    project.drop("b.csv", deleting(**OTHERS, **SAME, late=OTHERS["customer"], stale=SAME["equal"]))
    project.drop("cdc/b.csv", deleting(confirmed=SAME["equal"], anonymised=OTHERS["customer"]))
    assert project.run().records.quarantined == len(OTHERS)
    project.drop("c.csv", live("late", "stale"), at=0)
    project.run()
    quarantined = {row["order_id"]: row["reject_codes"] for row in project.rows("quarantine")}
    assert quarantined == dict.fromkeys([*OTHERS, "late"], "held_other_order")
    assert set(project.totals()) == set(OTHERS) and cli("reconcile").code == 0


@pytest.mark.slow
def test_they_do_not_let_an_update_bring_the_order_back(project, cli):
    project.configure('[[feeds]]\nmatch = "status*"\nupdates = "partial"')
    project.drop("a.csv", live("A", "B"), at=1)
    project.drop("status.csv", "order_id,status\nA,shipped\n", at=3)
    project.run()
    project.drop("b.csv", deleting(A=SAME["equal"]), at=2)
    project.run()
    assert set(project.totals()) == {"B"} and cli("reconcile").code == 0
