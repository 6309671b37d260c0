"""With the schedule alone, a file that fails a run holds up no other."""

import dagster as dg
import pytest

from orders_platform import build_definitions
from orders_platform.control.instance import open_instance
from orders_platform.defs.automation.rest_of_run import REST_SENSOR, rest_sensor
from orders_platform.defs.resources import Orders
from orders_platform.defs.run_config import as_run_config
from orders_platform_tests.project import sheet


@dg.asset_check(asset="fact_orders_draft", blocking=True)
def small(orders: Orders):
    return dg.AssetCheckResult(passed=orders.draft().where("total_amount > 100").isEmpty())


class Daemon:
    """Launches what the schedule and the sensor ask for, in a host project with a check of its own."""

    def __init__(self, project, instance):
        definitions = dg.Definitions.merge(build_definitions(), dg.Definitions(asset_checks=[small]))
        self.job, self.instance, self.cursor = definitions.resolve_job_def("orders_job"), instance, None
        self.sensor = rest_sensor(project.settings.automation, lambda: project.settings)

    def launch(self, config, tags):
        return self.job.execute_in_process(config, self.instance, tags=tags, raise_on_error=False).success

    def schedule(self):
        return self.launch(as_run_config({"DRAFT_ONLY_MODE": False}), {"dagster/schedule_name": "orders_schedule"})

    def rest(self):
        """Ticks until the sensor starts nothing, and returns the files of each run."""
        runs = []
        while True:
            context = dg.build_sensor_context(self.instance, cursor=self.cursor)
            request = self.sensor(context)
            self.cursor = context.cursor
            if isinstance(request, dg.SkipReason):
                return runs
            runs.append(request.run_config["resources"]["orders"]["config"]["files"])
            self.launch(request.run_config, {"dagster/sensor_name": REST_SENSOR})


@pytest.fixture
def daemon(project):
    project.configure("[automation]\npromote = true\nsensor = false\n[rules]\nmax_reject_ratio = 0.1")
    with open_instance(project.settings) as instance:
        yield Daemon(project, instance)


@pytest.mark.slow
def test_a_file_that_fails_a_hosts_check_is_found_once_and_the_others_are_published(project, daemon, hook):
    project.drop("bad.csv", sheet(A="500.00"))
    project.drop("good.csv", sheet(B="1.00"))
    assert daemon.rest() == [] and not daemon.schedule()
    project.drop("later.csv", sheet(C="2.00"))
    assert daemon.rest() == [["bad.csv", "good.csv"], ["bad.csv"], ["good.csv"]]
    assert project.totals() == {"B": "1.00"} and daemon.rest() == []

    assert not daemon.schedule()
    assert daemon.rest() == [["later.csv"]]
    assert project.totals() == {"B": "1.00", "C": "2.00"}
    (found,) = [message for message in hook.messages if "fail on their own" in message["text"]]
    assert "bad.csv" in str(found["blocks"])

    assert not daemon.schedule() and daemon.rest() == []
    project.drop("bad.csv", sheet(A="50.00"))
    assert daemon.schedule() and daemon.rest() == []
    assert project.totals() == {"A": "50.00", "B": "1.00", "C": "2.00"}


def test_a_file_that_is_set_aside_needs_no_search(project, daemon):
    project.drop("bad.csv", sheet(A="x"))
    project.drop("good.csv", sheet(B="1.00"))
    assert not daemon.schedule()
    assert daemon.rest() == [["good.csv"]] and project.totals() == {"B": "1.00"}
