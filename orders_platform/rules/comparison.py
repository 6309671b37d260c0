"""Compares two readings of the same files."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

EFFECTS = ("changed", "appear", "rejected", "vanish", "same")  # an order vanishes when its id is read differently


def compare_readings(before: DataFrame, after: DataFrame, rejects: DataFrame, columns: Sequence[str]) -> DataFrame:
    """One row for each order of either, with its `effect`. `rejects` are those of the later reading."""

    def side(orders: DataFrame, prefix: str) -> DataFrame:
        # As text, because the two may give an extra column different types.
        texts = [F.col(name).cast("string").alias(name) for name in columns if name in orders.columns]
        kept = [F.col(name).alias(prefix + name) for name in ("file_id", "currency", "net_amount")]
        return orders.select("order_id", F.to_json(F.struct(*texts)).alias(f"{prefix}values"), *kept)

    reasons = rejects.groupBy("order_id").agg(F.min("reason").alias("reason"))
    both = side(before, "old_").join(side(after, ""), "order_id", "full").join(reasons, "order_id", "left")
    effect = (
        F.when(F.col("old_values").isNull(), "appear")
        .when(F.col("values") == F.col("old_values"), "same")
        .when(F.col("values").isNotNull(), "changed")
        .when(F.col("reason").isNotNull(), "rejected")
        .otherwise("vanish")
    )
    return both.withColumns({
        "effect": effect,
        "file_id": F.coalesce("file_id", "old_file_id"),
        "reason": F.when(F.col("values").isNull(), F.col("reason")),
    })  # fmt: skip
