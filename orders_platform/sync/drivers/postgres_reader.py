"""Reads PostgreSQL through ADBC, which turns a binary COPY into Arrow."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from orders_platform.settings.databases import PLACEHOLDER
from orders_platform.sync.drivers.connection import Connection, Parameters
from orders_platform.sync.drivers.decimals import as_decimals

AS_THEY_ARE = re.compile("(small|big)int|integer|numeric|double precision|boolean|text")


class PostgresReader(Connection):
    SETUP = ("SET TIME ZONE 'UTC'", "SET client_encoding = 'UTF8'")
    IS_FINITE = "{column}::text NOT LIKE '%infinity'"
    HAS_NO_TIME = "{column} IS NULL OR {column} = '-infinity'"

    @staticmethod
    def open(engine: sa.Engine) -> Any:
        from adbc_driver_postgresql import dbapi

        return dbapi.connect(conninfo(engine), autocommit=True)

    def batches(self, sql: str, parameters: Parameters | None = None) -> Iterator[pa.Table]:
        if not PLACEHOLDER.search(sql):
            yield from self._result(sql, by_copy=True)
            return
        # COPY takes no bound values, and without it the driver would load the whole result.
        self.execute(f"DECLARE reading NO SCROLL CURSOR FOR {sql}", parameters)
        yield from self._in_batches(lambda size: list(self._result(f"FETCH {size} FROM reading", by_copy=False)))
        self.execute("CLOSE reading")

    def cancel(self) -> None:
        self.driver.adbc_cancel()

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
        empty = f"(SELECT 1) AS one LEFT JOIN (SELECT * FROM {relation} LIMIT 0) AS src ON true"
        (blank,) = self.batches(f"SELECT src.* FROM {empty}", parameters)
        names = list(map(self.quoted, blank.column_names))
        types = ", ".join(f"pg_typeof(src.{name})::text AS c{n}" for n, name in enumerate(names))
        kinds = self.first_row(f"SELECT {types} FROM {empty}", parameters) or []
        return ", ".join(f"{_readable(f'src.{name}', kind)} AS {name}" for name, kind in zip(names, kinds, strict=True))

    def _bound(self, sql: str, parameters: Parameters) -> tuple[str, list[Any] | None]:
        numbers = iter(range(1, len(sql)))
        return PLACEHOLDER.sub(lambda _: f"${next(numbers)}", sql), super()._bound(sql, parameters)[1] or None


def conninfo(engine: sa.Engine) -> str:
    """The engine's address as libpq takes it."""
    from psycopg.conninfo import make_conninfo

    options: dict[str, Any] = engine.url.translate_connect_args(username="user", database="dbname")
    options.update(engine.url.query)
    return make_conninfo(**options)


def _readable(column: str, kind: str) -> str:
    """Casts the types that would arrive as bytes, such as uuid, or as cents, as money does."""
    if kind == "date" or kind.startswith("timestamp with"):
        return f"CASE WHEN isfinite({column}) THEN {column} END"  # Arrow has no `infinity`
    if AS_THEY_ARE.fullmatch(kind):
        return column
    return f"{column}::numeric" if kind == "money" else f"{column}::text"


def _without_extension(column: pa.Array) -> pa.Array:
    """ADBC gives NUMERIC as text."""
    if not isinstance(column, pa.ExtensionArray):
        return column
    return as_decimals(column.storage) if getattr(column.type, "type_name", None) == "numeric" else column.storage
