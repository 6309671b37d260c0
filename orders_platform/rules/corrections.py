"""Ranks versions of an order across batches: file time, then path below the source, then the later batch."""

from collections.abc import Collection, Sequence
from functools import reduce
from operator import and_

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F


def version_rank(sources: Collection[str], batch_rank: Column) -> Column:
    """Text that sorts as versions rank. `sources` are the folders that the source has been at."""
    path = F.regexp_replace("ingestion_file_path", "^(dbfs:|file:(//)?)", "")
    relative = path
    for source in sorted(sources, key=len):
        relative = F.when(path.startswith(source + "/"), F.substr(path, F.lit(len(source) + 2))).otherwise(relative)
    # Another job's rows may carry a file time from the future; none is later than the job that read it.
    modified = F.col("ingestion_file_modified_ts").cast("timestamp")
    time = F.when(modified.isNotNull(), F.least(modified, F.col("ingestion_job_start_time").cast("timestamp")))
    micros = F.coalesce(F.unix_micros(time) + 10**17, F.lit(0))
    return F.concat(F.lpad(micros.cast("string"), 19, "0"), F.coalesce(relative, F.lit("")), F.lit("\x01"), batch_rank)


def best_versions(versions: DataFrame) -> DataFrame:
    """The highest `_rank` of each order."""
    best_first = Window.partitionBy("order_id").orderBy(F.desc("_rank"), F.desc("write_timestamp"))
    return versions.withColumn("_place", F.row_number().over(best_first)).where(F.col("_place") == 1).drop("_place")


def without_orders(rows: DataFrame, order_ids: DataFrame) -> DataFrame:
    """An anti join that holds the ids in memory, and not the rows, which take ten times as much."""
    # Sail holds the left side, unless it expects more rows there than on the right. It expects nothing of `explode`.
    unwanted = order_ids.select(F.explode(F.array("order_id")).alias("_unwanted"))
    joined = unwanted.join(rows, F.col("_unwanted") == F.col("order_id"), "right")
    return joined.where(F.col("_unwanted").isNull()).drop("_unwanted")


def looks_like_another_order() -> Column:
    """Both customer and time differ from those of the `_old_` version."""
    differs = [F.col(name) != F.col(f"_old_{name}") for name in ("customer_id", "order_timestamp")]
    return F.coalesce(differs[0] & differs[1], F.lit(False))


def judge(batch: DataFrame, standing: DataFrame, compared: Sequence[str]) -> DataFrame:
    """One row for each order that both have, with the `effect` of promoting it.

    Both carry `_rank`. `standing` has each order once; its `_retracted` marks the rank at which one was taken out.
    """
    old = standing.select("order_id", *(F.col(c).alias(f"_old_{c}") for c in standing.columns))

    def same(name: str) -> Column:
        return F.col(name).eqNullSafe(F.col(f"_old_{name}"))

    effect = (
        F.when(F.col("_rank") < F.col("_old__rank"), "stale")
        .when(F.col("_old__retracted"), "new")
        .when(reduce(and_, map(same, compared)), "unchanged")
        .otherwise("replaced")
    )
    return old.join(batch, "order_id", "inner").select(
        "order_id", effect.alias("effect"), "currency", "net_amount", "_old_currency", "_old_net_amount",
        looks_like_another_order().alias("looks_like_another_order"),
    )  # fmt: skip
