import pytest

from orders_platform.audit.pending import pending_files
from orders_platform.lakehouse import folder_store
from orders_platform_tests.project import sheet


def test_revert_restores_the_best_other_version_and_makes_its_files_pending(project, cli):
    project.drop("a.csv", sheet(A=1, C=1))
    project.run()
    project.drop("b.csv", sheet(A=20, B=20, C=20))
    wrong = project.run().job_run_id
    project.drop("b.csv", sheet(A=20, B=20, C=20))  # a touch, which another batch records
    project.drop("c.csv", sheet(C=3))
    project.run()

    assert cli("revert", wrong).code == 2
    preview = cli("revert", wrong, "--dry-run", "--json").data
    assert (preview["restored"], preview["removed"], preview["net_change"]) == (1, 1, {"": "-39.00"})
    assert project.totals()["A"] == "20.00"
    assert cli("revert", wrong, "--yes", "--json").data == preview
    assert "is reverted already" in cli("revert", wrong, "--yes").out
    assert (project.totals(), len(project.rows("draft"))) == ({"A": "1.00", "C": "3.00"}, 6)
    assert [file.relative_path for file in pending_files(project.settings)] == ["b.csv"]
    assert "reverted" in cli("promote", wrong, "--json").error["message"]
    project.run()
    assert project.totals() == {"A": "20.00", "B": "20.00", "C": "3.00"}


@pytest.mark.slow
def test_a_retracted_order_stays_out_until_a_later_file_has_it(project, cli):
    project.drop("a.csv", sheet(A=1, **{"it's": 1}))
    project.run()
    assert cli("retract", "it's", "nope", "--yes", "--json").error["type"] == "NotFound"
    assert cli("retract", "it's", "--dry-run", "--json").data["removed"] == 1
    assert len(project.totals()) == 2
    cli("retract", "it's", "--yes")
    project.run(reprocess=True)
    assert project.totals() == {"A": "1.00"}
    project.drop("b.csv", sheet(**{"it's": 2}))
    back = project.run()
    assert project.totals() == {"A": "1.00", "it's": "2.00"}
    cli("revert", back.job_run_id, "--yes")
    assert project.totals() == {"A": "1.00"}


def test_many_corrections_and_upkeep_leave_the_same_rows(project, cli):
    ids = [f"O{n}" for n in range(2 * folder_store.FEW_ORDERS)]
    project.drop("a.csv", sheet(kept=1, **dict.fromkeys(ids, 1)))
    project.run()
    project.drop("b.csv", sheet(added=3, **dict.fromkeys(ids, 2)))
    project.run()
    expected = dict.fromkeys(ids, "2.00") | {"kept": "1.00", "added": "3.00"}
    assert project.totals() == expected
    assert cli("maintain", "--json").data["files_compacted"][project.settings.tables.draft] >= 2
    assert (project.totals(), project.run().status) == (expected, "no_files")
