"""What a reviewer should know about how a batch meets the orders that are already published."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.pipeline import frames
from orders_platform.pipeline.batch import SAMPLE, Batch
from orders_platform.pipeline.plan import Plan
from orders_platform.rules.dedupe import repeated_ids


def published_findings(
    warehouse: Warehouse, batch: Batch, plan: Plan
) -> Iterator[tuple[str, str, tuple[int, list[str]]]]:
    """Each check's name, what its orders have in common, and their count and sample."""
    collisions = None
    if plan.judged and plan.effect.replaced:
        collisions = plan.judged.where((F.col("effect") == "replaced") & F.col("looks_like_another_order"))
    findings = {
        "newer_version_rejected": (
            "order(s) keep an older version: the newer was rejected",
            _outdated(warehouse, batch, plan),
        ),
        "ids_not_shared": (
            "correction(s) change both customer and time; if senders share ids, set id_prefix",
            collisions,
        ),
        "redrops_complete": (
            "published order(s) are gone from their file; `orders retract` removes them",
            _omitted(warehouse, batch, plan),
        ),
        "destination_unique": ("order(s) are in the destination more than once already", _duplicates(warehouse, plan)),
    }
    for name, (fault, orders) in findings.items():
        yield name, fault, (0, []) if orders is None else frames.sample_of(orders, SAMPLE)


def _rejects(warehouse: Warehouse, batch: Batch) -> DataFrame:
    rejected = frames.records(warehouse, batch).where(F.col("reason").isNotNull() & F.col("order_id").isNotNull())
    return frames.with_lineage(rejected, warehouse, batch)


def _outdated(warehouse: Warehouse, batch: Batch, plan: Plan) -> DataFrame | None:
    if not batch.records.quarantined:
        return None
    place = F.concat(plan.rank, F.lpad(F.coalesce("ingestion_record_number", F.lit(0)).cast("string"), 12, "0"))
    rejects = _rejects(warehouse, batch).groupBy("order_id").agg(F.max(place).alias("_rejected"))
    versions = plan.draft.unionByName(warehouse.read(warehouse.tables.fact)) if plan.has_published else plan.draft
    versions = versions.join(F.broadcast(_rejects(warehouse, batch).select("order_id")), "order_id", "left_semi")
    met = rejects.join(versions, "order_id", "inner").groupBy("order_id", "_rejected").agg(F.max(place).alias("_valid"))
    return met.where(F.col("_rejected") > F.col("_valid"))


def _omitted(warehouse: Warehouse, batch: Batch, plan: Plan) -> DataFrame | None:
    paths = [file.earlier_path for file in batch.files if file.earlier_path and file.outcome == "read"]
    if not paths or not plan.has_published:
        return None
    earlier = warehouse.frame(pa.table({"ingestion_file_path": paths}))
    table = warehouse.tables.current if warehouse.describe(warehouse.tables.current) else warehouse.tables.fact
    published = warehouse.read(table).join(earlier, "ingestion_file_path", "left_semi").select("order_id")
    return published.join(frames.records(warehouse, batch).select("order_id"), "order_id", "left_anti")


def _duplicates(warehouse: Warehouse, plan: Plan) -> DataFrame | None:
    """The whole destination until the first promotion into it; from then on, the batch's orders."""
    if not plan.has_published or plan.effect.mode == "append":
        return None
    if not plan.history.at("promoted"):
        return repeated_ids(warehouse.read(warehouse.tables.fact).where(F.col("order_id").isNotNull()))
    return repeated_ids(plan.published) if plan.published else None
