import pytest

from orders_platform.defs.automation.trigger_source import TaskTriggerSource
from orders_platform.errors import Blocked
from orders_platform_tests.project import sheet


@pytest.fixture
def scheduled(project, monkeypatch):
    """Runs as a tick of the schedule would."""

    def run(promote):
        with monkeypatch.context() as patch:
            patch.setattr(
                "orders_platform.defs.automation.coordinator.classify", lambda *_: TaskTriggerSource.SCHEDULER
            )
            return project.run(promote=promote)

    return run


@pytest.mark.slow
def test_the_schedule_leaves_reverted_files_alone_and_a_person_does_not(project, cli, scheduled):
    project.drop("a.csv", sheet(A="1.00"))
    batch = scheduled(promote=True).job_run_id
    project.drop("a.csv", sheet(A="1.00"))  # a later batch has the same bytes
    scheduled(promote=True)
    assert cli("revert", batch, "--yes").code == 0
    project.drop("b.csv", sheet(B="2.00"))
    assert scheduled(promote=True).files["left_alone"] == 1
    assert project.totals() == {"B": "2.00"}
    project.run()
    assert project.totals() == {"A": "1.00", "B": "2.00"}


@pytest.mark.slow
def test_the_schedule_drafts_a_file_again_only_under_other_rules(project, scheduled):
    for name in "AB":
        project.drop(f"{name}.csv", sheet(**{name: "1.00"}))
        scheduled(promote=False)
    assert scheduled(promote=False).status == "skipped"
    assert project.totals("draft") == {"A": "1.00", "B": "1.00"}
    project.configure("[rules]\ntax_included = false")
    assert scheduled(promote=False).records.drafted == 2


@pytest.mark.parametrize(
    ("rules", "fault"),
    [
        ("[rules]\nmax_reject_ratio = 0.1", "2 of 3 rejected"),
        ('[[checks]]\nname = "tiny"\nfails_where = "net_amount < 2"', "fails tiny"),
    ],
)
def test_a_file_that_blocks_a_scheduled_run_is_set_aside_and_the_rest_follows(project, scheduled, hook, rules, fault):
    project.configure(rules)
    project.drop("bad/a.csv", sheet(A="x", B="y", C="1.00"))
    project.drop("good/a.csv", sheet(D="4.00"))
    with pytest.raises(Blocked):
        scheduled(promote=True)
    (message,) = hook.messages
    assert "set aside 1 file(s)" in message["text"] and f"bad/a.csv: {fault}" in str(message["blocks"])
    scheduled(promote=True)
    assert project.totals() == {"D": "4.00"}
