"""Writes PostgreSQL by binary COPY. pgpq encodes the Arrow rows, in a quarter of the time that ADBC takes."""

from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from orders_platform.sync.drivers.connection import Connection
from orders_platform.sync.drivers.postgres_reader import PostgresReader, conninfo

COPY_ROWS = 1000  # so few fit in the socket's buffer, and the server stores them while the next are encoded
STAGED = "pg_temp.staged"


class PostgresWriter(Connection):
    MARKER, SETUP, BUILDS_KEY_LAST = "%s", PostgresReader.SETUP, True

    @staticmethod
    def open(engine: sa.Engine) -> Any:
        import psycopg

        # We begin the transaction ourselves, and prepared statements would not pass through a pooler.
        return psycopg.connect(conninfo(engine), autocommit=True, prepare_threshold=None)

    def insert(self, table: str, rows: pa.Table, has_our_types: bool = False) -> None:
        if has_our_types:
            self._copy(self.table(table), rows)
            return
        names = ", ".join(map(self.quoted, rows.column_names))
        self._with_staged(rows, f"INSERT INTO {self.table(table)} ({names}) SELECT {names} FROM {STAGED}")

    def delete(self, table: str, keys: pa.Table) -> None:
        match = " AND ".join(f"target.{name} = staged.{name}" for name in map(self.quoted, keys.column_names))
        self.execute("SET LOCAL random_page_cost = 1.1")  # the default scans the whole table for one row in a hundred
        statement = f"DELETE FROM {self.table(table)} AS target USING {STAGED} WHERE {match}"
        self._with_staged(keys, f"ANALYZE {STAGED}", statement)

    def _with_staged(self, rows: pa.Table, *statements: str) -> None:
        """Binary COPY converts no types, so rows for a table that someone may have altered pass through another."""
        columns = ", ".join(f"{self.quoted(field.name)} {self.column_type(field)}" for field in rows.schema)
        self.execute(f"CREATE TABLE {STAGED} ({columns})")
        self._copy(STAGED, rows)
        for step in (*statements, f"DROP TABLE {STAGED}"):
            self.execute(step)

    def _copy(self, sql_name: str, rows: pa.Table) -> None:
        from pgpq import ArrowToPostgresBinaryEncoder

        encoder = ArrowToPostgresBinaryEncoder(rows.schema)
        # Without FREEZE, the first query of a new table would write all of it again.
        statement = f"COPY {sql_name} FROM STDIN (FORMAT binary, FREEZE)"
        with self.driver.cursor() as cursor, cursor.copy(statement) as copy:
            copy.write(encoder.write_header())
            for batch in rows.to_batches(COPY_ROWS):
                copy.write(encoder.write_batch(batch))
            copy.write(encoder.finish())
