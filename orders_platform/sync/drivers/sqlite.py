"""SQLite, through Python's own driver."""

from collections.abc import Sequence
from contextlib import closing

import pyarrow as pa

from orders_platform.sync.drivers.connection import Connection, plain_values


class Sqlite(Connection):
    LOCK, BEGIN_READING, BEGIN_WRITING = "", "PRAGMA query_only = ON", "BEGIN IMMEDIATE"
    READS_IN_PARALLEL = False  # threads would wait for each other at every row

    def column_type(self, field: pa.Field, key: Sequence[str] = ()) -> str:
        # As a number, an amount would become a binary fraction.
        return "TEXT" if pa.types.is_decimal(field.type) else super().column_type(field, key)

    def keeps(self, column_type: str, values: pa.DataType) -> bool:
        if pa.types.is_timestamp(values):  # any column keeps its text, but readers cut that of a DATE
            return column_type.upper() != "DATE"
        return pa.types.is_floating(values) or super().keeps(column_type, values)

    def cancel(self) -> None:
        self.driver.interrupt()

    def insert(self, table: str, rows: pa.Table, has_our_types: bool = False) -> None:
        names, markers = ", ".join(map(self.quoted, rows.column_names)), ", ".join("?" * rows.num_columns)
        self._for_each_row(f"INSERT INTO {self.table(table)} ({names}) VALUES ({markers})", rows)

    def delete(self, table: str, keys: pa.Table) -> None:
        match = " AND ".join(f"{self.quoted(name)} = ?" for name in keys.column_names)
        self._for_each_row(f"DELETE FROM {self.table(table)} WHERE {match}", keys)

    def _for_each_row(self, sql: str, rows: pa.Table) -> None:
        with closing(self.driver.cursor()) as cursor:
            for batch in rows.to_batches(self.BATCH_ROWS):
                cursor.executemany(sql, zip(*(plain_values(c).to_pylist() for c in batch.columns), strict=True))
