"""The embedded engine: Sail, a Spark Connect server, inside this process."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Set
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orders_platform.engines.engine import SESSION_CONFIG, SessionFactory, local_cores
from orders_platform.engines.sail_server import configure_libraries, embedded_server
from orders_platform.settings import Settings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

MOST_READER_TASKS = 8  # each may be a process, with memory of its own
WRITABLE_FEATURES = {
    "appendOnly", "invariants", "checkConstraints", "columnMapping", "timestampNtz", "deletionVectors",
    "generatedColumns", "inCommitTimestamp", "vacuumProtocolCheck", "v2Checkpoint",
}  # fmt: skip


class Sail:
    label = "embedded"
    is_remote = False
    tasks_are_threads = True
    joins_spill = False
    merge_skips_files = False
    reads_every_retention = False
    maintains_tables = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @contextmanager
    def session(self, factory: SessionFactory) -> Iterator[SparkSession]:
        configure_libraries(self.settings)
        from orders_platform.engines.spark_connect import connect_session

        # The server's port is closed, so a lost connection cannot be made again.
        with (
            embedded_server() as url,
            connect_session(url, lambda config: factory(SESSION_CONFIG | config), retries=False) as spark,
        ):
            yield spark

    def reader_tasks(self) -> int:
        return min(local_cores(), self.settings.spark.reader_tasks or MOST_READER_TASKS, MOST_READER_TASKS)

    def path(self, location: str) -> str:
        return location

    @contextmanager
    def reachable(self, folder: str) -> Iterator[str]:
        """Sail percent-encodes spaces and accents into wrong folders, so such a folder is reached by a link."""
        if "://" in folder or re.fullmatch(r"[\w./-]+", folder, re.ASCII):
            yield folder
            return
        with tempfile.TemporaryDirectory(prefix="orders-") as links:
            os.symlink(folder, link := os.path.join(links, "warehouse"))
            yield link

    def unwritable(self, features: Set[str]) -> Set[str]:
        return features - WRITABLE_FEATURES

    def write_scratch(self, rows: DataFrame, path: str) -> None:
        # Sail's Delta writer always builds dictionaries, which doubles the time. Its Parquet writer need not.
        options = {"dictionaryEnabled": "false", "statisticsEnabled": "chunk", "writeBatchSize": "8192"}
        rows.write.options(compression="lz4_raw", **options).parquet(path)
