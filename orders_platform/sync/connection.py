"""One transaction on a database, with rows going in and out as Arrow. All that differs between databases is here.

PostgreSQL goes through ADBC. MySQL and SQLite go through their Python drivers, because the Arrow libraries for them
round amounts: see "Types" in docs/databases.md.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from orders_platform.settings.databases import PLACEHOLDER
from orders_platform.sync.database import Database

BATCH_ROWS = 100_000
COPY_ROWS = 1000  # so few fit in the socket's buffer, and the server stores them while the next are encoded
Parameters = Mapping[str, Any]


@contextmanager
def connect(engine: sa.Engine, database: Database, read_only: bool) -> Iterator["Connection"]:
    """What has not been committed at the end is rolled back."""
    kind = {"postgresql": Postgres, "mysql": MySql, "sqlite": Sqlite}[database.kind]
    with closing(kind.open(engine)) as driver:
        connection = kind(driver)
        for statement in (*kind.SETUP, kind.BEGIN_READING if read_only else kind.BEGIN_WRITING):
            connection.execute(statement)
        yield connection


class Connection:
    QUOTE, MARKER, LOCK = '"', "?", " FOR UPDATE"
    SETUP: tuple[str, ...] = ()
    BEGIN_READING, BEGIN_WRITING = "START TRANSACTION READ ONLY", "START TRANSACTION"

    def __init__(self, driver: Any) -> None:
        self.driver = driver

    @staticmethod
    def open(engine: sa.Engine) -> Any:
        return engine.raw_connection()

    def quoted(self, name: str) -> str:
        return self.QUOTE + name.replace(self.QUOTE, self.QUOTE * 2) + self.QUOTE

    def table(self, name: str) -> str:
        return ".".join(map(self.quoted, name.split(".")))

    def execute(self, sql: str, parameters: Parameters | None = None) -> None:
        with closing(self.driver.cursor()) as cursor:
            cursor.execute(*self._bound(sql, parameters or {}))

    def first_row(self, sql: str, parameters: Parameters | None = None) -> list[Any] | None:
        rows = [row for batch in self.batches(sql, parameters) for row in batch.to_pylist()]
        return list(rows[0].values()) if rows else None

    def batches(self, sql: str, parameters: Parameters | None = None) -> Iterator[pa.Table]:
        """Runs a query, whose `${name}` are bound values. A column's type may differ between batches."""
        cursor = self._reading_cursor()
        cursor.execute(*self._bound(sql, parameters or {}))
        while rows := cursor.fetchmany(BATCH_ROWS):
            columns = map(self._array, cursor.description, zip(*rows, strict=True))
            yield pa.table(list(columns), [column[0] for column in cursor.description])
        cursor.close()  # not after a failure: PyMySQL would first read the rest, from a connection that may be gone

    def all_columns(self, relation: str, parameters: Parameters) -> str:
        """The select list for every column of `relation`, which is named `src`."""
        return "src.*"

    def insert(self, table: str, rows: pa.Table, has_our_types: bool = False) -> None:
        names, markers = ", ".join(map(self.quoted, rows.column_names)), ", ".join([self.MARKER] * rows.num_columns)
        self._for_each_row(f"INSERT INTO {self.table(table)} ({names}) VALUES ({markers})", rows)

    def delete(self, table: str, keys: pa.Table) -> None:
        match = " AND ".join(f"{self.quoted(name)} = {self.MARKER}" for name in keys.column_names)
        self._for_each_row(f"DELETE FROM {self.table(table)} WHERE {match}", keys)

    def commit(self) -> None:
        self.execute("COMMIT")

    def _bound(self, sql: str, parameters: Parameters) -> tuple[str, list[Any] | None]:
        # A date is bound as text, which is also how a release keeps it.
        values = [parameters[name] for name in PLACEHOLDER.findall(sql)]
        return PLACEHOLDER.sub(self.MARKER, sql), [v.isoformat() if isinstance(v, date) else v for v in values]

    def _reading_cursor(self) -> Any:
        return self.driver.cursor()

    def _array(self, description: Sequence[Any], values: Sequence[Any]) -> pa.Array:
        try:
            return pa.array(values)
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # of mixed types; text loses nothing
            return pa.array([None if value is None else str(value) for value in values], pa.string())

    def _for_each_row(self, sql: str, rows: pa.Table) -> None:
        with closing(self.driver.cursor()) as cursor:
            for batch in rows.to_batches(BATCH_ROWS):
                cursor.executemany(sql, list(zip(*map(self._values, batch.columns), strict=True)))

    def _values(self, column: pa.Array) -> list[Any]:
        """As text, decimals are exact for every driver. Times are in UTC."""
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp("us"))
        is_text = pa.types.is_decimal(column.type) or pa.types.is_temporal(column.type)
        return (column.cast(pa.string()) if is_text else column).to_pylist()


class Sqlite(Connection):
    LOCK, BEGIN_READING, BEGIN_WRITING = "", "PRAGMA query_only = ON", "BEGIN IMMEDIATE"


class MySql(Connection):
    QUOTE, MARKER = "`", "%s"
    SETUP = ("SET time_zone = '+00:00'", "SET sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')")
    TIMESTAMP = 7  # the protocol's code for the one type that is an instant

    def _bound(self, sql: str, parameters: Parameters) -> tuple[str, list[Any] | None]:
        return super()._bound(sql.replace("%", "%%"), parameters)

    def _reading_cursor(self) -> Any:
        from pymysql.cursors import SSCursor

        return self.driver.cursor(SSCursor)  # the usual one loads the whole result

    def _array(self, description: Sequence[Any], values: Sequence[Any]) -> pa.Array:
        if description[1] == self.TIMESTAMP:
            values = [value.replace(tzinfo=UTC) if isinstance(value, datetime) else value for value in values]
        return super()._array(description, values)


