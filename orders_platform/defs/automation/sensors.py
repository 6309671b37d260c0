"""The sensors: for files, for runs that failed before they could say so themselves, and for silence."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime

import dagster as dg
import msgspec

from orders_platform.defs.automation import outbox, webhook
from orders_platform.defs.automation.alarms import alarm_on_error
from orders_platform.defs.automation.alerts import alert
from orders_platform.defs.automation.feed_check import reason_to_check
from orders_platform.defs.automation.sensor_decision import Memory
from orders_platform.defs.automation.ticks import next_files, run_request, tell_given_up, wait_for_runs, wait_for_writer
from orders_platform.defs.automation.trigger_source import (
    BACKFILL_JOB,
    FEEDS_JOB,
    ORDERS_JOB,
    PUBLISH_JOB,
    START_BACKFILL_JOB,
    UPKEEP_JOB,
)
from orders_platform.defs.liveness import fail_killed_runs
from orders_platform.defs.run_config import run_config
from orders_platform.settings import Settings
from orders_platform.settings.automation import Automation

FILE_SENSOR = "order_files"
STATUS = {True: dg.DefaultSensorStatus.RUNNING, False: dg.DefaultSensorStatus.STOPPED}


def file_sensor(automation: Automation, load: Callable[[], Settings]) -> dg.SensorDefinition:
    @dg.sensor(
        name=FILE_SENSOR,
        job_name=ORDERS_JOB,
        minimum_interval_seconds=automation.sensor_interval_seconds,
        default_status=STATUS[automation.sensor],
    )
    def order_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Starts a run for the pending files that have stopped changing."""
        if busy := wait_for_runs(context.instance):
            return busy
        settings = load()  # if this fails, the watchdog says so
        with alarm_on_error(context.instance, "The orders sensor"):
            if busy := wait_for_writer(settings):
                return busy
            decision = next_files(
                context, settings, msgspec.json.decode(context.cursor or "{}", type=Memory), FILE_SENSOR
            )
            context.update_cursor(msgspec.json.encode(decision.memory).decode())
            if decision.gave_up:
                headline = "The orders sensor gave up on {:,} file(s). They stay pending; `orders run` loads them."
                tell_given_up(context, headline, decision.gave_up)
            return run_request(settings, decision)

    return order_files


def failure_sensor(automation: Automation, assets: Collection[dg.AssetKey]) -> dg.SensorDefinition:
    """Watches the platform's jobs, and any other that has one of its `assets`."""

    @dg.run_failure_sensor(
        minimum_interval_seconds=automation.sensor_interval_seconds, default_status=STATUS[webhook.is_set()]
    )
    def failure_alerts(context: dg.RunFailureSensorContext) -> None:
        """Posts to the webhook for runs that crashed or never started. Other runs post by themselves."""
        if _is_ours(context.instance, context.dagster_run, assets):
            alert(context.instance, context.dagster_run.run_id, context.failure_event.message or "It failed.")

    return failure_alerts


def watchdog_sensor(automation: Automation, load: Callable[[], Settings]) -> dg.SensorDefinition:
    @dg.sensor(
        job_name=FEEDS_JOB, minimum_interval_seconds=automation.sensor_interval_seconds, default_status=STATUS[True]
    )
    def watchdog(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Fails killed runs, posts the alerts that still wait, and checks the feeds when one is overdue."""
        fail_killed_runs(context.instance)
        outbox.send_waiting(context.instance)
        with alarm_on_error(context.instance, "The orders automation"):
            settings, now = load(), datetime.now(UTC)
            if reason := reason_to_check(context.instance, settings, now):
                # With the hour in its key, a check whose run fails is tried again hourly.
                return dg.RunRequest(f"{reason} at {now:%Y-%m-%d %H}", run_config(settings))
        return dg.SkipReason("No feed has become overdue.")

    return watchdog


def _is_ours(instance: dg.DagsterInstance, run: dg.DagsterRun, assets: Collection[dg.AssetKey]) -> bool:
    if run.job_name in (ORDERS_JOB, BACKFILL_JOB, START_BACKFILL_JOB, PUBLISH_JOB, UPKEEP_JOB, FEEDS_JOB):
        return True
    planned = instance.get_records_for_run(run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED)
    return any(record.asset_key in assets for record in planned.records)
