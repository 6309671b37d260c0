"""The one ranking of an order's versions.

They rank by file time, then by path below the source, then by batch, then by place in the file. Taken in that order,
each replaces the one before it, except that none replaces a version with a newer `updated_at`.
"""

from collections.abc import Collection

from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F

from orders_platform.model.batch import BATCH_ID
from orders_platform.model.versions import FORCED, PART, RETRACTION, UPDATE, WITHDRAWAL
from orders_platform.rules.dedupe import looked_up

SEPARATOR = "\x01"  # sorts before any character of a path
TIME_DIGITS, RECORD_DIGITS = 19, 12
OPTIONAL_LINEAGE = {"ingestion_job_start_time": "timestamp", "ingestion_record_number": "long", "_kind": "string"}


def with_rank(rows: DataFrame, sources: Collection[str]) -> DataFrame:
    """Adds `_rank`, a text that sorts as versions rank. `sources` are the folders that the source has been at."""
    present = {name.lower() for name in rows.columns}

    def optional(name: str) -> Column:
        return (F.col(name) if name in present else F.lit(None)).cast(OPTIONAL_LINEAGE[name])

    # Another job's rows may carry a file time from the future; none is later than the job that read it.
    modified = F.col("ingestion_file_modified_ts").cast("timestamp")
    time = F.when(modified.isNotNull(), F.least(modified, optional("ingestion_job_start_time")))
    batch = F.when(optional("_kind") == RETRACTION, "~").when(~by_another_job(), F.col("job_run_id"))
    rank = F.concat(
        _padded(F.unix_micros(time) + 10**17, TIME_DIGITS),
        F.coalesce(below_source(F.col("ingestion_file_path"), sources), F.lit("")),
        F.lit(SEPARATOR),
        F.coalesce(batch, F.lit("")),
        F.lit(SEPARATOR),
        _padded(optional("ingestion_record_number"), RECORD_DIGITS),
    )
    return rows.withColumn("_rank", rank)


def below_source(path: Column, sources: Collection[str]) -> Column:
    """A file's path below whichever of the sources it is in."""
    has_scheme = path.startswith("dbfs:") | path.startswith("file:")  # few have, and the pattern is slow
    path = relative = F.when(has_scheme, F.regexp_replace(path, "^(dbfs:|file:(//)?)", "")).otherwise(path)
    for source in sorted(sources, key=len):
        relative = F.when(path.startswith(source + "/"), F.substr(path, F.lit(len(source) + 2))).otherwise(relative)
    return relative


def by_another_job() -> Column:
    return ~F.col("job_run_id").rlike(BATCH_ID).eqNullSafe(True)


def delivery() -> Column:
    """The file time and path in `_rank`. They are equal for all readings of the same bytes at one path."""
    return F.substring_index("_rank", SEPARATOR, 1)


def place() -> Column:
    """`_rank` without the batch. It is equal for all readings of one record."""
    return F.concat(delivery(), F.lit(SEPARATOR), F.substring_index("_rank", SEPARATOR, -1))


def ranked_path() -> Column:
    """The path below the source in `_rank`."""
    return F.substr(delivery(), F.lit(TIME_DIGITS + 1))


def update_time() -> Column:
    """`updated_at` as a time. An extra column of that name may have any type."""
    return F.col("updated_at").cast("string").try_cast("timestamp")


def best_versions(versions: DataFrame) -> DataFrame:
    """The row with the highest `_rank` of each order."""
    best_first = Window.partitionBy("order_id").orderBy(F.desc("_rank"))
    return versions.withColumn("_place", F.row_number().over(best_first)).where(F.col("_place") == 1).drop("_place")


def outranked(versions: DataFrame) -> DataFrame:
    """The rows below the highest `_rank` of their order. It takes half the time of finding them by `best_versions`."""
    best = versions.groupBy("order_id").agg(F.max("_rank").alias("_best"))
    return looked_up(versions, best, ["order_id"]).where(F.col("_rank") < F.col("_best")).select(*versions.columns)


def in_force(versions: DataFrame) -> DataFrame:
    """The versions that apply to their order in their turn.

    Left out are those from bytes that a later batch has read again, and those that `updated_at` shows to be outdated.
    """
    kind, reading = F.col("_kind"), F.substring_index("_rank", SEPARATOR, 2)
    last_reading = F.max(reading).over(Window.partitionBy("order_id", delivery()))
    current = versions.withColumn("_is_last", reading == last_reading).where(F.col("_is_last") & (kind != WITHDRAWAL))

    # A version without `updated_at` replaces any, so the comparison starts afresh with it.
    stamped = current.withColumn("_updated", F.when(kind != PART, update_time()))
    starts_afresh = (kind == FORCED) | (F.col("_updated").isNull() & (kind != UPDATE))
    runs = stamped.withColumn("_run", F.sum(starts_afresh.cast("int")).over(so_far("order_id")))
    newest = runs.withColumn("_newest", F.max("_updated").over(so_far("order_id", "_run")))
    return newest.where(F.col("_updated").isNull() | (F.col("_updated") == F.col("_newest"))).select(*versions.columns)


def intricate_orders(versions: DataFrame) -> DataFrame:
    """The ids of the orders that their best-ranked version does not settle alone. Only these need costly windows."""
    updated = update_time()
    top, is_stamped = F.max("_rank"), updated.isNotNull()
    newest = F.max(F.when(is_stamped, F.concat(_padded(F.unix_micros(updated) + 10**17, TIME_DIGITS), "_rank")))
    is_outdated = (F.max(F.when(is_stamped, F.col("_rank"))) == top) & (F.substr(newest, F.lit(TIME_DIGITS + 1)) != top)
    is_partial = F.max(F.when(F.col("_kind").isin(UPDATE, PART, WITHDRAWAL), F.col("_rank"))) == top
    orders = versions.groupBy("order_id").agg((is_outdated | is_partial).alias("_is_intricate"))
    return orders.where(F.col("_is_intricate")).select("order_id")


def so_far(*keys: str) -> WindowSpec:
    """A row and those that rank below it."""
    return Window.partitionBy(*keys).orderBy("_rank").rowsBetween(Window.unboundedPreceding, Window.currentRow)


def _padded(number: Column, digits: int) -> Column:
    return F.lpad(F.coalesce(number, F.lit(0)).cast("string"), digits, "0")
