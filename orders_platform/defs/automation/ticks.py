"""The steps of a tick that the sensors which start runs share."""

import time

import dagster as dg

from orders_platform.defs.automation import outbox
from orders_platform.defs.automation.sensor_decision import Decision, Memory, decide
from orders_platform.defs.automation.trigger_source import BACKFILL_JOB, ORDERS_JOB, PUBLISH_JOB
from orders_platform.defs.liveness import live_run
from orders_platform.defs.run_config import run_config
from orders_platform.lakehouse.lock import has_writer
from orders_platform.model.batch import SAMPLE
from orders_platform.settings import Settings


def wait_for_runs(instance: dg.DagsterInstance) -> dg.SkipReason | None:
    for job in (ORDERS_JOB, BACKFILL_JOB, PUBLISH_JOB):
        if run_id := live_run(instance, job):
            return dg.SkipReason(f"Run {run_id[:8]} has not ended yet.")
    return None


def wait_for_writer(settings: Settings) -> dg.SkipReason | None:
    return dg.SkipReason(f"Another process is writing {settings.tables.fact}.") if has_writer(settings) else None


def next_files(context: dg.SensorEvaluationContext, settings: Settings, memory: Memory, sensor: str) -> Decision:
    """Decides what to run, in the light of how this sensor's last run ended."""
    own_runs = dg.RunsFilter(tags={"dagster/sensor_name": sensor})
    last_runs = context.instance.get_runs(own_runs, limit=1) if memory.queue.running else []
    return decide(settings, memory, time.time(), any(run.is_success for run in last_runs))


def tell_given_up(context: dg.SensorEvaluationContext, headline: str, files: list[str]) -> None:
    """`headline` has a place for the number of files."""
    headline = headline.format(len(files))
    context.log.error(headline)
    outbox.send(context.instance, headline, files[:SAMPLE])


def run_request(settings: Settings, decision: Decision) -> dg.RunRequest | dg.SkipReason:
    if not decision.paths:
        return dg.SkipReason(decision.reason)
    # No run_key: Dagster would drop the retry of a failed run as a duplicate.
    return dg.RunRequest(
        run_config=run_config(settings, DRAFT_ONLY_MODE=not settings.automation.promote, files=decision.paths),
        tags={"attempt": str(decision.attempt)},
    )
