"""Drafts held records as corrections, because a person says that they are."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from orders_platform.errors import Blocked
from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.parity import require_readable
from orders_platform.lakehouse.stored_columns import stored_otherwise
from orders_platform.lakehouse.typed_ids import as_stored
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.batch import Batch
from orders_platform.model.fields import LINEAGE
from orders_platform.model.files import BatchFile, Found, Records
from orders_platform.model.versions import FORCED, PART, UPDATE, WHOLE
from orders_platform.pipeline.batch_checkpoints import mint, save_batch
from orders_platform.pipeline.decisions import record_decisions
from orders_platform.pipeline.open_rejects import chosen, open_rejects
from orders_platform.pipeline.quarantine_rows import is_held
from orders_platform.pipeline.versions import Versions
from orders_platform.rules import fingerprints
from orders_platform.rules.dedupe import of_orders, union, without_orders
from orders_platform.rules.ranking import best_versions, delivery

FILE_COUNTS = ("picked", "unread", "read", "unchanged", "refused", "deferred", "all_rejected")


def accepted_batch(warehouse: Warehouse, order_ids: Sequence[str], file: str | None) -> Batch:
    """A `normalized` batch of the chosen held records, under today's feeds. It needs none of their files."""
    settings, history = warehouse.settings, History(warehouse)
    require_readable(warehouse, stored_otherwise(warehouse))
    versions, order_ids = Versions(warehouse, history), as_stored(warehouse, order_ids)
    rejects = chosen(open_rejects(warehouse, history, repeats=True).where(is_held()), order_ids, file, "held record")
    batch_id, start = mint(warehouse, history)
    batch = Batch(batch_id, settings.job_name, start, settings.source, "USER", is_accepted=True)
    batch.file_counts = dict.fromkeys(FILE_COUNTS, 0)

    places = rejects.select(
        "job_run_id",
        F.col("file_path").alias("ingestion_file_path"),
        F.col("record_number").alias("ingestion_record_number"),
        F.col("relative_path").alias("_path"),
        F.col("content_hash").alias("_content_hash"),
    )
    held = versions.ranked(warehouse.read(warehouse.tables.held), reject_codes="string").join(
        places, places.columns[:3], "inner"
    )
    # Equal records of overlapping exports are one, but those of one file may be two refunds.
    last_sent = F.max(delivery()).over(Window.partitionBy(fingerprints.of_valid_record()))
    held = held.withColumns({"_delivery": delivery(), "_is_last": delivery() == last_sent}).where(F.col("_is_last"))
    held = warehouse.store.save_scratch(batch_id, "accepted", held)

    _require_updated_orders(warehouse, held)
    file_ids = _add_files(versions, batch, held)
    is_as_read = F.startswith("order_id", "_prefix_then")
    new_id = F.concat("_prefix_now", F.substr("order_id", F.length("_prefix_then") + 1))
    winners = versions.standing(held.select(*versions.columns, "_rank")).select("_rank", F.lit(True).alias("_wins"))
    records = held.join(warehouse.frame(file_ids), ["_delivery", "job_run_id"], "inner").join(winners, "_rank", "left")
    records = records.withColumns({
        "order_id": F.when(is_as_read, new_id).otherwise(F.col("order_id")),
        "record_number": F.col("ingestion_record_number"),
        "_kind": _kind_today(),
        "_summed_lines": F.lit(False),
        **dict.fromkeys(("reason", "reject_codes", "raw_record"), F.lit(None).cast("string")),
    })  # fmt: skip
    warehouse.store.save_scratch(batch_id, "normalized", records.drop(*LINEAGE, "_rank"))

    # The order's present values are dismissed, or the next overlapping export would be held against the accepted ones.
    replaced = versions.ranked(of_orders(warehouse.read(warehouse.current_table()), held))
    record_decisions(warehouse, batch_id, union(_decisions(held, "accepted"), _decisions(replaced, "dismissed")))
    batch.stage = "normalized"
    save_batch(warehouse, batch)
    return batch


