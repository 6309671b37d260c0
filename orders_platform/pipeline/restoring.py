"""Brings the destination back in line with the promoted versions. Revert and rebuild both do that."""

from collections import Counter
from decimal import Decimal
from itertools import starmap
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from orders_platform.lakehouse.fit_columns import as_ours, as_table
from orders_platform.lakehouse.parity import unfilled_columns
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.versions import FORCED, WHOLE
from orders_platform.pipeline.destination import replace_orders
from orders_platform.pipeline.earlier import compared_columns
from orders_platform.pipeline.shares import shares_of_orders
from orders_platform.pipeline.versions import KEY, Narrow, Versions
from orders_platform.rules.dedupe import hashes_of, of_orders, repeated_hashes, union, with_hash_in, without_orders
from orders_platform.rules.merging import is_gone
from orders_platform.rules.ranking import best_versions, by_another_job, with_rank

FILE_COLUMNS = ["ingestion_file_path", "ingestion_file_modified_ts"]


class Repair(NamedTuple):
    leaving: DataFrame  # rows of the table, in its own columns
    returning: DataFrame  # in those of them that the platform fills


class RepairEffect(NamedTuple):
    leaving: int
    returning: int
    added: int  # returning orders that have no row
    removed: int  # orders that leave for good
    net_change: dict[str, Decimal]


def plan_repair(
    versions: Versions,
    scratch_id: str,
    table: str,
    must_leave: Column | None = None,
    by_file: bool = False,
    is_append_only: bool = False,
    part: int = 0,
) -> Repair:
    """The rows to exchange, so that the table has the orders that these versions make. Other jobs' rows stay.

    With `by_file`, a row also differs if it has the right values from another file, since it would rank wrongly.
    In an append-only table, only each order's best row counts, and an order that was sent again unchanged has no row.
    Repairs with different `part` numbers can be used together.
    """
    warehouse = versions.warehouse
    compared = compared_columns(warehouse) + (FILE_COLUMNS if by_file and not is_append_only else [])

    def save(name: str, rows: DataFrame) -> DataFrame:
        return warehouse.store.save_scratch(scratch_id, f"{name}_{part}", rows)

    every = union(versions.promoted(), versions.of_other_jobs(table))
    special = hashes_of(every.where(~F.col("_kind").isin(WHOLE, FORCED)))
    hashes = save("repeated", union(repeated_hashes(every), special))
    contested = versions.narrowed(lambda rows: with_hash_in(rows, hashes))
    rivals = save("rivals", union(contested.promoted(), contested.of_other_jobs(table)))
    standing = save("standing", versions.standing(rivals).where(~is_gone()))
    expected = union(without_orders(every, rivals), standing)

    stored = warehouse.store.read(table) if warehouse.describe(table) else expected.limit(0)
    found = versions.read(table).where(F.col("order_id").isNotNull()) if warehouse.describe(table) else stored
    if is_append_only:
        stored, found = (best_versions(with_rank(rows, versions.sources)) for rows in (versions.narrow(stored), found))
    sides = _sides(expected, found, compared, must_leave)
    stays_theirs = (F.count(F.when(~by_another_job(), 1)) == 0) & (F.min("_side") == -1)
    ids = save(
        "differing",
        sides.groupBy("order_id").agg((_differs() & ~stays_theirs).alias("_differs")).where(F.col("_differs")),
    )

    returning = save("returning", _as_stored(versions, of_orders(expected, ids)))
    return Repair(save("leaving", of_orders(versions.narrow(stored), returning if is_append_only else ids)), returning)


