"""Picks a run's files, and finds out whether an earlier run has done its work."""

from dataclasses import replace

import dagster as dg

from orders_platform.defs.automation import skip_gate
from orders_platform.defs.automation.trigger_source import PICKED_TAG, TaskTriggerSource
from orders_platform.defs.orders_run import OrdersRun
from orders_platform.errors import NotFound
from orders_platform.lakehouse.stored_columns import stored_otherwise
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.batch import SAMPLE, Batch
from orders_platform.pipeline.pick import pick


def pick_files(orders: OrdersRun) -> Batch:
    warehouse, selection = orders.warehouse, orders.config.selection()
    # A file that a sensor saw may have gone since, and that is nobody's mistake.
    if selection.paths and "dagster/sensor_name" not in orders.run.tags:
        listed = {file.relative_path for file in warehouse.list_source().files}
        if missing := sorted(set(selection.paths) - listed):
            raise NotFound(
                f"{warehouse.settings.source} has no order file {', '.join(map(repr, missing[:SAMPLE]))}.",
                "`files` takes paths below the source, as `orders files` lists them. Nothing was read.",
            )
    promote = not orders.config.DRAFT_ONLY_MODE
    selection = replace(selection, leave_alone=skip_gate.reasons_for_run(orders.trigger_source, selection, promote))
    batch = pick(warehouse, selection, orders.trigger_source.value, orders.run.run_id)
    if batch.files:
        _require_readable_tables(warehouse)
    if "dagster/schedule_name" in orders.run.tags:
        orders.tag({PICKED_TAG: str(len(batch.files))})
    orders.work = skip_gate.Work.of(warehouse.settings, selection, promote, batch)
    return batch


def _require_readable_tables(warehouse: Warehouse) -> None:
    """Deduplication reads the tables before the check `schema_parity` looks at them."""
    if columns := stored_otherwise(warehouse):
        from orders_platform.lakehouse.parity import require_readable

        require_readable(warehouse, columns)


def covering_run(orders: OrdersRun) -> str | None:
    """The earlier run that makes this one needless. A person's run is never skipped."""
    if orders.trigger_source == TaskTriggerSource.USER or not orders.work:
        return None
    last = skip_gate.last_run(orders.warehouse.settings)
    if not last or not last.covers(orders.work):
        return None
    run = orders.instance.get_run_by_id(last.run_id)  # its last check ran after it wrote the record
    return None if run and run.status == dg.DagsterRunStatus.FAILURE else last.run_id
