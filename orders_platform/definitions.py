"""The Dagster code location."""

import dagster as dg

from orders_platform.defs.assets import ASSETS
from orders_platform.defs.checks import check_published_once
from orders_platform.defs.jobs import orders_job, upkeep_job, weekly_upkeep
from orders_platform.defs.resources import OrdersResource

defs = dg.Definitions(
    assets=ASSETS,
    asset_checks=[check_published_once],
    jobs=[orders_job, upkeep_job],
    schedules=[weekly_upkeep],
    # Steps hand over batches through the warehouse, so no output needs storing.
    resources={"orders": OrdersResource.configure_at_launch(), "io_manager": dg.InMemoryIOManager()},
    executor=dg.in_process_executor,
)