def doubtful_orders(versions: Versions, scratch_id: str, table: str, must_leave: Column | None, rows: int) -> DataFrame:
    """The `_hash` of each order but those that have one version, and just that in the table, which has `rows` rows.

    It reads the tables once. Only these orders need `plan_repair`, which reads them again for each share.
    """
    warehouse = versions.warehouse
    every = union(versions.promoted(), versions.of_other_jobs(table))
    is_odd = ~F.col("_kind").isin(WHOLE, FORCED)
    found = versions.read(table).where(F.col("order_id").isNotNull())
    sides = _sides(every, found, compared_columns(warehouse) + FILE_COLUMNS, must_leave, is_odd)
    sides = sides.select(F.xxhash64("order_id").alias("order_id"), "_values", "_side")
    sides = warehouse.store.save_scratch(scratch_id, "sides", sides)

    def doubtful(part: int, share: Narrow) -> DataFrame:
        orders = share(sides).groupBy(F.col("order_id").alias("_hash")).agg(_differs().alias("_differs"))
        return warehouse.store.save_scratch(scratch_id, f"doubtful_{part}", orders.where("_differs").select("_hash"))

    return union(*starmap(doubtful, enumerate(shares_of_orders(warehouse, rows))))


def _sides(
    expected: DataFrame, found: DataFrame, compared: list[str], must_leave: Column | None, is_odd: Column | None = None
) -> DataFrame:
    """The rows of both, each with its `_side` and a hash of its `_values`, which is null if it can equal no other."""

    def side(rows: DataFrame, sign: int, equals_none: Column | None) -> DataFrame:
        # The hash skips a null, which would make (1, null) equal to (null, 1).
        values = F.xxhash64(*compared, *(F.col(name).isNull() for name in compared))
        values = values if equals_none is None else F.when(~F.coalesce(equals_none, F.lit(False)), values)
        return rows.select("order_id", "job_run_id", values.alias("_values"), F.lit(sign).alias("_side"))

    return union(side(expected, 1, is_odd), side(found, -1, must_leave))


def _differs() -> Column:
    """Whether an order's rows in `_sides` are anything but an equal one on each side."""
    is_pair = (F.count("*") == 2) & (F.sum("_side") == 0) & (F.count("_values") == 2)
    return ~is_pair | (F.min("_values") != F.max("_values"))


def apply_repair(warehouse: Warehouse, table: str, repair: Repair, is_append_only: bool = False) -> None:
    if is_append_only or repair.leaving.isEmpty():
        if not repair.returning.isEmpty():
            warehouse.store.append(table, as_table(repair.returning, warehouse.ensure(table)))
        return
    ids = union(repair.leaving.select("order_id"), repair.returning.select("order_id"))
    replace_orders(warehouse, warehouse.ensure(table), ids, repair.returning, repair.leaving)


def effect_of(warehouse: Warehouse, repair: Repair) -> RepairEffect:
    net: Counter[str] = Counter()
    counts = {-1: 0, 1: 0}
    for sign, rows in ((-1, repair.leaving), (1, repair.returning)):
        totals = as_ours(rows, warehouse.columns[warehouse.tables.fact]).groupBy("currency")
        for currency, count, amount in totals.agg(F.count("*"), F.sum("net_amount")).collect():
            counts[sign] += count
            net[currency or ""] += sign * (amount or 0)
    removed = hashes_of(without_orders(repair.leaving.select("order_id"), repair.returning)).distinct().count()
    added = without_orders(repair.returning.select("order_id"), repair.leaving).count()
    change = {currency: Decimal(amount) for currency, amount in sorted(net.items()) if amount}
    return RepairEffect(counts[-1], counts[1], added, removed, change)


def _as_stored(versions: Versions, orders: DataFrame) -> DataFrame:
    """Another job's row comes back as it was kept: its columns may hold more digits than ours."""
    warehouse, tables = versions.warehouse, versions.tables
    fact, unfilled = warehouse.describe(tables.fact), unfilled_columns(warehouse)
    names = [
        name for name in warehouse.columns[tables.fact] if name not in unfilled and (not fact or name in fact.columns)
    ]
    if not fact or not warehouse.describe(tables.replaced):
        return orders.select(*names)
    kept = with_rank(warehouse.store.read(tables.replaced), versions.sources).join(
        orders.select(*KEY), KEY, "left_semi"
    )
    parts = (orders.where(~by_another_job()), kept.dropDuplicates(["order_id"]))
    return union(*(as_table(rows, fact).select(*names) for rows in parts))
