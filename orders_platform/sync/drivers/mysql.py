"""MySQL and MariaDB, through PyMySQL. It is slow for each cell, so whole rows pass through it as one value."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.errors import Blocked
from orders_platform.settings.databases import PLACEHOLDER
from orders_platform.sync.database import split_name
from orders_platform.sync.drivers import mysql_rows
from orders_platform.sync.drivers.connection import Connection, Parameters, plain_values
from orders_platform.sync.drivers.exact_types import is_text

TEXT = "CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"  # its default takes `a` and `A` for one id
KEY_CHARACTERS = 750  # of all text columns of a key together
STATEMENT_ROWS, STATEMENT_BYTES = 2000, 1_000_000  # servers limit a statement's size


class MySql(Connection):
    QUOTE, MARKER = "`", "%s"
    SETUP = ("SET time_zone = '+00:00'", "SET sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')")
    HAS_NO_TIME = "{column} IS NULL OR {column} = 0"

    def column_type(self, field: pa.Field, key: Sequence[str] = ()) -> str:
        if is_text(field.type):
            return f"VARCHAR({KEY_CHARACTERS // len(key)}) {TEXT}" if field.name in key else f"LONGTEXT {TEXT}"
        return "DATETIME(6)" if pa.types.is_timestamp(field.type) else super().column_type(field, key)

    def require_transactions(self, table: str) -> None:
        schema, name = split_name(table)
        query = (
            "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine) WHERE "
            "table_schema = COALESCE(${schema}, DATABASE()) AND table_name = ${name} AND transactions = 'NO'"
        )
        if found := self.first_row(query, {"schema": schema, "name": name}):
            raise Blocked(
                f"The table {table} has the engine {found[0]}, which has no transactions.",
                "No row was changed. Give it the engine InnoDB.",
            )

    def first_row(self, sql: str, parameters: Parameters | None = None) -> list[Any] | None:
        description, row = self._described_row(sql, parameters)
        return row and list(map(mysql_rows.single_value, description, row))

    def batches(self, sql: str, parameters: Parameters | None = None) -> Iterator[pa.Table]:
        from pymysql.cursors import SSCursor

        columns = self._columns(sql, parameters)
        cursor = self.driver.cursor(SSCursor)  # the usual one loads the whole result
        cursor.execute(*self._bound(f"SELECT {mysql_rows.select_list(columns)} FROM ({sql}) AS q", parameters or {}))
        yield from self._in_batches(lambda size: mysql_rows.unpacked(cursor.fetchmany(size), columns))
        cursor.close()  # not after a failure: PyMySQL would first read the rest, from a connection that may be gone

    def insert(self, table: str, rows: pa.Table, has_our_types: bool = False) -> None:
        names = ", ".join(map(self.quoted, rows.column_names))
        self._with_rows(f"INSERT INTO {self.table(table)} ({names}) VALUES ", rows)

    def delete(self, table: str, keys: pa.Table) -> None:
        names = ", ".join(map(self.quoted, keys.column_names))
        self._with_rows(f"DELETE FROM {self.table(table)} WHERE ({names}) IN (", keys, ")")

    def cancel(self) -> None:
        with closing(self.open(self.engine)) as other, closing(other.cursor()) as cursor:
            cursor.execute("KILL QUERY %s", [self.driver.thread_id()])

    def _bound(self, sql: str, parameters: Parameters) -> tuple[str, list[Any] | None]:
        """PyMySQL writes values into the statement. As hex digits, a text cannot become SQL wherever it stands."""
        texts = {name: value for name, value in parameters.items() if value and isinstance(value, str)}
        sql = PLACEHOLDER.sub(lambda m: f" _utf8mb4 0x{texts[m[1]].encode().hex()} " if m[1] in texts else m[0], sql)
        return super()._bound(sql, parameters)

    def _described_row(self, sql: str, parameters: Parameters | None) -> tuple[Any, Any]:
        with closing(self.driver.cursor()) as cursor:
            cursor.execute(*self._bound(sql, parameters or {}))
            return cursor.description, cursor.fetchone()

    def _columns(self, sql: str, parameters: Parameters | None) -> list[mysql_rows.Column]:
        empty = f"(SELECT 1) AS one LEFT JOIN (SELECT * FROM ({sql}) AS q LIMIT 0) AS q ON true"
        description, _ = self._described_row(f"SELECT q.* FROM {empty}", parameters)
        names = [f"q.{self.quoted(column[0])}" for column in description]
        select = ", ".join(f"CHARSET(CONCAT({name}))" for name in names)
        charsets = self.first_row(f"SELECT {select} FROM {empty}", parameters) or []
        return list(map(mysql_rows.column, description, names, charsets))

    def _with_rows(self, before: str, rows: pa.Table, after: str = "") -> None:
        """Runs a statement that lists rows, as often as their number needs."""
        with closing(self.driver.cursor()) as cursor:
            for batch in filter(len, rows.to_batches(self.BATCH_ROWS)):
                cells = (_literals(column, cursor) for column in batch.columns)
                lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace", null_replacement="NULL")
                size = max(1, min(STATEMENT_ROWS, STATEMENT_BYTES // pc.max(pc.binary_length(lines)).as_py()))
                for start in range(0, len(lines), size):
                    cursor.execute(f"{before}({'),('.join(lines.slice(start, size).to_pylist())}){after}")


def _literals(column: pa.Array, cursor: Any) -> pa.Array:
    """The values as SQL. The driver escapes each distinct text."""
    if is_text(column.type):
        encoded = column.dictionary_encode()
        escaped = [cursor.mogrify("%s", [text]) for text in encoded.dictionary.to_pylist()]
        return pa.array(escaped, pa.string()).take(encoded.indices)
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        return column.cast(pa.string())
    if pa.types.is_decimal(column.type):  # in quotes, or with an exponent, it would be compared as a binary fraction
        exact = rf"CAST('\0' AS DECIMAL({column.type.precision}, {column.type.scale}))"
        return pc.replace_substring_regex(column.cast(pa.string()), "^.*E.*$", exact)
    return pc.binary_join_element_wise("'", plain_values(column).cast(pa.string()), "'", "")
