"""Step 3: settles which record of each order counts, and which records are held.

Only the records that do not simply go to the draft are stored again, as the scratch tables `held`, `superseded`,
`merged` and `as_sent`.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.batch import Batch, Judging
from orders_platform.model.files import FileNote
from orders_platform.model.versions import DELETION, FORCED, PART, UPDATE, WHOLE
from orders_platform.pipeline import batch_rows, order_ids
from orders_platform.pipeline.as_sent import is_special, save_as_sent
from orders_platform.pipeline.batch_checkpoints import save_batch
from orders_platform.pipeline.closed_months import closed_months
from orders_platform.pipeline.earlier import look_up
from orders_platform.pipeline.file_facts import refiled_copies
from orders_platform.pipeline.holding import find_held
from orders_platform.pipeline.quarantine_rows import is_held
from orders_platform.pipeline.read import preview
from orders_platform.pipeline.redrops import moved_parts
from orders_platform.pipeline.versions import Versions
from orders_platform.rules.dedupe import (
    hashes_of,
    of_orders,
    repeated_hashes,
    union,
    with_hash_in,
    without_keys,
    without_orders,
)
from orders_platform.rules.figures import month
from orders_platform.rules.merging import standing_orders
from orders_platform.rules.ranking import outranked


class Survey(NamedTuple):
    first_id: str | None
    last_id: str | None
    has_special: bool  # records that the draft cannot show as they were sent


def dedupe_batch(warehouse: Warehouse, batch: Batch) -> None:
    if batch.reached("drafting"):
        return
    batch.stage, batch.judging = "normalized", Judging(guarded=warehouse.settings.rules.versions == "guarded")
    save_batch(warehouse, batch)
    history = History(warehouse)
    history.sources.add(batch.source)
    order_ids.identify(warehouse, history, batch)
    survey = _survey(warehouse, batch)
    if survey.first_id and survey.last_id:
        _settle(warehouse, history, batch, survey)
    _count(warehouse, batch)
    if batch.records.drafted < batch.records.read - batch.records.quarantined + batch.judging.held_back:
        batch.preview = preview(batch_rows.deduplicated(warehouse, batch, among_first=1000))
    batch.stage = "deduped"
    save_batch(warehouse, batch)


def _as_versions(warehouse: Warehouse, history: History, batch: Batch, records: DataFrame) -> DataFrame:
    """Valid records of the batch as versions, each with its `_key`. Ranks cost time, so choose the records first."""
    records = batch_rows.with_lineage(records, warehouse, batch)
    records = records.withColumns({"_kind": _kind(batch, records), "_key": batch_rows.record_key()})
    return Versions(warehouse, history).ranked(records, _key="long")


def _kind(batch: Batch, records: DataFrame) -> Column:
    def in_files(**meaning: str) -> Column:
        ((name, value),) = meaning.items()
        return F.col("file_id").isin(
            -1, *(n for n, file in enumerate(batch.files) if getattr(file.meaning, name) == value)
        )

    if "_kind" in records.columns:  # accepted records bring theirs
        return F.col("_kind")
    return (
        F.when(F.col("_deleted") if "_deleted" in records.columns else F.lit(False), DELETION)
        .when(in_files(split_orders="add") & F.col("_summed_lines"), PART)
        .when(in_files(updates="partial"), UPDATE)
        .otherwise(WHOLE if batch.judging.guarded else FORCED)
    )


def _survey(warehouse: Warehouse, batch: Batch) -> Survey:
    """Counts each file's rejects anew, and finds out in the same pass what the batch will need."""
    records = batch_rows.records(warehouse, batch)
    records = records.withColumn("_kind", _kind(batch, records))
    is_valid = F.col("reason").isNull()
    per_file = records.groupBy("file_id").agg(
        F.count("reason").alias("rejected"),
        F.min(F.when(is_valid, F.col("order_id"))).alias("first"),
        F.max(F.when(is_valid, F.col("order_id"))).alias("last"),
        F.count(F.when(is_valid, F.col("updated_at"))).alias("stamped"),
        F.count(F.when(is_valid & F.col("_summed_lines"), 1)).alias("summed"),
        F.count(F.when(is_valid & is_special(warehouse, batch), 1)).alias("special"),
        F.count(F.when(is_valid & F.col("_kind").isin(UPDATE, PART), 1)).alias("pieces"),
    )
    rows = [row for row in per_file.toArrow().to_pylist() if batch.files[row["file_id"]].records.read]
    for row in rows:
        file = batch.files[row["file_id"]]
        file.records.quarantined, file.summed_lines = row["rejected"], row["summed"] > 0
    batch.judging.needs_history = any(row["special"] or (row["stamped"] and batch.judging.guarded) for row in rows)
    batch.judging.has_pieces = any(row["pieces"] for row in rows)
    ids = [row[end] for row in rows for end in ("first", "last") if row[end]]
    return Survey(min(ids, default=None), max(ids, default=None), any(row["special"] for row in rows))


