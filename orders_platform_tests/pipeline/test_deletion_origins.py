"""A deletion that names only an id does not remove the order of another origin."""

import pytest

from orders_platform_tests.pipeline.test_events import held
from orders_platform_tests.project import order, sheet

OTHER = "held_other_order"


def deleting(*ids):
    return "order_id,_fivetran_deleted\n" + "".join(f"{one},true\n" for one in ids)


@pytest.mark.slow
def test_it_is_held_and_each_remedy_works(project, cli):
    project.configure('[[feeds]]\nmatch = "cdc/*"')
    project.drop("2024/03/05/de/a.csv", sheet(feed=1, folder=1, same=1, top=1, twice=1, accepted=1))
    project.run()
    project.drop("cdc/a.csv", deleting("feed", "accepted"))
    project.drop("2024/03/06/uk/a.csv", deleting("folder", "late"))
    project.drop("2024/03/06/de/a.csv", deleting("same"))
    project.drop("b.jsonl", order("twice", customer_id="C2", order_ts="2024-05-05", total_amount=2))
    project.drop("c.csv", deleting("top", "twice"))
    project.run()
    project.drop("2024/03/04/de/a.csv", sheet(late=1), at=0)
    project.run()
    quarantined = {row["order_id"]: row["reject_codes"] for row in project.rows("quarantine")}
    assert quarantined == dict.fromkeys(("feed", "accepted", "folder", "twice", "late"), OTHER)
    assert set(project.totals()) == {"feed", "accepted", "folder", "twice"}

    assert cli("quarantine", "accept", "accepted", "late", "--promote").code == 0
    assert set(project.totals()) == {"feed", "folder", "twice", "late"}
    project.configure('[[feeds]]\nmatch = "*/uk/*"\nid_prefix = "uk-"\n[[feeds]]\nmatch = "*/a.csv"')
    assert cli("quarantine", "replay", "--promote").code in (0, 3)
    assert set(project.totals()) == {"folder", "twice", "late"}
    assert held(cli) == {"twice": OTHER} and cli("reconcile").code == 0
