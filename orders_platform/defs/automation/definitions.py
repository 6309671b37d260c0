"""The sensors, the schedules and the syncs, as Dagster definitions."""

from collections.abc import Callable, Sequence

import dagster as dg

from orders_platform.defs.automation.feed_check import feeds_check
from orders_platform.defs.automation.rest_of_run import rest_sensor
from orders_platform.defs.automation.schedules import schedules
from orders_platform.defs.automation.sensors import failure_sensor, file_sensor, watchdog_sensor
from orders_platform.defs.automation.trigger_source import FEEDS_JOB
from orders_platform.defs.keys import STEPS, Keys
from orders_platform.defs.syncs import sync_definitions
from orders_platform.settings import Settings


def automation_definitions(
    settings: Settings, load: Callable[..., Settings], key_prefix: Sequence[str] = ()
) -> dg.Definitions:
    """`settings` are those at the time of loading. Each tick calls `load` for the ones in force."""
    automation, check = settings.automation, feeds_check(dg.AssetKey([*key_prefix, "raw_order_files"]))
    feeds_job = dg.define_asset_job(
        FEEDS_JOB,
        dg.AssetSelection.checks(check),
        description="Checks that the feeds with `expect_every` are still sending.",
        executor_def=dg.in_process_executor,
    )
    keys = Keys(tuple(key_prefix))
    assets = {keys.of(name) for name in (*STEPS, *(f"sync_{sync}" for sync in settings.syncs))}
    automatic = dg.Definitions(
        asset_checks=[check],
        jobs=[feeds_job],
        schedules=schedules(automation, load),
        sensors=[
            file_sensor(automation, load),
            failure_sensor(automation, assets),
            watchdog_sensor(automation, load),
            rest_sensor(automation, load),
        ],
    )
    return dg.Definitions.merge(automatic, sync_definitions(settings, load, keys))