def _settle(warehouse: Warehouse, history: History, batch: Batch, survey: Survey) -> None:
    def save(name: str, rows: DataFrame) -> DataFrame:
        return warehouse.store.save_scratch(batch.job_run_id, name, rows)

    valid, as_versions = batch_rows.valid_records(warehouse, batch), partial(_as_versions, warehouse, history, batch)
    ids, ends = valid.select("order_id"), [survey.first_id, survey.last_id]
    marks = order_ids.withdrawals(warehouse, history, batch)
    if moved := moved_parts(warehouse, history, batch):
        marks = union(marks, moved)
    if marks:
        batch.judging.needs_history = True
        ids, ends = (
            union(ids, marks.select("order_id")),
            [*ends, *marks.agg(F.min("order_id"), F.max("order_id")).collect()[0]],
        )
        marks = marks.withColumn("_key", F.lit(None).cast("long"))
    earlier = look_up(warehouse, history, batch, ids, min(filter(None, ends)), max(filter(None, ends)))

    # Rivals are the records that must be weighed against others of the batch. Most batches have few or none.
    hashes = repeated_hashes(valid)
    if survey.has_special:
        hashes = union(
            hashes, hashes_of(valid.withColumn("_kind", _kind(batch, valid)).where(is_special(warehouse, batch)))
        )
    hashes = save("repeated", union(hashes, marks and hashes_of(marks)))
    rivals = None if hashes.isEmpty() else save("rivals", as_versions(with_hash_in(valid, hashes)))
    known = earlier.versions and earlier.versions.select("order_id")
    if closed := closed_months(warehouse, history):
        known = union(known, valid.where(month().isin(*closed)).select("order_id"))
    if copies := refiled_copies(warehouse, history, batch):
        known = union(known, valid.where(F.col("file_id").isin(copies)).select("order_id"))
    known = known and as_versions(of_orders(valid, known))
    if rivals or known:
        contested = union(rivals, known and (without_orders(known, rivals) if rivals else known), marks)
        if held := find_held(warehouse, history, batch, contested, earlier):
            held = save("held", held)
            batch.judging.held_back = held.count()
            rivals = rivals and rivals.join(held.select("_key"), "_key", "left_anti")
    if not rivals and not marks:
        return

    rivals = rivals or as_versions(valid.limit(0))
    if batch.judging.needs_history:
        winners = standing_orders(rivals, warehouse.settings.rules.money_scale, merge=False)
        if survey.has_special or marks:
            winners = save_as_sent(warehouse, history, batch, rivals, save("winners", winners), marks, earlier)
        save("superseded", without_keys(rivals, winners, ["_key"]))
    else:
        save("superseded", outranked(rivals))
    batch.judging.has_losers = True


def _count(warehouse: Warehouse, batch: Batch) -> None:
    """Sets the counts of each file and of the batch."""

    def per_file(rows: DataFrame | None) -> Counter[int]:
        if not rows:
            return Counter()
        counts = rows.groupBy(F.shiftright("_key", batch_rows.RECORD_BITS)).count().toArrow()
        return Counter(dict(zip(*(column.to_pylist() for column in counts.columns), strict=True)))

    held_back = batch_rows.held(warehouse, batch)
    quarantined, held = per_file(held_back), per_file(held_back and held_back.where(is_held()))
    lost = per_file(batch_rows.superseded(warehouse, batch) if batch.judging.has_losers else None)
    noted = {note.file for note in batch.file_notes}
    for file_id, file in enumerate(batch.files):
        records, path = file.records, file.found.relative_path
        records.quarantined += quarantined[file_id]
        records.held, records.superseded = held[file_id], lost[file_id]
        records.drafted = records.read - records.quarantined - records.superseded
        if quarantined[file_id] and records.quarantined == records.read and path not in noted:
            batch.file_notes.append(
                FileNote(path, "all_rejected", f"all of its {records.read} records were held or rejected")
            )
            batch.file_counts["all_rejected"] += 1
    for name in ("drafted", "superseded", "quarantined", "held"):
        setattr(batch.records, name, sum(getattr(file.records, name) for file in batch.files))
