"""The jobs."""

import dagster as dg
import msgspec

from orders_platform.defs.assets import ASSETS, Orders
from orders_platform.pipeline.upkeep import Upkeep, maintain

orders_job = dg.define_asset_job(
    "orders_job", ASSETS, description="Pending order files to the draft and, unless DRAFT_ONLY_MODE, to fact_orders."
)


@dg.op
def maintain_tables(orders: Orders) -> dg.Output[Upkeep]:
    done = maintain(orders.warehouse)
    return dg.Output(done, metadata={"result": dg.MetadataValue.json(msgspec.to_builtins(done))})


@dg.job(description="Compacts small files, vacuums and drops scratch data. No rows change.")
def upkeep_job() -> None:
    maintain_tables()


weekly_upkeep = dg.ScheduleDefinition(
    name="weekly_upkeep",
    job=upkeep_job,
    cron_schedule="0 3 * * 0",
    execution_timezone="UTC",
    default_status=dg.DefaultScheduleStatus.RUNNING,
)
