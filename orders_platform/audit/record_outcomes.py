"""What became of every record, worked out from the draft, its companion tables and the ledger.

The destination is asked only for other jobs' rows, so the answer can be had for any moment, also after a vacuum.
"""

from datetime import datetime

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import TIMESTAMP, Warehouse
from orders_platform.model.versions import DELETION, FORCED, MARKS, TAKE_OUT, WHOLE
from orders_platform.pipeline.quarantine_rows import as_versions, is_held
from orders_platform.pipeline.versions import KEY, Narrow, Versions
from orders_platform.rules.dedupe import hashes_of, looked_up, of_orders, repeated_hashes, union, with_hash_in
from orders_platform.rules.merging import SUMMED, counting_versions, is_gone

OUTCOMES = ("published", "merged", "superseded", "stale", "held", "rejected", "retracted", "reverted", "unpromoted")
RANKED_BY = ("order_id", "_rank", "_kind", "_since", "_lost", "updated_at", "customer_id", "order_timestamp")
FEW_ORDERS = 250_000  # ranking all of them is quicker than a second pass over the tables
OF_THE_ORDER = ("order_date", "currency", "status")


class RecordOutcomes:
    """Of the orders that `narrow` keeps, now or as the ledger stood at `as_of`."""

    def __init__(self, warehouse: Warehouse, as_of: datetime | None = None, narrow: Narrow | None = None) -> None:
        self.warehouse, self.tables = warehouse, warehouse.tables
        self.history = History(warehouse)
        if as_of:
            self.history.events = [event for event in self.history.events if event.event_time <= as_of]
        self._batches = _batch_outcomes(warehouse, self.history)  # starts the session, which any Column needs
        self.versions = Versions(warehouse, self.history, narrow)

    def records(self, among: DataFrame | None = None) -> DataFrame:
        """Each record as often as it was read, with its `_outcome`, and a `_reason` if it was rejected or held.

        With `among`, the outcomes are right only for those orders, which saves ranking the others.
        """
        valid = self._valid(self.versions)
        if rivals := self._rivals(among):
            counting = self.warehouse.computed(
                counting_versions(rivals).select(*KEY, (~is_gone()).alias("_makes_order"), _is_ours().alias("_is_ours"))
            )
            falls = self.warehouse.computed(_falls(rivals, counting).select("order_id", "_version", "_fall"))
            valid = looked_up(valid.withColumn("_version", _version()), falls, ["order_id", "_version"]).drop(
                "_is_found"
            )
            valid = valid.withColumn("_outcome", F.coalesce("_fall", "_outcome"))
        return self._with_rejects(self._with_merged_values(valid))

    def unranked_records(self) -> DataFrame:
        """The same rows at less cost, for when `_outcome` is not needed."""
        return self._with_rejects(self._valid(self.versions))

    def other_jobs_rows(self, versions: Versions | None = None) -> DataFrame:
        """Rows that another job put in the destination, also those that a correction has since replaced."""
        theirs = (
            (versions or self.versions).of_other_jobs(table) for table in (self.tables.fact, self.tables.replaced)
        )
        return union(self.versions.ranked(self.warehouse.spark.range(0)), *theirs)

    def _valid(self, chosen: Versions) -> DataFrame:
        """The versions of all batches, with the outcome that each has unless another outranks it."""
        versions = chosen.of_batches(self.history.latest, for_accounts=True)
        rows = F.broadcast(self._batches).join(versions, "job_run_id", "right")  # not inner: see `Versions._of`
        lost_for_good = F.col("_lost") & (F.col("_outcome") != "published")
        return rows.withColumn("_outcome", F.when(lost_for_good, "superseded").otherwise(F.col("_outcome")))

    def _with_rejects(self, valid: DataFrame) -> DataFrame:
        rejects = as_versions(self.versions.read(self.tables.quarantine)).where(F.col("record_number").isNotNull())
        rejects = rejects.join(F.broadcast(self._batches), "job_run_id", "left_semi")
        rejects = rejects.withColumns(
            {"_outcome": F.when(is_held(), "held").otherwise("rejected"), "_reason": F.col("reason")}
        )
        parts = (valid.where(~F.col("_kind").isin(*MARKS)), rejects)
        return union(*(self.versions.ranked(part, _outcome="string", _reason="string") for part in parts))

    def _promoted(self, versions: Versions) -> DataFrame:
        """All that ranks for these orders, with the time `_since` which it counts."""
        theirs = union(self.other_jobs_rows(versions), versions.retractions()).withColumns({
            "_lost": F.lit(False), "_since": F.when(F.col("_kind") == FORCED, F.lit(0).cast("timestamp")),
        })  # fmt: skip
        ours = self._valid(versions).where(F.col("_outcome") == "published")
        return union(*(part.select(*RANKED_BY, _version().alias("_version")) for part in (ours, theirs)))

    def _rivals(self, among: DataFrame | None) -> DataFrame | None:
        """The promoted versions of the orders that have several, or one that is no whole order. Most have neither."""
        computed, versions, are_few = self.warehouse.computed, self.versions, False
        if among:
            ids = computed(among.select("order_id"))
            first, last, count = ids.agg(F.min("order_id"), F.max("order_id"), F.count("*")).collect()[0]
            versions = versions.narrowed(
                lambda rows: of_orders(rows.where(F.col("order_id").between(first, last)), ids)
            )
            are_few = count < FEW_ORDERS
        every = computed(self._promoted(versions)) if are_few else self._promoted(versions)
        special = versions.read(self.tables.as_sent).where(~F.col("_kind").isin(WHOLE, FORCED))
        hashes = computed(union(repeated_hashes(every), hashes_of(special)))
        if hashes.isEmpty():
            return None
        if are_few:
            return with_hash_in(every, hashes)
        return computed(self._promoted(versions.narrowed(lambda rows: with_hash_in(rows, hashes))))

    def _with_merged_values(self, valid: DataFrame) -> DataFrame:
        """An order that is made of several records has its money on the first, and the others have none."""
        if not self.warehouse.describe(self.tables.as_sent):
            return valid
        computed, special = self.warehouse.computed, self.versions.read(self.tables.as_sent)
        ids = computed(special.where(~F.col("_kind").isin(WHOLE, FORCED)).select("order_id"))
        chosen = self.versions.narrowed(lambda rows: of_orders(rows, ids))
        orders = chosen.standing(computed(union(chosen.promoted(), chosen.of_other_jobs(self.tables.fact))))
        amounts = [name for name in (*SUMMED, "refunded_amount") if name not in self.warehouse.settings.extra_columns]
        names = [*OF_THE_ORDER, *amounts]
        merged_values = computed(orders.select("order_id", *(F.col(name).alias(f"_merged_{name}") for name in names)))
        rows = looked_up(valid, merged_values, ["order_id"])
        is_published, is_merged = (F.col("_outcome") == outcome for outcome in ("published", "merged"))

        def value(name: str) -> Column:
            own, merged = F.col(name), F.col(f"_merged_{name}")
            otherwise = F.when(is_merged, F.lit(0)).otherwise(own) if name in amounts else F.coalesce(own, merged)
            return F.when(is_published, F.coalesce(merged, own)).otherwise(otherwise)

        return rows.withColumns({name: value(name) for name in names})


