"""Opens a transaction with the driver that suits the database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import sqlalchemy as sa

from orders_platform.sync.database import Database
from orders_platform.sync.drivers.connection import Connection
from orders_platform.sync.drivers.mysql import MySql
from orders_platform.sync.drivers.postgres_reader import PostgresReader
from orders_platform.sync.drivers.postgres_writer import PostgresWriter
from orders_platform.sync.drivers.sqlite import Sqlite

READERS = {"postgresql": PostgresReader, "mysql": MySql, "sqlite": Sqlite}
WRITERS = READERS | {"postgresql": PostgresWriter}


@contextmanager
def connect(engine: sa.Engine, database: Database, read_only: bool) -> Iterator[Connection]:
    """What has not been committed at the end is rolled back."""
    kind = (READERS if read_only else WRITERS)[database.kind]
    with closing(kind.open(engine)) as driver:
        connection = kind(engine, driver)
        for statement in (*kind.SETUP, kind.BEGIN_READING if read_only else kind.BEGIN_WRITING):
            connection.execute(statement)
        yield connection