class Postgres(Connection):
    """Through ADBC, which moves rows with binary COPY."""

    SETUP = ("SET TIME ZONE 'UTC'",)
    AS_THEY_ARE = re.compile("(small|big)int|integer|numeric|double precision|boolean|date|timestamp with.*|text")

    @staticmethod
    def open(engine: sa.Engine) -> Any:
        from adbc_driver_postgresql import dbapi
        from psycopg.conninfo import make_conninfo

        options: dict[str, Any] = engine.url.translate_connect_args(username="user", database="dbname")
        options.update(engine.url.query)
        return dbapi.connect(make_conninfo(**options), autocommit=True)

    def batches(self, sql: str, parameters: Parameters | None = None) -> Iterator[pa.Table]:
        if not PLACEHOLDER.search(sql):
            yield from self._result(sql, by_copy=True)
            return
        # COPY takes no bound values, and without it the driver would load the whole result.
        self.execute(f"DECLARE reading NO SCROLL CURSOR FOR {sql}", parameters)
        while fetched := list(filter(len, self._result(f"FETCH {BATCH_ROWS} FROM reading", by_copy=False))):
            yield from fetched
        self.execute("CLOSE reading")

    def _result(self, sql: str, by_copy: bool) -> Iterator[pa.Table]:
        from adbc_driver_manager import AdbcStatusCode, OperationalError

        with self.driver.cursor(adbc_stmt_kwargs={"adbc.postgresql.use_copy": str(by_copy).lower()}) as cursor:
            cursor.execute(sql)
            try:
                for batch in cursor.fetch_record_batch():
                    yield pa.table(list(map(_without_extension, batch.columns)), batch.schema.names)
            except (OSError, pa.ArrowInvalid) as error:  # once rows flow, the server's errors come as Arrow's
                raise OperationalError(str(error), status_code=AdbcStatusCode.IO) from None

    def all_columns(self, relation: str, parameters: Parameters) -> str:
        """Casts the types that would arrive as bytes, such as uuid, or as cents, as money does."""
        empty = f"(SELECT 1) AS one LEFT JOIN (SELECT * FROM {relation} LIMIT 0) AS src ON true"
        (blank,) = self.batches(f"SELECT src.* FROM {empty}", parameters)
        names = list(map(self.quoted, blank.column_names))
        types = ", ".join(f"pg_typeof(src.{name})::text AS c{n}" for n, name in enumerate(names))
        kinds = self.first_row(f"SELECT {types} FROM {empty}", parameters) or []
        casts = ["" if self.AS_THEY_ARE.fullmatch(k) else "::numeric" if k == "money" else "::text" for k in kinds]
        return ", ".join(f"src.{name}{cast} AS {name}" for name, cast in zip(names, casts, strict=True))

    def insert(self, table: str, rows: pa.Table, has_our_types: bool = False) -> None:
        if has_our_types:
            schema, _, name = table.rpartition(".")
            with self.driver.cursor() as cursor:
                cursor.adbc_ingest(name, rows.to_reader(COPY_ROWS), "append", db_schema_name=schema or None)
            return
        names = ", ".join(map(self.quoted, rows.column_names))
        self._with_staged(rows, f"INSERT INTO {self.table(table)} ({names}) SELECT {names} FROM pg_temp.staged")

    def delete(self, table: str, keys: pa.Table) -> None:
        match = " AND ".join(f"target.{name} = staged.{name}" for name in map(self.quoted, keys.column_names))
        self.execute("SET LOCAL random_page_cost = 1.1")  # the default scans the whole table for one row in a hundred
        statement = f"DELETE FROM {self.table(table)} AS target USING pg_temp.staged WHERE {match}"
        self._with_staged(keys, "ANALYZE pg_temp.staged", statement)

    def _with_staged(self, rows: pa.Table, *statements: str) -> None:
        """Binary COPY converts no types, so rows for a table that someone may have altered pass through another."""
        with self.driver.cursor() as cursor:
            cursor.adbc_ingest("staged", rows.to_reader(COPY_ROWS), "create", temporary=True)
        for step in (*statements, "DROP TABLE pg_temp.staged"):
            self.execute(step)

    def _bound(self, sql: str, parameters: Parameters) -> tuple[str, list[Any] | None]:
        numbers = iter(range(1, len(sql)))
        return PLACEHOLDER.sub(lambda _: f"${next(numbers)}", sql), super()._bound(sql, parameters)[1] or None


def _without_extension(column: pa.Array) -> pa.Array:
    """ADBC gives NUMERIC as text. It becomes a decimal, unless it is NaN or too long for one."""
    if not isinstance(column, pa.ExtensionArray):
        return column
    text = column.storage
    if getattr(column.type, "type_name", None) != "numeric":
        return text
    point = pc.find_substring(text, ".")
    places = pc.max(pc.if_else(pc.less(point, 0), 1, pc.subtract(pc.binary_length(text), point))).as_py() or 1
    try:
        return text.cast(pa.decimal128(38, min(places - 1, 38)))
    except pa.ArrowInvalid:
        return text
