"""Cleans stored ids the way the reader cleans new ones, so that both spellings of an id meet."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from orders_platform.intake.values.ids import CLEANING, composed


def clean_id(order_id: Column) -> Column:
    """The id without invisible characters and without a trailing `.0`."""
    for pattern, replacement in CLEANING:
        order_id = F.regexp_replace(order_id, pattern, replacement.replace("\\", "$"))
    return order_id


def with_clean_ids(rows: DataFrame) -> DataFrame:
    """Adds `_clean`, the `order_id` as the reader hands it over. No engine can compose accents, so Arrow does."""

    def compose(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield pa.record_batch([*batch.columns[:-1], composed(batch["_clean"])], batch.schema)

    cleaned = rows.withColumn("_clean", clean_id(F.col("order_id")))
    return cleaned.mapInArrow(compose, cleaned.schema)  # type: ignore[arg-type]


def may_be_unclean(order_id: Column) -> Column:
    """True for every id that `with_clean_ids` changes, and far cheaper to work out."""
    return order_id.rlike(r"[^ -~]|\.00?\z")
