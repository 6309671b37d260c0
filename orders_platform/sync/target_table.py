"""The table that a sync out writes, and the row in `orders_syncs` that says which version of the orders it holds."""

from collections.abc import Sequence

import pyarrow as pa
import sqlalchemy as sa

from orders_platform.errors import Blocked
from orders_platform.sync.browse import columns_of
from orders_platform.sync.database import split_name
from orders_platform.sync.drivers.connection import Connection

VERSIONS = "orders_syncs"


class TargetTable:
    def __init__(self, connection: Connection, engine: sa.Engine, name: str) -> None:
        self.connection, self.name, self.has_versions = connection, name, bool(columns_of(engine, versions_table(name)))
        # The columns that it had at first, with their types. None if it did not exist.
        self.columns = {column.name.lower(): column.type for column in columns_of(engine, name)}
        self.gets_key_last = not self.columns and connection.BUILDS_KEY_LAST
        self.sql_name, self._versions = connection.table(name), connection.table(versions_table(name))
        self._own_row = {"name": split_name(name)[1]}

    def version(self, lock: bool) -> str | None:
        """With `lock`, a sync on another host waits here until this one has ended."""
        query = f"SELECT version FROM {self._versions} WHERE table_name = ${{name}}{self.connection.LOCK * lock}"
        row = self.connection.first_row(query, self._own_row) if self.has_versions else None
        return row[0] if row else None

    def count(self) -> int:
        row = self.connection.first_row(f"SELECT count(*) FROM {self.sql_name}") if self.columns else None
        return row[0] if row else 0

    def keys(self, schema: pa.Schema) -> pa.Table:
        names = ", ".join(map(self.connection.quoted, schema.names))
        batches = self.connection.batches(f"SELECT {names} FROM {self.sql_name}")
        return pa.concat_tables([schema.empty_table(), *(batch.cast(schema) for batch in batches)])

    def require_known_types(self, schema: pa.Schema) -> None:
        for field in schema:
            self.connection.column_type(field)

    def require_exact(self, schema: pa.Schema) -> None:
        """Raises unless the table can hold these columns' values as they are."""
        for field in schema:
            kind = self.columns.get(field.name.lower())
            if kind is not None and not self.connection.keeps(kind, field.type):
                raise Blocked(
                    f"The column {field.name} of {self.name} has the type {kind}, which would round or change values.",
                    f"Nothing was changed. Make it {self.connection.column_type(field)}, or drop the table.",
                )

    def lacks_columns(self, schema: pa.Schema) -> bool:
        return any(name.lower() not in self.columns for name in schema.names)

    def prepare(self, schema: pa.Schema, key: Sequence[str]) -> None:
        """Creates the tables and adds missing columns. MySQL commits at each such step, so they come before any row."""
        connection = self.connection
        wanted = {f.name: f"{connection.quoted(f.name)} {connection.column_type(f, key)}" for f in schema}
        if not self.has_versions:
            text = connection.column_type(pa.field("table_name", pa.string()), key=["table_name"])
            connection.execute(f"CREATE TABLE {self._versions} (table_name {text} PRIMARY KEY, version {text})")
        if not self.columns:
            keyed = [] if self.gets_key_last else [self._primary_key(key)]
            connection.execute(f"CREATE TABLE {self.sql_name} ({', '.join([*wanted.values(), *keyed])})")
        for name, definition in wanted.items():
            if self.columns and name.lower() not in self.columns:
                connection.execute(f"ALTER TABLE {self.sql_name} ADD COLUMN {definition}")
        connection.require_transactions(self.name)

    def delete(self, keys: pa.Table) -> None:
        self.connection.delete(self.name, keys)

    def insert(self, rows: pa.Table) -> None:
        self.connection.insert(self.name, rows, has_our_types=not self.columns)

    def add_key(self, key: Sequence[str]) -> None:
        self.connection.execute(f"ALTER TABLE {self.sql_name} ADD {self._primary_key(key)}")

    def commit(self, version: str) -> None:
        connection = self.connection
        connection.execute(f"DELETE FROM {self._versions} WHERE table_name = ${{name}}", self._own_row)
        values = self._own_row | {"version": version}
        connection.execute(f"INSERT INTO {self._versions} VALUES (${{name}}, ${{version}})", values)
        connection.commit()

    def _primary_key(self, key: Sequence[str]) -> str:
        return f"PRIMARY KEY ({', '.join(map(self.connection.quoted, key))})"


def versions_table(table: str) -> str:
    """It stands in the same schema as the table."""
    return ".".join(filter(None, [split_name(table)[0], VERSIONS]))
