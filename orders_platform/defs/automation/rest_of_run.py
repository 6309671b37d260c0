"""The sensor that finishes a scheduled run which some of its files made fail.

It works as the file sensor does, but only after such a run and only on the files that were there by then.
"""

from collections.abc import Callable

import dagster as dg
import msgspec
from msgspec.structs import replace

from orders_platform.defs.automation.alarms import alarm_on_error
from orders_platform.defs.automation.schedules import ORDERS_SCHEDULE
from orders_platform.defs.automation.sensor_decision import Memory
from orders_platform.defs.automation.ticks import next_files, run_request, tell_given_up, wait_for_runs, wait_for_writer
from orders_platform.defs.automation.trigger_source import ORDERS_JOB, PICKED_TAG
from orders_platform.settings import Settings
from orders_platform.settings.automation import Automation

REST_SENSOR = "rest_of_scheduled_run"
FOUND = "The orders schedule found {:,} file(s) that fail on their own. They stay pending, and the others go on."


class Rest(msgspec.Struct, omit_defaults=True):
    """The sensor's cursor."""

    run_id: str = ""  # the last scheduled run that it has seen
    is_open: bool = False  # that run has left files to do
    memory: Memory = msgspec.field(default_factory=Memory)


def rest_sensor(automation: Automation, load: Callable[[], Settings]) -> dg.SensorDefinition:
    @dg.sensor(
        name=REST_SENSOR,
        job_name=ORDERS_JOB,
        minimum_interval_seconds=automation.sensor_interval_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING if automation.cron else dg.DefaultSensorStatus.STOPPED,
    )
    def run_the_rest(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """When a scheduled run fails, finds the files at fault and runs the others."""
        if busy := wait_for_runs(context.instance):
            return busy
        rest = _after_last_run(context.instance, msgspec.json.decode(context.cursor or "{}", type=Rest))
        answer: dg.RunRequest | dg.SkipReason = dg.SkipReason("The last scheduled run left no files behind.")
        settings = load()  # if this fails, the watchdog says so
        with alarm_on_error(context.instance, f"The sensor {REST_SENSOR}"):
            if rest.is_open:
                answer = wait_for_writer(settings) or _go_on(context, settings, rest)
        context.update_cursor(msgspec.json.encode(rest).decode())
        return answer

    return run_the_rest


def _after_last_run(instance: dg.DagsterInstance, rest: Rest) -> Rest:
    """Takes in the outcome of the last scheduled run, once."""
    scheduled = dg.RunsFilter(job_name=ORDERS_JOB, tags={"dagster/schedule_name": ORDERS_SCHEDULE})
    record = next(iter(instance.get_run_records(scheduled, limit=1)), None)
    if not record or not record.dagster_run.is_finished or record.dagster_run.run_id == rest.run_id:
        return rest
    run, memory = record.dagster_run, rest.memory
    if not run.is_failure:
        return Rest(run.run_id)
    if len(memory.queue.retries) > 1:  # a single one is taken to be why this run failed too
        memory.queue.try_again()
    memory = replace(memory, after="", idle={}, arrived_by=record.end_time)
    return Rest(run.run_id, int(run.tags.get(PICKED_TAG, 0)) > 1, memory)


def _go_on(context: dg.SensorEvaluationContext, settings: Settings, rest: Rest) -> dg.RunRequest | dg.SkipReason:
    # The scheduled run did not wait for these files to settle, and the next one is their retry.
    at_once = replace(settings, automation=replace(settings.automation, settle_seconds=0, retries=0))
    decision = next_files(context, at_once, rest.memory, REST_SENSOR)
    rest.memory = decision.memory
    rest.is_open = bool(decision.paths or rest.memory.after or rest.memory.queue.suspects)
    if decision.gave_up:
        tell_given_up(context, FOUND, decision.gave_up)
    return run_request(settings, decision)
