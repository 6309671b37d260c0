from pathlib import Path

import dagster as dg

from orders_platform.lakehouse.lock import has_writer, writer_lock
from orders_platform_tests.live.dagster_server import eventually
from orders_platform_tests.project import HEAD, TS, sheet

JOB = "/locations/orders_platform/jobs/orders_job"


def test_materialize_drafts_and_a_run_of_the_command_line_shows(server, page):
    project = server.project
    project.drop("2024/01/02/b.csv", sheet(B1="1.00"))
    page.goto(JOB)
    run = server.new_run(page.get_by_role("button", name="Materialize all").click)
    assert run.is_success and run.tags["task_trigger_source"] == "USER"
    assert "B1" in {row["order_id"] for row in project.rows("draft")} - set(project.totals())

    from_terminal = server.orders("run", "--promote")["dagster_run_id"]
    page.goto(f"/runs/{from_terminal}")
    page.get_by_text("Success", exact=True).first.wait_for()
    assert project.totals()["B1"] == "1.00"


def test_terminating_a_run_leaves_nothing_stale(server, page, hook):
    project, instance = server.project, server.instance
    project.drop("2024/01/03/c.csv", HEAD + "".join(f"C{n},C1,{TS},1\n" for n in range(2_000_000)))
    markers = Path(instance.storage_directory(), "live_runs")

    with writer_lock(project.settings):  # holds both runs until the dialog is open
        waiting, reading = (server.launch("curl", DRAFT_ONLY_MODE=False) for _ in range(2))
        eventually(lambda: len(list(markers.glob("*/*.started"))) == 2)
        server.graphql("mutation($id: String!) { terminateRun(runId: $id) { __typename } }", id=waiting)
        page.goto(f"/runs/{reading}")
        page.get_by_role("button", name="Terminate").click()
        confirm = page.get_by_role("button", name="Terminate 1 run")
        confirm.wait_for()
        server.ended(waiting)
    eventually(lambda: "job_run_id" in server.run(reading).tags)
    confirm.click()

    assert {server.ended(run_id).status for run_id in (waiting, reading)} == {dg.DagsterRunStatus.CANCELED}
    assert not has_writer(project.settings) and not list(markers.glob("*/*"))
    assert not [message for message in hook.messages if waiting in message["text"] or reading in message["text"]]

    project.drop("2024/01/03/c.csv", sheet(C1="3.00"))
    assert server.orders("run", "--promote")["status"] == "promoted"
    assert {key: total for key, total in project.totals().items() if key[0] == "C"} == {"C1": "3.00"}
