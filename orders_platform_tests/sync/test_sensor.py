import time

import dagster as dg
import pytest

from orders_platform import definitions
from orders_platform.lakehouse.last_write import note_write
from orders_platform_tests.project import sheet
from orders_platform_tests.sync.shop import SYNC_OUT


@pytest.mark.slow
def test_a_sync_out_follows_each_change_and_catches_up_after_an_outage(shop, cli, monkeypatch):
    project, instance = shop.project, dg.DagsterInstance.ephemeral()
    shop.configure(SYNC_OUT)
    defs = definitions.defs
    sensor, job = defs.resolve_sensor_def("sync_copy_sensor"), defs.resolve_job_def("sync_copy_job")
    context = dg.build_sensor_context(instance)

    def tick():
        """Why it skipped, or else whether its run succeeded."""
        if isinstance(answer := sensor(context), dg.SkipReason):
            return answer.skip_message
        return job.execute_in_process(instance=instance, tags=answer.tags, raise_on_error=False).success

    assert sensor.default_status == dg.DefaultSensorStatus.RUNNING
    project.drop("a.csv", sheet(A="1.00", B="2.00"))
    project.run(promote=False)
    assert "Nothing is published" in tick()
    project.run()
    assert tick() is True and shop.report() == project.totals()
    assert "Nothing has been written" in tick()

    assert cli("retract", "A", "--yes").code == 0
    database, away, start = project.folder / "shop.db", project.folder / "away.db", time.time()
    database.rename(away)
    database.mkdir()
    assert tick() is False and "The next try is in" in tick()
    monkeypatch.setattr(time, "time", lambda: start + 100)
    monkeypatch.setattr(time, "time_ns", lambda: int((start + 100) * 1e9))  # which dates a run's end
    assert tick() is False and "The next try is in 120 s" in tick()
    database.rmdir()
    away.rename(database)
    monkeypatch.setattr(time, "time", lambda: start + 300)
    assert tick() is True and shop.report() == {"B": "2.00"}

    note_write(project.settings)
    instance.create_run_for_job(job, status=dg.DagsterRunStatus.CANCELED, tags=sensor(context).tags)
    assert "was stopped" in tick()
    shop.configure(SYNC_OUT.replace("report", "another"))
    assert tick() is True and shop.sql("SELECT order_id FROM another") == [("B",)]

    shop.configure(f'{SYNC_OUT}cron = "0 6 * * *"')
    assert definitions.defs.resolve_sensor_def("sync_copy_sensor").default_status == dg.DefaultSensorStatus.STOPPED
