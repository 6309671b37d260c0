"""Starts and stops the Spark session."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orders_platform.lakehouse.embedded import embedded_server, take_back_interrupts
from orders_platform.settings import Settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

SessionFactory = Callable[[dict[str, str]], "SparkSession"]

EMBEDDED_READER_TASKS = 8  # each may be a process, with memory of its own
CLUSTER_READER_TASKS = 64  # Spark Connect does not tell how many cores there are
SESSION_CONFIG = {
    "spark.sql.session.timeZone": "UTC",
    # Recording a Python stack for every column expression takes longer than running a small batch.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


def plain_session(config: dict[str, str]) -> SparkSession:
    from pyspark.sql import SparkSession

    return SparkSession.builder.config(map=dict(config)).getOrCreate()


@contextmanager
def spark_session(settings: Settings, factory: SessionFactory = plain_session) -> Iterator[SparkSession]:
    if settings.engine == "spark":
        from orders_platform.lakehouse.apache_spark import apache_session

        with apache_session(settings, lambda config: factory(SESSION_CONFIG | config)) as spark:
            yield spark
        return
    with embedded_server(settings) as url:
        spark = factory(SESSION_CONFIG | {"spark.remote": url})
        try:
            take_back_interrupts()
            yield spark
        finally:
            spark.stop()  # before the server, or the client waits for it at exit


def reader_tasks(settings: Settings) -> int:
    """How many tasks share the files, at most."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if settings.engine == "embedded":
        return min(cores, EMBEDDED_READER_TASKS, settings.spark.reader_tasks or cores)
    return settings.spark.reader_tasks or (cores if settings.spark.is_local else CLUSTER_READER_TASKS)


def spark_path(settings: Settings, path: str) -> str:
    """A table's folder as the engine spells it. Apache Spark would look for a bare path on its default store."""
    return f"file:{path}" if settings.engine == "spark" and "://" not in path else path
