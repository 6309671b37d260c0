"""The check after promotion. Those on the draft are part of its asset, as they share one pass over it."""

from collections.abc import Iterator

import dagster as dg

from orders_platform.defs import metadata
from orders_platform.defs.assets import Orders, fact_orders
from orders_platform.errors import Blocked
from orders_platform.pipeline.check_names import PUBLISHED_ONCE
from orders_platform.pipeline.notes import last_promoted_batch


@dg.multi_asset_check(
    specs=[dg.AssetCheckSpec(PUBLISHED_ONCE, asset=fact_orders, description="The batch is in the destination once.")]
)
def check_published_once(orders: Orders) -> Iterator[dg.AssetCheckResult]:
    from orders_platform.pipeline.promote import published_once

    batch = orders.batch or last_promoted_batch(orders.warehouse)
    verdict = published_once(orders.warehouse, batch, just_promoted=orders.batch is not None)
    yield metadata.check_result(verdict)
    if not verdict.passed:
        raise Blocked(f"Batch {batch.job_run_id} was promoted, but {verdict.message}", "`orders revert` undoes it.")
