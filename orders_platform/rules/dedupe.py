"""Finds the records that a later one of the same order outranks."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F


def record_key() -> Column:
    """A record's place in its batch, as one number."""
    return F.col("file_id").cast("long") * (1 << 40) + F.col("record_number")


def repeated_hashes(orders: DataFrame) -> DataFrame:
    """Empty if no id is on two rows. Counting hashes is far cheaper than counting or ranking ids."""
    counts = orders.groupBy(F.xxhash64("order_id").alias("_hash")).count()
    return counts.where(F.col("count") > 1).select("_hash")


def possibly_repeated(orders: DataFrame) -> DataFrame:
    """Rows whose id has the hash of another row's."""
    hashed = orders.withColumn("_hash", F.xxhash64("order_id"))
    return hashed.join(repeated_hashes(orders), "_hash", "left_semi").drop("_hash")


def repeated_ids(orders: DataFrame) -> DataFrame:
    """`order_id` and `count`, for ids on more than one row."""
    return possibly_repeated(orders.select("order_id")).groupBy("order_id").count().where(F.col("count") > 1)


def superseded_keys(orders: DataFrame, file_ranks: DataFrame) -> DataFrame:
    """The `_key` of every record but the last of each order in its highest-ranked file."""
    candidates = possibly_repeated(orders.select("order_id", "file_id", "record_number"))
    ranked = F.broadcast(file_ranks.select("file_id", "file_rank")).join(candidates, "file_id", "inner")
    best_first = Window.partitionBy("order_id").orderBy(F.desc("file_rank"), F.desc("record_number"))
    placed = ranked.withColumn("_place", F.row_number().over(best_first))
    return placed.where(F.col("_place") > 1).select(record_key().alias("_key"))
