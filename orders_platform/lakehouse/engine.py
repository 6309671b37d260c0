"""Starts and stops the Spark session."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orders_platform.lakehouse.embedded import embedded_server
from orders_platform.settings import Settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

SessionFactory = Callable[[dict[str, str]], "SparkSession"]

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
    with embedded_server(settings) as url:
        spark = factory(SESSION_CONFIG | {"spark.remote": url})
        try:
            yield spark
        finally:
            spark.stop()  # before the server, or the client waits for it at exit


def reader_tasks(settings: Settings) -> int:
    """How many tasks share the files. Embedded tasks are threads under one GIL, so more would only contend."""
    return min(os.cpu_count() or 1, 4)


def spark_path(settings: Settings, path: str) -> str:
    """A table's folder as the engine spells it."""
    return path
