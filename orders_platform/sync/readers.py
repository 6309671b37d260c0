"""Runs read-only work on a database in threads, so that a stop or a failure need not wait for a slow query."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from threading import Event, Lock

import sqlalchemy as sa

from orders_platform.sync.database import Database
from orders_platform.sync.drivers.connect import connect
from orders_platform.sync.drivers.connection import Connection

CANCEL_SECONDS = 5  # after which a server that does not answer is left behind


class Readers:
    def __init__(self, engine: sa.Engine, database: Database) -> None:
        self.engine, self.database, self.stopping = engine, database, Event()
        self._open: set[Connection] = set()
        self._closing = Lock()  # a connection must not close while it is being cancelled

    def run[Result](self, tasks: Sequence[Callable[[Connection], Result]]) -> list[Result]:
        """Runs them at once, each with a connection of its own. The first failure cancels the others."""
        pool = ThreadPoolExecutor(len(tasks))
        futures = [pool.submit(self._connected, task) for task in tasks]
        pool.shutdown(wait=False)
        try:
            for future in as_completed(futures):
                future.result()
        except BaseException:
            self._cancel(futures)
            raise
        return [future.result() for future in futures]

    def _connected[Result](self, task: Callable[[Connection], Result]) -> Result:
        with connect(self.engine, self.database, read_only=True) as connection:
            with self._closing:
                self._open.add(connection)
            try:
                return task(connection)
            finally:
                with self._closing:
                    self._open.remove(connection)

    def _cancel(self, futures: list[Future]) -> None:
        self.stopping.set()
        deadline = time.monotonic() + CANCEL_SECONDS
        # It is repeated, because a task may have been between two queries.
        while wait(futures, timeout=0.2).not_done and time.monotonic() < deadline:
            with self._closing, suppress(Exception):  # the first failure is the one to report
                for connection in self._open:
                    connection.cancel()
