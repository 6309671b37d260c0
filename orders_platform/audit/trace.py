"""One order's story: every version that was read, and why the published one won."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from msgspec import Struct
from pyspark.sql import functions as F

from orders_platform.audit.record_outcomes import RecordOutcomes
from orders_platform.errors import NotFound
from orders_platform.lakehouse.typed_ids import as_stored
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.batch import BATCH_ID
from orders_platform.rules.ranking import best_versions

WHY = {
    "retracted": "deleted by its sender, or taken out with `orders retract`; only a later file brings it back",
    "merged": "an update, a part or a deletion, which was applied to the order",
    "unpromoted": "its batch has not been promoted",
    "reverted": "its batch was reverted",
}


class Version(Struct):
    outcome: str
    why: str
    file: str | None
    file_time: datetime | None  # by which it ranks
    record_number: int | None
    job_run_id: str | None
    trigger_source: str | None
    order_date: date | None
    status: str | None
    currency: str | None
    total_amount: Decimal | None
    net_amount: Decimal | None


class Trace(Struct):
    order_id: str
    published: dict[str, Any] | None  # the destination's row
    why: str
    versions: list[Version]  # best-ranked first
    truncated: bool


def trace(warehouse: Warehouse, order_id: str, limit: int = 50) -> Trace:
    (order_id,) = as_stored(warehouse, [order_id])
    outcomes = RecordOutcomes(warehouse, narrow=lambda rows: rows.where(F.col("order_id") == order_id))
    theirs = outcomes.other_jobs_rows().distinct().withColumn("_outcome", F.lit("superseded"))
    every = outcomes.records().unionByName(theirs, allowMissingColumns=True)
    rows = every.orderBy(F.desc("_rank")).limit(limit + 1).toArrow().to_pylist()
    standing = best_versions(outcomes.versions.ranked(outcomes.versions.read(warehouse.current_table())))
    found = standing.select(*warehouse.columns[warehouse.tables.fact]).toArrow().to_pylist()
    published = found[0] if found else None
    if not rows and not published:
        raise NotFound(
            f"No batch has read an order {order_id!r}.",
            "Ids match exactly, with their feed's id_prefix. `orders status` shows pending and refused files.",
        )

    winner = next((row for row in rows if published and _is_stored_as(row, published)), None)
    if winner:
        winner["_outcome"] = "published"
    versions = [_version(outcomes, row, rows) for row in rows[:limit]]
    return Trace(order_id, published, _verdict(rows, winner, published), versions, len(rows) > limit)


def _is_stored_as(row: dict, published: dict) -> bool:
    same_source = all(row[name] == published[name] for name in ("job_run_id", "ingestion_file_path"))
    is_theirs = not re.match(BATCH_ID, row["job_run_id"] or "")
    return row["_outcome"] == "published" or (is_theirs and same_source)


def _version(outcomes: RecordOutcomes, row: dict, rows: list[dict]) -> Version:
    batch = next((event for event in outcomes.history.events if event.job_run_id == row["job_run_id"]), None)
    path = row["ingestion_file_path"]
    why = row["_reason"] or WHY.get(row["_outcome"], "")
    if row["_outcome"] in ("superseded", "stale"):
        better = [other for other in rows[: rows.index(row)] if _can_beat(other, row)]
        better = [other for other in rows if other["_outcome"] == "published" and _is_newer(other, row)] or better
        why = f"another version {_advantage(better[0], row)}" if better else "no longer in the destination"
    if not batch:
        why = "; ".join(filter(None, ["written by another job", why]))
    return Version(
        row["_outcome"], why, path.removeprefix(f"{batch.source}/") if batch else path,
        row["ingestion_file_modified_ts"], row["ingestion_record_number"], row["job_run_id"],
        batch.trigger_source if batch else None,
        row["order_date"], row["status"], row["currency"], row["total_amount"], row["net_amount"],
    )  # fmt: skip


def _can_beat(other: dict, row: dict) -> bool:
    """A valid record beats those of its own batch; those of others only once it has been promoted."""
    if other["job_run_id"] == row["job_run_id"]:
        return other["_outcome"] not in ("rejected", "held")
    return other["_outcome"] in ("published", "merged", "retracted", "stale", "superseded")


def _is_newer(one: dict, other: dict) -> bool:
    """Whether `one` can have won only by its `updated_at`, as it ranks lower."""
    return one["_rank"] < other["_rank"] and None not in (one["updated_at"], other["updated_at"])


def _advantage(better: dict, worse: dict) -> str:
    if _is_newer(better, worse):
        return "has a newer updated_at"
    if better["ingestion_file_modified_ts"] != worse["ingestion_file_modified_ts"]:
        return "is from a newer file"
    if better["ingestion_file_path"] != worse["ingestion_file_path"]:
        return "is from a file of the same time whose path sorts later"
    if better["job_run_id"] != worse["job_run_id"]:
        return "is from a later reading of the same file"
    return "comes later in the same file"


def _verdict(rows: list[dict], winner: dict | None, published: dict | None) -> str:
    if not published:
        if any(row["_outcome"] == "published" for row in rows):
            return "It was promoted, but the destination does not have it: something else has changed the table."
        best = next((row for outcome in WHY for row in rows if row["_outcome"] == outcome), rows[0])
        return f"It is {best['_outcome']}: {best['_reason'] or WHY.get(best['_outcome'], 'see its versions')}."
    if not winner:
        return "The published row is from none of the versions shown."
    place = rows.index(winner)
    beaten = [row for row in rows[place + 1 :] if row["_outcome"] in ("superseded", "stale")]
    why = f"It won because it {_advantage(winner, beaten[0])}." if beaten else "No other valid version was promoted."
    if merged := sum(row["_outcome"] == "merged" for row in rows):
        why = f"It is made of {merged + 1} records."
    if above := [row["_outcome"] for row in rows[:place] if row["_outcome"] != "merged"]:
        newer = sorted(set(above))
        why += f" {len(above)} higher-ranked version(s) do not count: {', '.join(newer)}."
    return why
