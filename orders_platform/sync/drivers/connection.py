"""One transaction on a database, with rows going in and out as Arrow. Each kind of database has a subclass."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import date
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from orders_platform.errors import SettingsError
from orders_platform.settings.databases import PLACEHOLDER
from orders_platform.sync.drivers import exact_types

PLAIN_TYPES = {
    pa.bool_(): "BOOLEAN", pa.int16(): "SMALLINT", pa.int32(): "INTEGER", pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE PRECISION", pa.date32(): "DATE",
}  # fmt: skip
Parameters = Mapping[str, Any]


class Connection:
    QUOTE, MARKER, LOCK = '"', "?", " FOR UPDATE"
    SETUP: tuple[str, ...] = ()
    BEGIN_READING, BEGIN_WRITING = "START TRANSACTION READ ONLY", "START TRANSACTION"
    BATCH_ROWS, BATCH_BYTES, FIRST_BATCH_ROWS = 100_000, 32_000_000, 1000
    IS_FINITE, HAS_NO_TIME = "1 = 1", "{column} IS NULL"  # conditions on a cursor
    READS_IN_PARALLEL = True
    BUILDS_KEY_LAST = False  # whether a new table is far faster to fill without its key

    def __init__(self, engine: sa.Engine, driver: Any) -> None:
        self.engine, self.driver = engine, driver

    @staticmethod
    def open(engine: sa.Engine) -> Any:
        return engine.raw_connection()

    def quoted(self, name: str) -> str:
        return self.QUOTE + name.replace(self.QUOTE, self.QUOTE * 2) + self.QUOTE

    def table(self, name: str) -> str:
        return ".".join(map(self.quoted, name.split(".")))

    def column_type(self, field: pa.Field, key: Sequence[str] = ()) -> str:
        """The type that holds the field's values exactly, in a table with this key."""
        kind = field.type
        if exact_types.is_text(kind):
            return "TEXT"
        if pa.types.is_decimal(kind):
            return f"DECIMAL({kind.precision}, {kind.scale})"
        if pa.types.is_timestamp(kind):
            return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
        if kind not in PLAIN_TYPES:
            raise SettingsError(f"The column {field.name} is of the type {kind}.", "Cast it or leave it out in a view.")
        return PLAIN_TYPES[kind]

    def keeps(self, column_type: str, values: pa.DataType) -> bool:
        """Whether a column of this type holds such values as they are."""
        return exact_types.keeps(column_type, values)

    def require_transactions(self, table: str) -> None:
        """Raises if what is written to the table could not be rolled back."""

    def execute(self, sql: str, parameters: Parameters | None = None) -> None:
        with closing(self.driver.cursor()) as cursor:
            cursor.execute(*self._bound(sql, parameters or {}))

    def first_row(self, sql: str, parameters: Parameters | None = None) -> list[Any] | None:
        rows = [row for batch in self.batches(sql, parameters) for row in batch.to_pylist()]
        return list(rows[0].values()) if rows else None

    def batches(self, sql: str, parameters: Parameters | None = None) -> Iterator[pa.Table]:
        """Runs a query, whose `${name}` are bound values. A column's type may differ between batches."""
        cursor = self.driver.cursor()
        cursor.execute(*self._bound(sql, parameters or {}))

        def fetch(size: int) -> list[pa.Table]:
            rows, names = cursor.fetchmany(size), [column[0] for column in cursor.description]
            return [pa.table([_array([row[n] for row in rows]) for n in range(len(names))], names)]

        yield from self._in_batches(fetch)
        cursor.close()

    def all_columns(self, relation: str, parameters: Parameters) -> str:
        """The select list for every column of `relation`, which is named `src`."""
        return "src.*"

    def insert(self, table: str, rows: pa.Table, has_our_types: bool = False) -> None:
        """`has_our_types` says that this transaction has created the table, with the rows' columns in their order."""
        raise NotImplementedError

    def delete(self, table: str, keys: pa.Table) -> None:
        raise NotImplementedError

    def commit(self) -> None:
        self.execute("COMMIT")

    def cancel(self) -> None:
        """Ends the query that another thread is reading."""
        raise NotImplementedError

    def _in_batches(self, fetch: Callable[[int], list[pa.Table]]) -> Iterator[pa.Table]:
        """Fetches until no rows are left. The wider the last rows were, the fewer it asks for."""
        size = self.FIRST_BATCH_ROWS
        while tables := list(filter(len, fetch(min(size, self.BATCH_ROWS)))):
            size = 1 + self.BATCH_BYTES * sum(map(len, tables)) // (1 + sum(table.nbytes for table in tables))
            yield from tables

    def _bound(self, sql: str, parameters: Parameters) -> tuple[str, list[Any] | None]:
        if self.MARKER == "%s":
            sql = sql.replace("%", "%%")
        # A date is bound as text, which is also how a release keeps it.
        values = [parameters[name] for name in PLACEHOLDER.findall(sql)]
        return PLACEHOLDER.sub(self.MARKER, sql), [v.isoformat() if isinstance(v, date) else v for v in values]


def plain_values(column: pa.Array) -> pa.Array:
    """Turns decimals and times into text, which is exact for every driver. Times are in UTC."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"))
    as_text = pa.types.is_decimal(column.type) or pa.types.is_temporal(column.type)
    return column.cast(pa.string()) if as_text else column


def _array(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # of mixed types; text loses nothing
        return pa.array([None if value is None else str(value) for value in values], pa.string())