def _version() -> Column:
    """Tells the versions of an order apart, as `_rank` does, at a fraction of its cost."""
    return F.xxhash64(
        "job_run_id", "ingestion_file_path", "ingestion_file_modified_ts", "ingestion_record_number", "_kind"
    )


def _falls(rivals: DataFrame, counting: DataFrame) -> DataFrame:
    """The batches' versions that are not simply published, each with the kind of its `_fall`."""
    bases = counting.groupBy("order_id").agg(
        F.min(F.when(F.col("_makes_order"), F.col("_rank"))).alias("_base"),
        F.min(F.when(F.col("_is_ours"), F.col("_rank"))).alias("_first_of_ours"),  # an update of another job's row
    )
    best_first = Window.partitionBy("order_id").orderBy(F.desc("_rank"))
    first_better = F.min("_since").over(best_first.rowsBetween(Window.unboundedPreceding, Window.currentRow))
    rows = rivals.withColumns({"_next_kind": F.lag("_kind").over(best_first), "_first_better": first_better})
    rows = bases.join(counting.join(rows, KEY, "right"), "order_id", "right")
    counts = F.col("_makes_order").isNotNull()
    fall = (
        F.when(F.col("_base").isNotNull() & (F.col("_rank") == F.col("_first_of_ours")), "published")
        .when(counts & (F.col("_base").isNotNull() | (F.col("_kind") == DELETION)), "merged")
        .when(F.col("_next_kind").isin(*TAKE_OUT), "retracted")
        .when(F.col("_lost"), "superseded")
        .when(counts | (F.col("_first_better") < F.col("_since")) | (F.col("_rank") > F.col("_base")), "stale")
        .otherwise("superseded")
    )
    return rows.withColumn("_fall", fall).where((F.col("_fall") != "published") & _is_ours())


def _is_ours() -> Column:
    return F.col("_since") > F.lit(0).cast("timestamp")


def _batch_outcomes(warehouse: Warehouse, history: History) -> DataFrame:
    latest = history.latest.values()
    outcomes = {"promoted": "published", "reverting": "reverted", "reverted": "reverted"}
    columns = {
        "job_run_id": pa.array([event.job_run_id for event in latest], pa.string()),
        "_outcome": pa.array([outcomes.get(event.event, "unpromoted") for event in latest], pa.string()),
        "_since": pa.array([event.event_time for event in latest], TIMESTAMP),
    }
    return warehouse.frame(pa.table(columns))
