"""Which batch a step works on, and who started it."""

import dagster as dg

from orders_platform.defs.resources import OrdersRun
from orders_platform.errors import Blocked
from orders_platform.pipeline.batch import Batch
from orders_platform.pipeline.notes import latest_batch, load_batch

BATCH_TAG = "job_run_id"


def upstream_batch(context: dg.AssetExecutionContext, orders: OrdersRun, stage: str) -> Batch:
    """This run's batch, the one in its config, that of the run it re-executes, or the latest at `stage`."""
    if not orders.batch:
        named = orders.config.job_run_id or _inherited_id(context)
        adopt(context, orders, load_batch(orders.warehouse, named) if named else latest_batch(orders.warehouse, stage))
    assert orders.batch
    if not orders.batch.reached(stage):
        raise Blocked(f"Batch {orders.batch.job_run_id} has not been {stage}.", "Materialize the upstream asset first.")
    return orders.batch


def adopt(context: dg.AssetExecutionContext, orders: OrdersRun, batch: Batch) -> None:
    orders.batch, release = batch, orders.warehouse.settings.release
    context.instance.add_run_tags(
        context.run.run_id, {BATCH_TAG: batch.job_run_id} | ({"release": str(release)} if release else {})
    )


def trigger_source(context: dg.AssetExecutionContext) -> str:
    return context.run.tags.get("task_trigger_source", "USER")


def _inherited_id(context: dg.AssetExecutionContext) -> str | None:
    run: dg.DagsterRun | None = context.run
    while run and run.parent_run_id:
        run = context.instance.get_run_by_id(run.parent_run_id)
        if run and BATCH_TAG in run.tags:
            return run.tags[BATCH_TAG]
    return None
