"""The schedules."""

from collections.abc import Callable

import dagster as dg

from orders_platform.defs.automation.alarms import alarm_on_error
from orders_platform.defs.automation.trigger_source import ORDERS_JOB, UPKEEP_JOB
from orders_platform.defs.run_config import run_config
from orders_platform.settings import Settings
from orders_platform.settings.automation import Automation

ORDERS_SCHEDULE = "orders_schedule"


def schedules(automation: Automation, load: Callable[[], Settings]) -> list[dg.ScheduleDefinition]:
    @dg.schedule(
        name=ORDERS_SCHEDULE,
        description="Runs on the pending files. Set `cron` under [automation] to turn it on.",
        job_name=ORDERS_JOB,
        cron_schedule=automation.cron or "0 6 * * *",
        execution_timezone=automation.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING if automation.cron else dg.DefaultScheduleStatus.STOPPED,
    )
    def orders_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        with alarm_on_error(context.instance, "The orders schedule"):
            settings = load()
            return dg.RunRequest(run_config=run_config(settings, DRAFT_ONLY_MODE=not settings.automation.promote))

    weekly_upkeep = dg.ScheduleDefinition(
        name="weekly_upkeep",
        description="Compacts and vacuums the tables.",
        job_name=UPKEEP_JOB,
        cron_schedule="0 3 * * 0",
        execution_timezone=automation.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    return [orders_schedule, weekly_upkeep]
