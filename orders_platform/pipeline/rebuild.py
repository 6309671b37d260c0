"""Restores the destination from the draft and the ledger. It reads no source file."""

import logging
from collections import Counter
from decimal import Decimal

import msgspec
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from orders_platform.errors import Blocked, NotFound
from orders_platform.lakehouse.erasures import require_erasures_finished, stored_rows
from orders_platform.lakehouse.fit_columns import as_table
from orders_platform.lakehouse.ledger import Event, History, event_details, new_action, record_event
from orders_platform.lakehouse.parity import schema_faults, text_faults
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.batch import Batch
from orders_platform.pipeline.batch_checkpoints import mint
from orders_platform.pipeline.plan import corrections_mode
from orders_platform.pipeline.restoring import Repair, apply_repair, doubtful_orders, effect_of, plan_repair
from orders_platform.pipeline.shares import shares_of_orders
from orders_platform.pipeline.table_check import TableCheck
from orders_platform.pipeline.versions import KEY, Narrow, Versions
from orders_platform.pipeline.writer import checked_turn, settle
from orders_platform.rules.dedupe import with_hash_in, without_orders
from orders_platform.rules.ranking import best_versions, by_another_job, with_rank
from orders_platform.settings.releases import require_release

WEIGHT = 5 / 3  # of a version in a rebuild, in memory, against an order in a promotion

log = logging.getLogger(__name__)


class Rebuilt(msgspec.Struct):
    faults: list[str]  # what was wrong with the tables
    added: int = 0  # orders that the destination lacked
    corrected: int = 0  # orders that it had in another version
    removed: int = 0
    net_change: dict[str, Decimal] = {}
    accepted: bool = False  # no row was looked at: the tables count as right the way they are


def rebuild(warehouse: Warehouse, dry_run: bool) -> Rebuilt:
    """Takes the writer's turn, and gives the destination the orders that the promoted batches make."""
    require_release(warehouse.settings)
    with checked_turn(warehouse) as check:
        _require_sources(warehouse, check)
        result = Rebuilt(check.findings)
        if dry_run:
            if not check.findings:
                settle(warehouse, check.history)
            _repair(warehouse, check, mint(warehouse, check.history)[0], result, dry_run=True)
            return result
        action = _begin(warehouse, check.history)
        warehouse.ensure(warehouse.tables.fact)
        settle(warehouse, check.history)
        _repair(warehouse, check, action.job_run_id, result, dry_run=False)
        _end(warehouse, check, action, result)
        return result


def accept_tables(warehouse: Warehouse, dry_run: bool) -> Rebuilt:
    """Lets runs go on with the tables as they are, whatever these have lost."""
    with checked_turn(warehouse) as check:
        result = Rebuilt(check.findings, accepted=True)
        if check.findings and not dry_run:
            _end(warehouse, check, _begin(warehouse, check.history), result)
        return result


def _begin(warehouse: Warehouse, history: History) -> Event:
    if interrupted := history.at("rebuilding"):
        return history.latest[max(interrupted)]
    action = new_action(warehouse, *mint(warehouse, history), "rebuilding")
    record_event(warehouse, action, "rebuilding", {}, "USER")
    return action


def _end(warehouse: Warehouse, check: TableCheck, action: Event, result: Rebuilt) -> None:
    check.accept()  # first: until the next event, runs are stopped anyway
    record_event(warehouse, action, "rebuilt", result, "USER")


def _require_sources(warehouse: Warehouse, check: TableCheck) -> None:
    """Stops unless the draft has all that was promoted. Otherwise a rebuild would take good orders out."""
    tables = warehouse.tables
    warehouse.changes.require_finished()
    require_erasures_finished(warehouse, check.history)
    for table in check.lost_sources:
        warehouse.changes.require_not_recycled(table)
        check.require_sound()
    if not check.history.at("promoting", "promoted", "reverting", "reverted"):
        raise NotFound("Nothing has been published yet, so there is nothing to rebuild.")
    faults = schema_faults(warehouse)
    for name in warehouse.settings.extra_columns:
        faults += text_faults(warehouse, tables.draft, name, warehouse.columns[tables.draft][name])
    if faults:
        raise Blocked(f"The tables cannot be rebuilt: {'; '.join(faults)}.", "Nothing was changed.")
    found = {row[0]: row[1] for row in warehouse.read(tables.draft).groupBy("job_run_id").count().collect()}
    promoted = sorted(check.history.at("promoted"))
    for details in event_details(warehouse, {"event": "drafted", "job_run_id": promoted}):
        batch = msgspec.json.decode(details, type=Batch)
        if (rows := found.get(batch.job_run_id, 0)) != batch.records.drafted:
            raise Blocked(
                f"{tables.draft} has {rows:,} row(s) of batch {batch.job_run_id}, "
                f"and the ledger says {batch.records.drafted:,}. Nothing was changed.",
                "Restore the draft from a backup, or go on as things are: `orders rebuild --accept --yes`.",
            )


