"""Starts and stops the Spark session."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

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
    with _embedded_server(settings) as url:
        spark = factory(SESSION_CONFIG | {"spark.remote": url})
        try:
            yield spark
        finally:
            spark.stop()  # before the server, or the client waits for it at exit


def reader_tasks(settings: Settings) -> int:
    """How many tasks share the files. Embedded tasks are threads under one GIL, so more would only contend."""
    return min(os.cpu_count() or 1, 4)


@contextmanager
def _embedded_server(settings: Settings) -> Iterator[str]:
    """Sail's port has no authentication: it is random, on loopback, and open only while in use."""
    import psutil
    from pysail.spark import SparkConnectServer

    memory = settings.memory_gb * 2**30 if settings.memory_gb else psutil.virtual_memory().total / 2
    os.environ.setdefault("RUST_LOG", "off")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ |= {
        "SAIL_RUNTIME__MEMORY_POOL__TYPE": "fair",
        "SAIL_RUNTIME__MEMORY_POOL__FAIR__MAX_SIZE": str(int(memory)),
        "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(7 * 24 * 3600),
        "SAIL_PARQUET__COMPRESSION": "snappy",
    }
    server = SparkConnectServer("127.0.0.1", 0)
    server.start(background=True)
    try:
        _take_back_interrupts()
        yield f"sc://127.0.0.1:{server.listening_address[1]}"  # type: ignore[index]
    finally:
        server.stop()


def _take_back_interrupts() -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
