"""Keeps an order under the id that it got before its feed's `id_prefix` changed, until its files are read again."""

from collections.abc import Callable

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.batch import Batch
from orders_platform.model.versions import MARKS
from orders_platform.pipeline.file_facts import is_read_again
from orders_platform.pipeline.versions import Versions
from orders_platform.rules.dedupe import of_orders
from orders_platform.rules.ranking import in_force


def ids_under_earlier_prefixes(
    warehouse: Warehouse, history: History, batch: Batch, records: DataFrame, respell: Callable[[DataFrame], DataFrame]
) -> DataFrame | None:
    """`order_id` and `_stored_id`, where the same feed sent the order in bytes that are not read again.

    Earlier uploads at a path do not count if the file there is read again and has the order, as those move with it.
    `respell` gives ids the spelling that they are stored in.
    """
    settings, promoted = warehouse.settings, history.at("promoted")
    if not settings.feeds or not promoted:
        return None
    feed_of = {n: settings.feed_index(file.found.relative_path) for n, file in enumerate(batch.files)}
    columns = ["job_run_id", "file_path", "relative_path", "content_hash", "id_prefix"]
    where = {"job_name": settings.job_name, "outcome": ["read", "accepted"]}
    ledger = warehouse.fetch(warehouse.tables.files, columns, where)
    if not any(feed.id_prefix for feed in settings.feeds) and not any(ledger["id_prefix"].unique().to_pylist()):
        return None
    readings = [
        row | {"_feed": settings.feed_index(row["relative_path"])}
        for row in ledger.to_pylist()
        if row["job_run_id"] in promoted
    ]
    prefixes = {(row["_feed"], row["id_prefix"] or "") for row in readings}
    again = {n: file for n, file in enumerate(batch.files) if is_read_again(file)}
    changes = [
        {
            "file_id": file_id,
            "_feed": feed,
            "_then": then,
            "_now": settings.all_feeds[feed].id_prefix,
            "_read_again_at": again[file_id].found.relative_path if file_id in again else "",
        }
        for file_id, own_feed in feed_of.items()
        for feed, then in prefixes
        if feed == own_feed and then != settings.all_feeds[feed].id_prefix
    ]
    read_again = {(file.found.relative_path, file.content_hash) for file in again.values()}
    staying = [row for row in readings if (row["relative_path"], row["content_hash"]) not in read_again]
    if not changes or not staying:
        return None

    old_id = F.concat("_then", F.substr("order_id", F.length("_now") + 1))
    pairs = F.broadcast(warehouse.frame(pa.Table.from_pylist(changes))).join(records, "file_id", "inner")
    pairs = pairs.where(F.startswith("order_id", "_now"))  # an accepted record may have its old id already
    pairs = pairs.select("_feed", "_read_again_at", F.col("order_id").alias("_new_id"), old_id.alias("order_id"))
    pairs = warehouse.store.save_scratch(batch.job_run_id, "old_ids", respell(pairs).distinct())
    stored = in_force(Versions(warehouse, history, lambda rows: of_orders(rows, pairs)).of_batches(promoted))
    files = warehouse.frame(pa.Table.from_pylist(staying).select(["job_run_id", "file_path", "relative_path", "_feed"]))
    stored = stored.where(~F.col("_kind").isin(*MARKS)).select(
        "order_id", "job_run_id", F.col("ingestion_file_path").alias("file_path")
    )
    moving = pairs.select("order_id", F.col("_read_again_at").alias("relative_path"))
    stored = stored.join(files, ["job_run_id", "file_path"], "inner").join(moving, moving.columns, "left_anti")
    kept = pairs.join(stored, ["_feed", "order_id"], "left_semi")
    kept = kept.groupBy("_new_id").agg(F.min("order_id").alias("_stored_id")).withColumnRenamed("_new_id", "order_id")
    kept = warehouse.store.save_scratch(batch.job_run_id, "kept_ids", kept)
    return None if kept.isEmpty() else kept
