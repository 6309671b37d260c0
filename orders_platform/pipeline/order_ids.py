"""Settles the ids of a batch's records where they are not simply those in the files."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.batch import Batch
from orders_platform.model.versions import MARKS, RETRACTION, WITHDRAWAL
from orders_platform.pipeline import batch_rows
from orders_platform.pipeline.earlier_prefixes import ids_under_earlier_prefixes
from orders_platform.pipeline.file_facts import is_read_again
from orders_platform.pipeline.versions import Versions
from orders_platform.rules.dedupe import of_orders, union
from orders_platform.rules.ids import may_be_unclean, with_clean_ids
from orders_platform.rules.ranking import delivery, ranked_path
from orders_platform.rules.reversals import MARK, with_separate_reversals
from orders_platform.settings.folders import work_folder

NONE_FOUND = "ids_are_clean.2"  # a new way of cleaning ids needs a new number, so that they are searched again


def identify(warehouse: Warehouse, history: History, batch: Batch) -> None:
    """Gives records the spelling of their id that is stored already, and separate refunds their own ids."""
    batch.judging.has_new_ids = False
    records = as_read = batch_rows.records(warehouse, batch)
    separate = [n for n, file in enumerate(batch.files) if file.records.read and file.meaning.reversals == "separate"]
    respell = partial(_with_stored_ids, stored=_oddly_spelled(warehouse, batch))
    records = respell(records)
    if separate:
        fill_link = "reverses_order_id" not in warehouse.settings.extra_columns
        records = with_separate_reversals(records, F.col("file_id").isin(separate), fill_link)
        records = respell(records)  # a refund may be stored without its sale
    records = _with_stored_ids(records, ids_under_earlier_prefixes(warehouse, history, batch, records, respell))
    if records is not as_read:
        warehouse.store.save_scratch(batch.job_run_id, "identified", records)
        batch.judging.has_new_ids = True


def _with_stored_ids(records: DataFrame, stored: DataFrame | None) -> DataFrame:
    if not stored:
        return records
    joined = F.broadcast(stored).join(records, "order_id", "right")
    return joined.withColumn("order_id", F.coalesce("_stored_id", "order_id")).select(*records.columns)


def _oddly_spelled(warehouse: Warehouse, batch: Batch) -> DataFrame | None:
    """Stored ids that the reader would clean today, such as `7001.0`, as `_stored_id` beside the clean one.

    The platform writes no more of them, so a warehouse that has none is not searched again.
    """
    none_found = work_folder(warehouse.settings) / NONE_FOUND
    if none_found.exists():
        return None
    ids = _stored_ids(warehouse)
    if ids and not (suspects := ids.where(may_be_unclean(F.col("order_id")))).isEmpty():
        odd = with_clean_ids(suspects).where(F.col("_clean") != F.col("order_id"))
        odd = warehouse.store.save_scratch(batch.job_run_id, "odd_spellings", odd)
        if not odd.isEmpty():
            clean = of_orders(ids, odd.select(F.col("_clean").alias("order_id")))
            spellings = union(odd, clean.withColumn("_clean", F.col("order_id")))
            # Where an id is stored in several spellings, a published one comes first, and then the clean one.
            turn = F.concat("_place", (F.col("_clean") != F.col("order_id")).cast("string"), "order_id")
            pairs = spellings.groupBy("_clean").agg(F.min_by("order_id", turn).alias("_stored_id"))
            pairs = pairs.withColumnRenamed("_clean", "order_id")
            return warehouse.store.save_scratch(batch.job_run_id, "odd_ids", pairs)
    none_found.write_bytes(b"")
    return None


def _stored_ids(warehouse: Warehouse) -> DataFrame | None:
    """The ids that are published, then those that a promotion, a revert or an acceptance could publish, by `_place`."""
    tables = warehouse.tables
    parts = [
        warehouse.read(table).select("order_id", F.lit(str(place)).alias("_place"))
        for place, table in enumerate((warehouse.current_table(), tables.draft, tables.replaced, tables.held))
        if warehouse.describe(table)
    ]
    return union(*parts) if parts else None


def withdrawals(warehouse: Warehouse, history: History, batch: Batch) -> DataFrame | None:
    """Marks that take back what files said under ids which they no longer give, as after a new `id_prefix`.

    An order that was retracted is retracted under its new id too.
    Saves the old ids as the scratch table `renamed`, each with its `_new_id` if a valid record has taken its place.
    """
    batch.judging.renamed = 0
    paths = {file.found.relative_path for file in batch.files if is_read_again(file)}
    if not paths:
        return None
    versions = Versions(warehouse, history)
    readings = warehouse.fetch(
        warehouse.tables.files, ["job_run_id", "relative_path"], {"outcome": ["read", "accepted"]}
    )
    readers = {row["job_run_id"] for row in readings.to_pylist() if row["relative_path"] in paths}
    every = union(versions.of_batches(readers & history.at("promoted")), versions.retractions())
    stored = every.where(~F.col("_kind").isin(*MARKS))
    files = versions.ranked(batch_rows.file_table(warehouse, batch, is_read_again), file_id="integer")
    files = files.select("file_id", delivery().alias("_delivery"), ranked_path().alias("_path"))

    before = F.broadcast(files).join(stored, F.col("_delivery") == delivery(), "inner")
    before = before.select(
        "file_id", "_path", "_delivery", "order_id", F.col("ingestion_record_number").alias("record_number")
    )
    lost = before.join(batch_rows.records(warehouse, batch), ["file_id", "order_id"], "left_anti")
    now = batch_rows.valid_records(warehouse, batch).select(
        "file_id", "record_number", F.col("order_id").alias("_new_id")
    )
    moves = lost.join(now, ["file_id", "record_number"], "left").groupBy("_path", "_delivery", "order_id")
    renamed = warehouse.store.save_scratch(batch.job_run_id, "renamed", moves.agg(F.max("_new_id").alias("_new_id")))
    batch.judging.renamed = renamed.count()
    if not batch.judging.renamed:
        return None

    # Earlier uploads at that path go too, unless only a refund has moved: they may hold its sale.
    is_its_version = (F.col("_path") == ranked_path()) & (
        (F.col("_delivery") == delivery()) | ~F.col("_new_id").contains(MARK)
    )
    moved = renamed.where(F.col("_new_id").isNotNull())
    old = moved.join(stored, "order_id", "inner").where(is_its_version).withColumn("_kind", F.lit(WITHDRAWAL))
    retracted = moved.join(every.where(F.col("_kind") == RETRACTION), "order_id", "inner")
    retracted = retracted.where((F.col("_path") == ranked_path()) & ~F.col("_new_id").contains(MARK))
    # As a literal, because Sail fails on this union if it has to work out whether `_kind` can be null.
    retracted = retracted.withColumns({"order_id": F.col("_new_id"), "_kind": F.lit(RETRACTION)})
    columns = ["order_id", "ingestion_file_path", "ingestion_file_modified_ts", "_kind"]
    marks = union(old.select(*columns), retracted.select(*columns)).distinct()
    return warehouse.store.save_scratch(batch.job_run_id, "marks", versions.ranked(batch_rows.stamped(marks, batch)))
