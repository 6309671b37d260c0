"""The sensor that runs a sync out after each write to the warehouse, and again until it has succeeded."""

import time
from collections.abc import Callable

import dagster as dg

from orders_platform.defs.automation.alarms import alarm_on_error
from orders_platform.defs.automation.file_queue import LONGEST_PAUSE
from orders_platform.defs.automation.ticks import wait_for_writer
from orders_platform.defs.liveness import live_run
from orders_platform.lakehouse.warehouse import open_warehouse
from orders_platform.settings import Settings
from orders_platform.sync.progress import current_state, sent_state

STATE_TAG = "state_to_send"
MOST_FAILURES_COUNTED = 20  # by then the pause is at its longest


def sync_sensor(name: str, job_name: str, settings: Settings, load: Callable[[], Settings]) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"sync_{name}_sensor",
        job_name=job_name,
        minimum_interval_seconds=settings.automation.sensor_interval_seconds,
        default_status=dg.DefaultSensorStatus.STOPPED if settings.syncs[name].cron else dg.DefaultSensorStatus.RUNNING,
    )
    def follow_changes(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs the sync when the published orders may have changed since its last success."""
        if run_id := live_run(context.instance, job_name):
            return dg.SkipReason(f"Run {run_id[:8]} has not ended yet.")
        in_force = load()  # if this fails, the watchdog says so
        if name not in in_force.syncs:
            return dg.SkipReason("The sync is no longer in the settings.")
        with alarm_on_error(context.instance, f"The sensor of sync {name}"):
            return _decide(context, in_force, name, job_name)

    return follow_changes


def _decide(
    context: dg.SensorEvaluationContext, settings: Settings, name: str, job_name: str
) -> dg.RunRequest | dg.SkipReason:
    state, sent = current_state(settings, name), sent_state(settings, name)
    if state == sent:
        return dg.SkipReason("Nothing has been written since the last sync.")
    tries = context.instance.get_run_records(
        dg.RunsFilter(job_name=job_name, tags={STATE_TAG: state}), MOST_FAILURES_COUNTED
    )
    if tries and tries[0].dagster_run.status == dg.DagsterRunStatus.CANCELED:
        return dg.SkipReason("The last run was stopped. The next change starts another.")
    if tries:
        pause = min(settings.automation.retry_seconds * 2 ** (len(tries) - 1), LONGEST_PAUSE)
        if (left := (tries[0].end_time or 0) + pause - time.time()) > 0:
            return dg.SkipReason(f"The last run failed. The next try is in {left:.0f} s.")
    if busy := wait_for_writer(settings):
        return busy
    # Looking may need Spark, so the cursor keeps the state that had no table.
    if not sent and (context.cursor == state or not _is_published(settings)):
        context.update_cursor(state)
        return dg.SkipReason("Nothing is published yet.")
    return dg.RunRequest(tags={STATE_TAG: state})


def _is_published(settings: Settings) -> bool:
    with open_warehouse(settings) as warehouse:
        return bool(warehouse.describe(settings.tables.fact))
