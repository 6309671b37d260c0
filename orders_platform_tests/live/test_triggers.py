from datetime import UTC, datetime

from orders_platform_tests.live.dagster_server import eventually
from orders_platform_tests.project import sheet

SOURCE = "task_trigger_source"


def test_a_dropped_file_arrives_and_no_source_but_a_person_repeats_the_work(server, page, hook):
    project, start = server.project, datetime.now(UTC)
    project.drop("2024/01/01/a.csv", sheet(A1="10.00", A2="20.00", A3="oops"))
    server.switch("Sensor", "order_files", on=True)
    sensed = server.first_ended({"dagster/sensor_name": "order_files"}, start)
    server.switch("Sensor", "order_files", on=False)

    assert sensed.is_success and sensed.tags[SOURCE] == "SENSOR"
    assert project.totals().items() >= {("A1", "10.00"), ("A2", "20.00")}
    ledger = [row for row in project.rows("batches") if row["job_run_id"] == sensed.tags["job_run_id"]]
    assert {row["trigger_source"] for row in ledger} == {"SENSOR"}
    (alert,) = [message["text"] for message in hook.messages if sensed.run_id in message["text"]]
    assert "rejected 1 of 3" in alert

    server.switch("Schedule", "orders_schedule", on=True)
    claim = {SOURCE: "USER", "dagster/from_ui": "true"}
    launched = {
        "PYCAROL": server.launch("pyCarol/2.55.1", tags=claim, DRAFT_ONLY_MODE=False),
        "ORCHESTRATOR": server.launch("", tags=claim, DRAFT_ONLY_MODE=False),
    }
    upkeep = server.launch("Airflow", job="upkeep_job")
    scheduled = server.first_ended({"dagster/schedule_name": "orders_schedule"}, start)
    server.switch("Schedule", "orders_schedule", on=False)
    for source, run_id in (launched | {"SCHEDULER": scheduled.run_id}).items():
        run = server.ended(run_id)
        assert (run.is_success, run.tags[SOURCE], run.tags["covered_by"]) == (True, source, sensed.run_id)
    assert server.ended(upkeep).is_success and server.run(upkeep).tags[SOURCE] == "PLATFORM"

    page.goto(f"/runs/{scheduled.run_id}")
    again = server.new_run(page.get_by_role("button", name="Re-execute all").click)
    assert again.is_success and again.parent_run_id == scheduled.run_id
    assert (again.tags[SOURCE], again.tags["covered_by"]) == ("USER", "")


def test_an_automatic_retry_keeps_its_source_and_each_failure_alerts_once(server, hook):
    failed = server.ended(server.launch("pyCarol/2", tags={"dagster/max_retries": "1"}, from_date="soon"))
    retry = server.ended(eventually(lambda: server.run(failed.run_id).tags.get("dagster/auto_retry_run_id")))

    for run in (failed, retry):
        assert run.is_failure and run.tags[SOURCE] == "PYCAROL"
        (message,) = [message for message in hook.messages if run.run_id in message["text"]]
        assert "YYYY-MM-DD" in message["blocks"][1]["text"]["text"]
