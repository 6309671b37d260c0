"""Who started a run."""

import re
from collections.abc import Mapping
from enum import StrEnum

from orders_platform.settings.automation import Automation

SOURCE_TAG = "task_trigger_source"
PICKED_TAG = "files_picked"  # on a scheduled run: how many it has
CLI_AGENT = "orders-cli"
ORDERS_JOB, BACKFILL_JOB, UPKEEP_JOB = "orders_job", "backfill_job", "upkeep_job"
PUBLISH_JOB, FEEDS_JOB, START_BACKFILL_JOB = "publish_job", "feeds_job", "start_backfill_job"


class TaskTriggerSource(StrEnum):
    SCHEDULER = "SCHEDULER"
    SENSOR = "SENSOR"
    USER = "USER"
    PYCAROL = "PYCAROL"
    ORCHESTRATOR = "ORCHESTRATOR"
    PLATFORM = "PLATFORM"


CALLERS = (TaskTriggerSource.USER, TaskTriggerSource.PYCAROL, TaskTriggerSource.ORCHESTRATOR)


def of_caller(user_agent: str, automation: Automation) -> TaskTriggerSource:
    if re.search(automation.pycarol_agents, user_agent, re.IGNORECASE):
        return TaskTriggerSource.PYCAROL
    if user_agent == CLI_AGENT or re.search(automation.user_agents, user_agent, re.IGNORECASE):
        return TaskTriggerSource.USER
    return TaskTriggerSource.ORCHESTRATOR


def classify(job_name: str, tags: Mapping[str, str], caller: TaskTriggerSource | None = None) -> TaskTriggerSource:
    """`caller` is who the server saw make the run. Without one, Dagster's own tags tell."""
    claimed = tags.get(SOURCE_TAG)
    if job_name in (UPKEEP_JOB, FEEDS_JOB):
        return TaskTriggerSource.PLATFORM
    if caller:
        return caller
    if "dagster/retry_number" in tags and claimed in set(TaskTriggerSource) - {TaskTriggerSource.PLATFORM}:
        return TaskTriggerSource(claimed)
    if "dagster/from_ui" in tags:
        return TaskTriggerSource.USER
    if "dagster/backfill" in tags:  # Dagster shows no one the request that starts a backfill
        return TaskTriggerSource(claimed) if claimed in CALLERS else TaskTriggerSource.ORCHESTRATOR
    if "dagster/parent_run_id" in tags:
        return TaskTriggerSource.USER
    if "dagster/schedule_name" in tags:
        return TaskTriggerSource.SCHEDULER
    if "dagster/sensor_name" in tags:
        return TaskTriggerSource.SENSOR
    return TaskTriggerSource.USER
