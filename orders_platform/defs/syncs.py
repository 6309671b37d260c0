"""An asset and a job for each sync, a schedule for those with `cron`, and a sensor for each sync out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
import msgspec
from pydantic import Field

from orders_platform.defs.automation.alerts import alert
from orders_platform.defs.automation.coordinator import stamp
from orders_platform.defs.automation.sync_sensor import sync_sensor
from orders_platform.defs.cancelling import interrupted_if_cancelled
from orders_platform.defs.failures import reason_first
from orders_platform.defs.keys import Keys
from orders_platform.defs.liveness import alive
from orders_platform.defs.old_runs import delete_old_idle_runs
from orders_platform.defs.orders_run import OUTCOME_TAG
from orders_platform.defs.settings_source import CHOICES
from orders_platform.settings import Settings
from orders_platform.sync.run import run_sync

RESULT = "sync"  # the metadata that holds the run's result


class SyncConfig(dg.Config):
    full: bool = Field(False, description="Land or send every row, also those that have not changed.")
    config: str | None = Field(None, description="The settings file, relative to the project; else orders.toml.")
    space: str | None = Field(None, description="The space in the settings file.")
    source: str | None = Field(None, description="Overrides the setting. It is relative to the project.")
    warehouse: str | None = Field(None, description="Overrides the setting. It is relative to the project.")


def sync_definitions(settings: Settings, load: Callable[..., Settings], keys: Keys) -> dg.Definitions:
    """`load` takes the settings that a run's config chooses."""
    assets, jobs, schedules, sensors = [], [], [], []
    for name, sync in settings.syncs.items():
        assets.append(asset := _sync_asset(name, bool(sync.to_table), load, keys))
        jobs.append(job := dg.define_asset_job(f"sync_{name}_job", [asset], executor_def=dg.in_process_executor))
        if sync.to_table:
            sensors.append(sync_sensor(name, job.name, settings, load))
        if sync.cron:
            schedules.append(
                dg.ScheduleDefinition(
                    name=f"sync_{name}_schedule",
                    job=job,
                    cron_schedule=sync.cron,
                    execution_timezone=settings.automation.timezone,
                    default_status=dg.DefaultScheduleStatus.RUNNING,
                )
            )
    return dg.Definitions(assets=assets, jobs=jobs, schedules=schedules, sensors=sensors)


def _sync_asset(name: str, is_out: bool, load: Callable[..., Settings], keys: Keys) -> dg.AssetsDefinition:
    @dg.asset(
        key=keys.of(f"sync_{name}"),
        deps=[keys.fact] if is_out else [],
        group_name="orders",
        kinds={"sql"},
        description="A database's copy of the published orders." if is_out else "A database's rows, as source files.",
    )
    @reason_first
    def sync(context: dg.AssetExecutionContext, config: SyncConfig) -> Iterator:
        is_own_job = context.job_name == f"sync_{name}_job"
        with _watched(context.instance, context.run, is_own_job):
            result = run_sync(load(**{choice: getattr(config, choice) for choice in CHOICES}), name, full=config.full)
        if is_own_job and not result.rows and not result.deleted:
            context.instance.add_run_tags(context.run.run_id, {OUTCOME_TAG: "no_files"})
            delete_old_idle_runs(context.instance)
        counts: dict[str, Any] = {"rows": result.rows} | ({"deleted": result.deleted} if is_out else {})
        context.log.info(", ".join(f"{label}: {count:,}" for label, count in counts.items()))
        yield dg.MaterializeResult(metadata=counts | {RESULT: dg.MetadataValue.json(msgspec.to_builtins(result))})

    return sync


@contextmanager
def _watched(instance: dg.DagsterInstance, run: dg.DagsterRun, is_own_job: bool) -> Iterator[None]:
    """Gives the run a trigger source, lets it be stopped, and alerts. In other jobs, the resource `orders` does so."""
    stamp(instance, run)
    if not is_own_job:
        yield
        return
    try:
        with alive(instance, run.run_id), interrupted_if_cancelled(instance, run.run_id):
            yield
    except Exception as error:
        alert(instance, run.run_id, f"{run.job_name}: {error}")
        raise
