"""The five assets. Steps import Spark only when they run, so a run without files never pays for it."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from orders_platform.defs import metadata
from orders_platform.defs.batches import adopt, trigger_source, upstream_batch
from orders_platform.defs.resources import OrdersRun
from orders_platform.pipeline.check_names import BLOCKING, WARNING
from orders_platform.pipeline.pick import pick
from orders_platform.pipeline.result import RunResult
from orders_platform.pipeline.upkeep import compact_if_due
from orders_platform.rules.columns import order_columns, value_columns

Orders = dg.ResourceParam[OrdersRun]
log = logging.getLogger(__name__)

COMMON: dict[str, Any] = {"group_name": "orders", "output_required": False}
MANIFEST_COLUMNS = {"file": "string", "modified": "timestamp", "bytes": "long"}


@dg.asset(kinds={"file"}, metadata=metadata.column_schema(MANIFEST_COLUMNS), **COMMON)
def raw_order_files(context: dg.AssetExecutionContext, orders: Orders) -> Iterator[Any]:
    """One row for each pending order file. Names the batch (`job_run_id`) that the other assets work on."""
    log.info("Looking for pending files")
    batch = pick(orders.warehouse, orders.config.selection(), trigger_source(context), context.run.run_id)
    if not batch.files:
        context.log.warning("There are no pending files.")
        yield dg.AssetObservation(context.asset_key, metadata=metadata.of_result(RunResult.of(batch, "no_files")))
        return
    adopt(context, orders, batch)
    first = [
        {"file": f.relative_path, "modified": str(datetime.fromtimestamp(f.modified / 1e6, UTC)), "bytes": f.size}
        for f in (file.found for file in batch.files[:5])
    ]
    counts = {"dagster/row_count": len(batch.files), "other_files_left_unread": batch.file_counts["unread"]}
    yield dg.MaterializeResult(metadata=metadata.of_batch(batch, **counts) | {"preview": metadata.rows(first)})


@dg.asset(deps=[raw_order_files], kinds={"pyspark"}, metadata=metadata.column_schema(value_columns({})), **COMMON)
def normalized_orders(context: dg.AssetExecutionContext, orders: Orders) -> dg.MaterializeResult:
    """One row for each valid record in the batch's files, typed and with its derived amounts."""
    batch = upstream_batch(context, orders, "picked")
    log.info("Reading %d file(s)", batch.file_counts["picked"])
    from orders_platform.pipeline.read import read_batch

    read_batch(orders.warehouse, batch)
    records = batch.records
    counts = {"dagster/row_count": records.read - records.quarantined, "rejected": records.quarantined}
    return dg.MaterializeResult(metadata=metadata.of_batch(batch, **counts, refused_files=batch.file_counts["refused"]))


@dg.asset(deps=[normalized_orders], kinds={"pyspark"}, metadata=metadata.column_schema(value_columns({})), **COMMON)
def deduped_orders(context: dg.AssetExecutionContext, orders: Orders) -> dg.MaterializeResult:
    """One row for each order in the batch: that of the latest file, then the greatest path, then the last record."""
    from orders_platform.pipeline.dedupe import dedupe_batch

    batch = upstream_batch(context, orders, "normalized")
    log.info("Deduplicating %d record(s)", batch.records.read - batch.records.quarantined)
    dedupe_batch(orders.warehouse, batch)
    counts = {"dagster/row_count": batch.records.drafted, "superseded": batch.records.superseded}
    return dg.MaterializeResult(metadata=metadata.of_batch(batch, **counts))


@dg.asset(
    deps=[deduped_orders],
    kinds={"pyspark", "deltalake"},
    metadata=metadata.column_schema(order_columns({})),
    check_specs=[
        dg.AssetCheckSpec(name, asset="fact_orders_draft", description=promise, blocking=name in BLOCKING)
        for name, promise in (BLOCKING | WARNING).items()
    ],
    **COMMON,
)
def fact_orders_draft(context: dg.AssetExecutionContext, orders: Orders) -> Iterator[Any]:
    """One row for each order as each batch saw it. Append-only. Rejected records go to the quarantine."""
    from orders_platform.pipeline.draft import draft_batch
    from orders_platform.pipeline.promote import require_passed

    batch, warehouse = upstream_batch(context, orders, "deduped"), orders.warehouse
    log.info("Drafting and checking %d order(s)", batch.records.drafted)
    orders.plan = draft_batch(warehouse, batch)
    if batch.reached("drafted"):
        table = metadata.of_table(warehouse, warehouse.tables.draft)
        yield dg.MaterializeResult(metadata=metadata.of_batch(batch, drafted=batch.records.drafted) | table)
    yield from map(metadata.check_result, batch.verdicts)
    require_passed(batch)


@dg.asset(
    deps=[fact_orders_draft],
    kinds={"pyspark", "deltalake"},
    metadata=metadata.column_schema(order_columns({})),
    **COMMON,
)
def fact_orders(context: dg.AssetExecutionContext, orders: Orders) -> Iterator[Any]:
    """One row for each order: its best version in all promoted files. Written only if DRAFT_ONLY_MODE is false."""
    from orders_platform.pipeline.promote import prepare, promote

    batch, warehouse = upstream_batch(context, orders, "drafted"), orders.warehouse
    plan = prepare(warehouse, batch, orders.plan)
    if plan and not orders.config.DRAFT_ONLY_MODE:
        log.info("Publishing batch %s", batch.job_run_id)
        promote(warehouse, batch, plan, trigger_source(context))
        result = metadata.of_result(RunResult.of(batch, "promoted"))
        table = metadata.of_table(warehouse, warehouse.tables.fact)
        yield dg.MaterializeResult(metadata=metadata.of_batch(batch) | result | table)
    else:
        result = metadata.of_result(RunResult.of(batch, "drafted" if plan else "promoted", already_promoted=not plan))
        yield dg.AssetObservation(context.asset_key, metadata=metadata.of_batch(batch) | result)
    if orders.plan:
        compact_if_due(warehouse, orders.plan.history)


ASSETS = [raw_order_files, normalized_orders, deduped_orders, fact_orders_draft, fact_orders]
