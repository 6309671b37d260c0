"""The job that the platform replaces: PySpark on the JVM with Delta Lake and native readers.

It finds the new files, types, quarantines, deduplicates, appends to the draft, verifies, promotes and records state.
Leaves out an orchestrator, per-file column matching, content hashes and corrections of published orders.
"""

import os
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F

JOB_NAME = "orders"
MONEY = "decimal(18,2)"
AMOUNTS = ["total_amount", "discount_amount", "tax_amount"]
FIELDS = ["order_id", "customer_id", "order_ts", "status", "currency", *AMOUNTS]
TEXT_SCHEMA = ", ".join(f"{name} string" for name in [*FIELDS, "_corrupt_record"])
ITEMS_SCHEMA = "items array<struct<quantity: decimal(18,4), unit_price: decimal(18,4)>>"
REVERSALS = ["refund", "refunded", "reversal", "reversed", "return", "returned", "chargeback"]


def session() -> SparkSession:
    cores = os.cpu_count() or 1
    settings: dict[str, bool | float | int | str | None] = {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.driver.extraClassPath": f"{sys.prefix}/jars/*",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.sql.session.timeZone": "UTC",
        # The rest is Delta Lake's advice for one machine, and the same idea for file listing and packing.
        "spark.sql.shuffle.partitions": cores,
        "spark.databricks.delta.snapshotPartitions": cores,
        "spark.sql.sources.parallelPartitionDiscovery.threshold": 1_000_000,
        "spark.sql.files.openCostInBytes": 65_536,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def pending_files(spark: SparkSession, source: Path, state: Path) -> DataFrame:
    files = spark.read.load(str(source), "binaryFile", recursiveFileLookup=True, pathGlobFilter="*.{csv,jsonl}")
    files = files.select(F.col("path").alias("file_path"), F.col("modificationTime").alias("file_last_modified"))
    if not state.exists():
        return files
    known = spark.read.load(str(state), "delta").where(F.col("job_name") == JOB_NAME)
    return files.join(known, files.columns, "left_anti")


def read(spark: SparkSession, paths: list[str]) -> DataFrame:
    origin = [
        F.col("_metadata.file_path").alias("ingestion_file_path"),
        F.col("_metadata.file_modification_time").alias("ingestion_file_modified_ts"),
        F.col("_metadata.file_block_start").alias("block"),
        F.monotonically_increasing_id().alias("position"),
    ]
    csv = spark.read.csv([p for p in paths if p.endswith(".csv")], TEXT_SCHEMA, header=True)
    jsonl = spark.read.json([p for p in paths if p.endswith(".jsonl")], f"{TEXT_SCHEMA}, {ITEMS_SCHEMA}")
    return csv.select("*", *origin).unionByName(jsonl.select("*", *origin), allowMissingColumns=True)


def normalize(raw: DataFrame) -> DataFrame:
    text = {name: F.nullif(F.trim(name), F.lit("")) for name in FIELDS}
    amounts = {name: text[name].try_cast(MONEY) for name in AMOUNTS}
    moment = text["order_ts"].try_cast("timestamp")
    derived = F.aggregate("items", F.lit(0).cast("decimal(38,8)"), _add_item).cast(MONEY)
    total = F.coalesce(amounts["total_amount"], derived)
    is_reversal = F.coalesce(F.lower(text["status"]).isin(REVERSALS), F.lit(False))
    faults = {
        "malformed record": F.col("_corrupt_record").isNotNull(),
        "no order_id": text["order_id"].isNull(),
        "no customer_id": text["customer_id"].isNull(),
        "no readable order_ts": moment.isNull(),
        "currency is not three letters": ~text["currency"].rlike("^[A-Za-z]{3}$"),
        "negative amount": (F.least(*amounts.values()) < 0) & ~is_reversal,
        **{f"unreadable {name}": text[name].isNotNull() & amounts[name].isNull() for name in AMOUNTS},
    }
    reason = F.concat_ws("; ", *(F.when(broken, label) for label, broken in faults.items()))
    return raw.select(
        text["order_id"].alias("order_id"),
        text["customer_id"].alias("customer_id"),
        moment.alias("order_timestamp"),
        F.to_date(moment).alias("order_date"),
        text["status"].alias("status"),
        F.upper(text["currency"]).alias("currency"),
        total.alias("total_amount"),
        amounts["discount_amount"].alias("discount_amount"),
        amounts["tax_amount"].alias("tax_amount"),
        (total - F.coalesce(amounts["discount_amount"], F.lit(0))).cast(MONEY).alias("net_amount"),
        (F.abs(total - derived) > 0.01).alias("total_mismatch"),
        reason.alias("reason"),
        F.when(reason != "", F.coalesce("_corrupt_record", F.to_json(F.struct(*FIELDS)))).alias("raw_record"),
        "ingestion_file_path",
        "ingestion_file_modified_ts",
        "block",
        "position",
    )


def _add_item(total: Column, item: Column) -> Column:
    return (total + item["quantity"] * item["unit_price"]).cast("decimal(38,8)")


def latest(valid: DataFrame) -> DataFrame:
    newest_first = map(F.desc, ["ingestion_file_modified_ts", "ingestion_file_path", "block", "position"])
    rank = F.row_number().over(Window.partitionBy("order_id").orderBy(*newest_first))
    return valid.withColumn("rank", rank).where("rank = 1").drop("rank", "block", "position", "reason", "raw_record")


def append(rows: DataFrame, table: Path) -> None:
    rows.write.format("delta").mode("append").option("mergeSchema", "false").save(str(table))


def run(spark: SparkSession, source: Path, warehouse: Path) -> None:
    run_id, job, started = F.lit(uuid.uuid4().hex), F.lit(JOB_NAME), F.lit(datetime.now(UTC))
    draft, fact, state = warehouse / "fact_orders_draft", warehouse / "fact_orders", warehouse / "state"
    files = pending_files(spark, source, state).cache()
    paths = [row.file_path for row in files.collect()]
    if not paths:
        return

    records = normalize(read(spark, paths)).cache()
    rejected = records.where("reason != ''").select("ingestion_file_path", "order_id", "reason", "raw_record")
    append(rejected.withColumn("job_run_id", run_id), warehouse / "quarantine")

    valid = records.where("reason = ''")
    order_count, mismatches = valid.agg(F.count_distinct("order_id"), F.count_if("total_mismatch")).collect()[0]
    audit = {"ingestion_job_name": job, "ingestion_job_start_time": started, "job_run_id": run_id}
    append(latest(valid).withColumns(audit | {"write_timestamp": F.current_timestamp()}), draft)

    drafted = spark.read.load(str(draft), "delta").where(F.col("job_run_id") == run_id)
    if drafted.count() != order_count:
        raise SystemExit("The draft does not hold one row per order")
    if fact.exists() and spark.read.load(str(fact), "delta").dtypes != drafted.dtypes:
        raise SystemExit("The draft's schema differs from the destination's")

    append(drafted, fact)
    append(files.select(job.alias("job_name"), started.alias("job_start_time"), "*"), state)
    print(f"Promoted {order_count} orders, {mismatches} with a total that differs from their items")


if __name__ == "__main__":
    with session() as spark:
        run(spark, *map(Path, sys.argv[1:]))
