"""Takes published orders back: a whole promotion, or orders by name. The draft stays whole."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial

import msgspec
import pyarrow as pa
from pyspark.sql import functions as F

from orders_platform.errors import Blocked, NotFound
from orders_platform.lakehouse.ledger import Event, History, event_details, new_action, record_event
from orders_platform.lakehouse.parity import require_readable
from orders_platform.lakehouse.stored_columns import stored_otherwise
from orders_platform.lakehouse.typed_ids import as_stored
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.pipeline.batch_checkpoints import load_batch, mint
from orders_platform.pipeline.closed_months import adjustments, closed_months, refuse_adjustments
from orders_platform.pipeline.plan import corrections_mode
from orders_platform.pipeline.restoring import Repair, apply_repair, effect_of, plan_repair
from orders_platform.pipeline.shares import shares_of_orders
from orders_platform.pipeline.versions import Retracted, Retraction, Versions
from orders_platform.rules.dedupe import of_orders, union, without_orders
from orders_platform.rules.ranking import best_versions


class TakenBack(msgspec.Struct):
    job_run_id: str
    restored: int = 0  # orders that return to another version
    removed: int = 0
    files: int = 0  # that become pending
    net_change: dict[str, Decimal] = {}
    was_done_before: bool = False


def revert(warehouse: Warehouse, batch_id: str, dry_run: bool) -> TakenBack:
    batch = load_batch(warehouse, batch_id)
    batch_id = batch.job_run_id
    last = History(warehouse).latest.get(batch_id)
    if last and last.event == "reverted":
        return TakenBack(batch_id, was_done_before=True)
    if not last or last.event != "promoted":
        raise Blocked(f"Batch {batch_id} has not been promoted.", "A draft needs no revert: leave it unpromoted.")
    _require_removable(warehouse)
    repair = _reversal(warehouse, batch_id)
    _require_months_open(warehouse, repair, f"Reverting batch {batch_id}")
    result = _effect(warehouse, batch_id, repair)
    result.files = batch.file_counts["read"] + batch.file_counts["refused"]
    if not dry_run:
        record_event(warehouse, last, "reverting", result, "USER")
        _apply(warehouse, repair)
        record_event(warehouse, last, "reverted", result, "USER")
    return result


def retract(warehouse: Warehouse, order_ids: Sequence[str], dry_run: bool) -> TakenBack:
    _require_removable(warehouse)
    history, order_ids = History(warehouse), as_stored(warehouse, order_ids)
    action_id, start = mint(warehouse, history)
    repair = _rows_of(warehouse, order_ids)
    versions = Versions(warehouse, history, lambda rows: of_orders(rows, repair.leaving))
    best = best_versions(union(versions.ranked(repair.leaving), versions.promoted())).select(
        *Retracted.__struct_fields__
    )
    retraction = Retraction([Retracted(**row) for row in best.toArrow().to_pylist()])
    if missing := sorted(set(order_ids) - {order.order_id for order in retraction.orders}):
        raise NotFound(
            f"{warehouse.tables.fact} has no order {', '.join(map(repr, missing[:10]))}.", "Nothing was removed."
        )
    _require_months_open(warehouse, repair, "Retracting")
    result = _effect(warehouse, action_id, repair)
    if not dry_run:
        action = new_action(warehouse, action_id, start, "retracting")
        record_event(warehouse, action, "retracting", retraction, "USER")
        finish(warehouse, action)
    return result


def finish(warehouse: Warehouse, intent: Event) -> None:
    """Carries out a recorded revert or retraction, however much of it was done before."""
    details = event_details(warehouse, {"job_run_id": intent.job_run_id, "event": intent.event})[-1].encode()
    if intent.event == "reverting":
        _apply(warehouse, _reversal(warehouse, intent.job_run_id))
        record_event(warehouse, intent, "reverted", msgspec.Raw(details), intent.trigger_source)
    else:
        orders = msgspec.json.decode(details, type=Retraction).orders
        _apply(warehouse, _rows_of(warehouse, [order.order_id for order in orders]))
        record_event(warehouse, intent, "retracted", msgspec.Raw(details), intent.trigger_source)


def _require_removable(warehouse: Warehouse) -> None:
    if corrections_mode(warehouse) == "append":
        raise Blocked(
            f"{warehouse.tables.fact} is append-only, so no row can be taken back.",
            "Drop a corrected file, or mend the settings and use `orders run --reprocess`.",
        )
    if not (fact := warehouse.describe(warehouse.tables.fact)):
        raise NotFound("Nothing has been published yet.")
    require_readable(warehouse, stored_otherwise(warehouse))
    if fact.unwritable:
        raise Blocked(
            f"{fact.name} uses {fact.unwritable[0]}, which this engine cannot write.", 'Set engine = "spark".'
        )


def _require_months_open(warehouse: Warehouse, repair: Repair, action: str) -> None:
    closed = closed_months(warehouse, History(warehouse))
    refuse_adjustments(adjustments(warehouse, closed, repair.leaving, repair.returning), action)


def _rows_of(warehouse: Warehouse, order_ids: Sequence[str]) -> Repair:
    ids = warehouse.frame(pa.table({"order_id": list(order_ids)}))
    leaving = of_orders(warehouse.store.read(warehouse.tables.fact), ids)
    return Repair(leaving, leaving.limit(0))


def _reversal(warehouse: Warehouse, batch_id: str) -> Repair:
    """The rows that the batch has had a part in, and what the other promoted versions make of those orders."""
    tables, history = warehouse.tables, History(warehouse)
    others, is_its = Versions(warehouse, history, left_out=batch_id), F.col("job_run_id") == batch_id
    its_rows = warehouse.store.read(tables.fact).where(is_its)
    ids = its_rows.select("order_id")
    # Updates, parts and `updated_at` let a record count for a row that another batch wrote.
    if warehouse.describe(tables.as_sent) or load_batch(warehouse, batch_id).judging.needs_history:
        ids = union(ids, Versions(warehouse, history).of_batches([batch_id]).select("order_id"))
    ids = warehouse.store.save_scratch(batch_id, "reverted", ids)

    # An order that no other batch or job has simply leaves, and most are such.
    elsewhere = of_orders(union(others.promoted(), others.of_other_jobs(tables.fact)).select("order_id"), ids)
    shared = warehouse.store.save_scratch(batch_id, "shared", elsewhere)
    repairs = []
    for part, share in enumerate(shares_of_orders(warehouse, shared.count())):
        versions = others.narrowed(partial(of_orders, order_ids=share(shared)))
        repairs.append(plan_repair(versions, batch_id, tables.fact, must_leave=is_its, part=part))
    leaving = union(without_orders(its_rows, shared), *(repair.leaving for repair in repairs))
    return Repair(leaving, union(*(repair.returning for repair in repairs)))


def _apply(warehouse: Warehouse, repair: Repair) -> None:
    # The destination goes last: once it has changed, it no longer tells which rows were to leave.
    for table in (warehouse.tables.current, warehouse.tables.fact):
        if warehouse.describe(table):
            apply_repair(warehouse, table, repair)


def _effect(warehouse: Warehouse, action_id: str, repair: Repair) -> TakenBack:
    effect = effect_of(warehouse, repair)
    return TakenBack(action_id, restored=effect.returning, removed=effect.removed, net_change=effect.net_change)