def _require_updated_orders(warehouse: Warehouse, held: DataFrame) -> None:
    """An update that has no order to change would be closed without any effect."""
    early, published = held.where(F.col("reject_codes") == "unknown_order"), warehouse.read(warehouse.current_table())
    known = union(
        of_orders(published, early).select("order_id"), held.where(F.col("_kind") != UPDATE).select("order_id")
    )
    if missing := without_orders(early.select("order_id"), known).limit(1).collect():
        raise Blocked(
            f"Order {missing[0][0]!r} has not been published, so its update cannot be applied yet.", "Nothing changed."
        )


def _add_files(versions: Versions, batch: Batch, held: DataFrame) -> pa.Table:
    """Gives the batch a file for each delivery, ranked so that it wins. Returns their `file_id`s and feeds."""
    stored = union(
        versions.promoted(),
        versions.of_batches(versions.history.at("drafted")),
        versions.of_other_jobs(versions.tables.fact),
    )
    best = best_versions(of_orders(stored, held))
    best = best.select(
        "order_id", delivery().alias("_best"), F.unix_micros("ingestion_file_modified_ts").alias("_best_time")
    )
    deliveries = (
        held.join(best, "order_id", "left")
        .groupBy("_delivery", "_path", "_content_hash", "feed", "job_run_id")
        .agg(
            F.count("*"),
            F.max(F.unix_micros("ingestion_file_modified_ts")),
            F.max(F.when(F.col("_best") > F.col("_delivery"), F.col("_best_time") + 1)),
        )
    )
    settings, rows, rank_time = versions.warehouse.settings, [], 0
    prefixes = _prefixes_then(versions.warehouse)
    for name, path, content_hash, label, read_by, count, time, needed in deliveries.orderBy("_delivery").collect():
        rank_time = max(time + 1, needed or 0, rank_time + 1)  # after the file itself, which may be read again
        file = BatchFile(Found(path, time, 0, time), rank_time, batch.job_run_id, feed=label or "", outcome="accepted")
        feed = settings.all_feeds[settings.feed_index(path)]
        file.content_hash, file.records, file.meaning = content_hash, Records(read=count), feed.meaning
        rows.append(
            {
                "_delivery": name,
                "job_run_id": read_by,
                "file_id": len(batch.files),
                "_prefix_then": prefixes[read_by, path],
                "_prefix_now": feed.id_prefix,
                "_is_partial": feed.updates == "partial",
                "_adds": feed.split_orders == "add",
            }
        )
        batch.files.append(file)
        batch.records.read += count
    files = pa.Table.from_pylist(rows)
    return files.set_column(2, "file_id", files["file_id"].cast(pa.int32()))


def _prefixes_then(warehouse: Warehouse) -> dict[tuple[str, str], str]:
    rows = warehouse.fetch(warehouse.tables.files, ["job_run_id", "relative_path", "id_prefix"], {"outcome": "read"})
    return {(row["job_run_id"], row["relative_path"]): row["id_prefix"] or "" for row in rows.to_pylist()}


def _kind_today() -> Column:
    """What a record is by its feed's settings now. Of an order's whole records, the newest replaces it in any case."""
    is_whole = F.col("_kind") == WHOLE
    return (
        F.when(is_whole & F.col("_adds") & (F.col("reject_codes") == "held_split_order"), PART)
        .when(is_whole & F.col("_is_partial"), UPDATE)
        .when(is_whole & F.col("_wins"), FORCED)
        .otherwise(F.col("_kind"))
    )


def _decisions(orders: DataFrame, decision: str) -> DataFrame:
    return orders.select(
        F.lit(decision).alias("decision"), fingerprints.of_valid_record().alias("fingerprint"), "order_id",
        F.col("ingestion_file_path").alias("file_path"),
    )  # fmt: skip