def _repair(warehouse: Warehouse, check: TableCheck, scratch_id: str, result: Rebuilt, dry_run: bool) -> None:
    tables, history = warehouse.tables, History(warehouse)
    is_append_only = corrections_mode(warehouse) == "append"
    keeps_current = is_append_only or bool(warehouse.describe(tables.current)) or tables.current in check.faults
    must_fill_current = keeps_current and (tables.current in check.faults or not warehouse.describe(tables.current))
    net: Counter[str] = Counter()
    shares = _shares(warehouse, history, scratch_id, is_alone=not keeps_current)
    for number, share in enumerate(shares, 1):
        log.info("Comparing the orders with the draft, part %d of %d", number, len(shares))
        versions = _versions_to_repair(warehouse, history, share, scratch_id, is_append_only)
        repair = _plan(versions, scratch_id, tables.fact, is_append_only)
        effect = effect_of(warehouse, repair)
        result.added += effect.added
        result.corrected += effect.returning - effect.added
        result.removed += effect.removed
        net.update(effect.net_change)  # type: ignore[arg-type]
        if not dry_run:
            apply_repair(warehouse, tables.fact, repair, is_append_only)
            if keeps_current:
                _repair_current(versions, scratch_id, must_fill_current or check.is_rebuilding)
    result.net_change = {currency: Decimal(amount) for currency, amount in sorted(net.items()) if amount}
    warehouse.store.drop_scratch(scratch_id)


def _shares(warehouse: Warehouse, history: History, scratch_id: str, is_alone: bool) -> list[Narrow]:
    """Filters for the orders to compare at a time. `is_alone` says that no table is kept beside the destination."""
    fact, rows = warehouse.tables.fact, _most_rows(warehouse)
    shares = shares_of_orders(warehouse, round(WEIGHT * rows))
    if len(shares) == 1 or not is_alone or (published := warehouse.count(fact, {})) < rows / 2:
        return shares
    doubtful = doubtful_orders(Versions(warehouse, history), scratch_id, fact, _is_undone(history), rows)
    # Each other order has one row on either side.
    rows -= max(0, published - doubtful.count())

    def among_doubtful(share: Narrow) -> Narrow:
        return lambda orders: with_hash_in(share(orders), doubtful)

    return list(map(among_doubtful, shares_of_orders(warehouse, round(WEIGHT * rows))))


def _most_rows(warehouse: Warehouse) -> int:
    """The size of the comparison's larger side: all versions, or the destination."""
    tables = warehouse.tables
    versions = sum(warehouse.count(table, {}) for table in (tables.draft, tables.superseded, tables.as_sent))
    return max(versions, warehouse.count(tables.fact, {}))


def _versions_to_repair(
    warehouse: Warehouse, history: History, share: Narrow, scratch_id: str, is_append_only: bool
) -> Versions:
    """A share's orders, less those with a row in the destination of which the platform has no copy."""
    tables, versions = warehouse.tables, Versions(warehouse, history, share)
    if not warehouse.describe(tables.fact):
        return versions
    ours = warehouse.frame(pa.table({"job_run_id": list(history.latest)}))
    rows = versions.ranked(versions.read(tables.fact))
    found = rows.where(~by_another_job()) if is_append_only else rows  # there, no row is ever taken out
    unknown = found.select(*KEY, "job_run_id").join(F.broadcast(ours), "job_run_id", "left_anti")
    if kept := versions.of_other_jobs(tables.replaced):
        unknown = unknown.join(kept.select(*KEY), KEY, "left_anti")
    unknown = warehouse.store.save_scratch(scratch_id, "not_ours", unknown.select("order_id"))
    if unknown.isEmpty():
        return versions
    return Versions(warehouse, history, lambda rows: without_orders(share(rows), unknown))


def _plan(versions: Versions, scratch_id: str, table: str, is_append_only: bool = False) -> Repair:
    must_leave = None if is_append_only else _is_undone(versions.history)
    return plan_repair(versions, scratch_id, table, must_leave, by_file=True, is_append_only=is_append_only)


def _is_undone(history: History) -> Column | None:
    undone = sorted(history.at("reverted", "abandoned"))
    return F.col("job_run_id").isin(undone) if undone else None


def _repair_current(versions: Versions, scratch_id: str, must_fill: bool) -> None:
    warehouse, tables = versions.warehouse, versions.tables
    current = warehouse.ensure(tables.current, {c.name: c.type for c in warehouse.ensure(tables.fact).columns.values()})
    if must_fill:  # other jobs' rows and columns are only in the destination
        published, present = (versions.narrow(stored_rows(warehouse, name)) for name in (tables.fact, tables.current))
        rows = best_versions(with_rank(without_orders(published, present), versions.sources))
        warehouse.store.append(tables.current, as_table(rows, current))
    apply_repair(warehouse, tables.current, _plan(versions, scratch_id, tables.current))
