"""The times that files were read, and which of them speaks for each file."""

from collections.abc import Collection
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import TIMESTAMP, Warehouse


class Reading(NamedTuple):
    job_run_id: str
    job_name: str
    file_path: str
    relative_path: str
    rank_time: int  # microseconds
    content_hash: str | None
    feed: str
    outcome: str
    records_read: int

    @property
    def file(self) -> str:
        return f"{self.job_name}/{self.relative_path}"

    @property
    def delivery(self) -> str:
        """The same bytes under the same name are one delivery, however often they were read."""
        return f"{self.content_hash}/{self.relative_path}"


class Readings:
    def __init__(self, warehouse: Warehouse, history: History, records: DataFrame | None = None) -> None:
        """With `records`, only the readings of their files, which for one day are few of many."""
        rows = warehouse.fetch(warehouse.tables.files, Reading._fields, {"outcome": ["read", "accepted"]})
        totals = rows.group_by("job_run_id").aggregate([("records_read", "sum")]).to_pylist()
        self.records_by_batch: dict[str, int] = {
            row["job_run_id"]: row["records_read_sum"] for row in totals if row["job_run_id"] in history.latest
        }
        if records:
            paths = records.select("ingestion_file_path").distinct().toArrow()[0].cast("string")
            names = rows.filter(pc.is_in(rows["file_path"], paths))["relative_path"]
            rows = rows.filter(pc.is_in(rows["relative_path"], names))
        rows = rows.set_column(Reading._fields.index("rank_time"), "rank_time", rows["rank_time"].cast("int64"))
        every = list(map(Reading, *rows.sort_by("job_run_id").to_pydict().values()))
        promoted_batches = history.at("promoted")
        self.warehouse = warehouse
        self.read = [reading for reading in every if reading.outcome == "read" and reading.job_run_id in history.latest]
        self.promoted = [reading for reading in self.read if reading.job_run_id in promoted_batches]
        self.accepted = [r for r in every if r.outcome == "accepted" and r.job_run_id in promoted_batches]
        # Of each delivery, its last promoted reading, or else its last one.
        self.counted = set({reading.delivery: reading for reading in (*self.read, *self.promoted)}.values())
        # Records of these may be published in the place of the counted ones.
        self.stand_ins = (set(self.promoted) - self.counted) | set(self.accepted)

    def redropped(self) -> tuple[list[Reading], list[Reading]]:
        """Of the files that were promoted with more than one content: their last readings, and their outdated ones."""
        last = {reading.file: reading for reading in self.promoted}
        outdated = [reading for reading in self.promoted if reading.delivery != last[reading.file].delivery]
        return list({last[reading.file] for reading in outdated}), outdated

    def records_of(self, readings: Collection[Reading], records: DataFrame) -> DataFrame:
        """Those of `records` that these readings made, with `_feed`, `_path`, `_file` and `_delivery`."""
        texts = {
            "job_run_id": [r.job_run_id for r in readings],
            "ingestion_file_path": [r.file_path for r in readings],
            "_feed": [self._feed_today(r) for r in readings],
            "_path": [r.relative_path for r in readings],
            "_file": [r.file for r in readings],
            "_delivery": [r.delivery for r in readings],
        }
        # A batch of accepted records may have several deliveries at one path.
        times = pa.array([r.rank_time if r.outcome == "accepted" else None for r in readings], TIMESTAMP)
        files = pa.table({name: pa.array(values, pa.string()) for name, values in texts.items()} | {"_time": times})
        joined = F.broadcast(self.warehouse.frame(files)).join(records, ["job_run_id", "ingestion_file_path"], "inner")
        return joined.where(F.col("_time").isNull() | (F.col("_time") == F.col("ingestion_file_modified_ts")))

    def _feed_today(self, reading: Reading) -> str:
        """The name that the file's feed has now, so that renaming a feed does not split its history."""
        settings = self.warehouse.settings
        index = settings.feed_index(reading.relative_path)
        is_ours = reading.job_name == settings.job_name and index < len(settings.feeds)
        return settings.feeds[index].label if is_ours else reading.feed
