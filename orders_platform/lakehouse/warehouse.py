"""The tables of one set of settings, and the Spark session, which starts when first needed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from orders_platform.engines.choice import engine_for
from orders_platform.engines.engine import SessionFactory, plain_session
from orders_platform.intake.contents import list_order_files
from orders_platform.intake.discovery import Listing
from orders_platform.lakehouse.folder_store import FolderStore
from orders_platform.lakehouse.schemas import growing_tables, table_columns
from orders_platform.lakehouse.store import Store, TableInfo, Where
from orders_platform.lakehouse.stored_columns import StoredColumns
from orders_platform.lakehouse.table_changes import TableChanges
from orders_platform.model.fields import money_type
from orders_platform.settings import Settings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

TIMESTAMP = pa.timestamp("us", "UTC")
ARROW_TYPES = {
    "string": pa.string(),
    "long": pa.int64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": TIMESTAMP,
}


class Warehouse:
    def __init__(self, settings: Settings, factory: SessionFactory, cleanup: ExitStack) -> None:
        self.settings, self.tables = settings, settings.tables
        self.engine, self.columns = engine_for(settings), table_columns(settings)
        self.store: Store
        if settings.catalog:
            from orders_platform.lakehouse.catalog_store import CatalogStore

            self.store = CatalogStore(settings, lambda: self.spark)
        else:
            self.store = FolderStore(settings, lambda: self.spark, cleanup)
        self._factory, self._cleanup = factory, cleanup
        self.forget()

    def forget(self) -> None:
        """Drops what is remembered of the tables' definitions, so that they are read again."""
        self._columns: dict[str, StoredColumns] = {}
        self.changes = TableChanges(self)

    @cached_property
    def spark(self) -> SparkSession:
        return self._cleanup.enter_context(self.engine.session(self._factory))

    def list_source(self) -> Listing:
        return self.at_source(partial(list_order_files, self.settings), Listing)

    def at_source[Result](self, function: Callable[[], Result], result_type: type[Result]) -> Result:
        """Runs a function where the source can be seen: here if possible, as that needs no Spark session."""
        source, spark = self.settings.source, self.settings.spark
        if self.engine.is_remote and (spark.list_on_worker or not ("://" in source or os.path.isdir(source))):
            from orders_platform.engines.on_worker import on_worker

            return on_worker(self.spark, function, result_type)
        return function()

    def stored_columns(self, table: str) -> StoredColumns | None:
        """How the table stores its columns. None if there is no such table."""
        if table not in self._columns and (info := self.store.describe(table)):
            self._columns[table] = StoredColumns(self, info)
        return self._columns.get(table)

    def describe(self, table: str) -> TableInfo | None:
        columns = self.stored_columns(table)
        return columns.describe() if columns else None

    def current_table(self) -> str:
        """The table with one row for each order."""
        if self.describe(self.tables.current):
            return self.tables.current
        self.changes.require_not_recycled(self.tables.current)
        return self.tables.fact

    def ensure(self, table: str, columns: dict[str, Any] | None = None) -> TableInfo:
        """Creates the table if it is missing. The draft and the destination are never altered."""
        if not self.describe(table):
            self.store.create(table, columns or self.columns[table])
        info = self.describe(table)
        assert info
        missing = {name: kind for name, kind in self.columns.get(table, {}).items() if name not in info.columns}
        if missing and info.is_ours and table in growing_tables(self.tables):
            for name, kind in missing.items():
                self.store.add_column(table, name, kind)
            del self._columns[table]
            return self.ensure(table)
        return info

    def read(self, table: str) -> DataFrame:
        """The table in our columns and types, whatever its own are. Empty if it does not exist."""
        from orders_platform.lakehouse.erasures import with_tokens
        from orders_platform.lakehouse.fit_columns import as_ours

        if columns := self.stored_columns(table):
            rows = columns.from_stored(self.store.read(table))
            if columns.stored.append_only:  # an erasure could not rewrite it
                return with_tokens(self, as_ours(rows, self.columns_of(table)))
        else:
            self.changes.require_not_recycled(table)
            rows = self.spark.range(0)
        return as_ours(rows, self.columns_of(table))

    def columns_of(self, table: str) -> dict[str, str]:
        """Our columns for a table. Those that copy the destination's rows have the destination's."""
        return self.columns.get(table) or self.columns[self.tables.fact]

    def frame(self, rows: pa.Table) -> DataFrame:
        """A small table on the driver as a DataFrame."""
        from pyspark.sql.pandas.types import from_arrow_schema

        return self.spark.createDataFrame(rows, from_arrow_schema(rows.schema))

    def computed(self, rows: DataFrame) -> DataFrame:
        """Works rows out once, for a reader, who may write no scratch data.

        An engine whose joins must fit in memory also needs to know their number, to hold the smaller side.
        """
        if self.engine.joins_spill:
            # Otherwise Spark plans them anew for each use, which takes minutes. Serverless compute cannot cache.
            may_be_serverless = self.settings.spark.url in ("databricks", "existing")
            return rows if may_be_serverless else rows.localCheckpoint()
        folder = self._cleanup.enter_context(TemporaryDirectory(prefix="orders-"))
        path = f"{self._cleanup.enter_context(self.engine.reachable(folder))}/rows"
        self.engine.write_scratch(rows, path)
        return self.spark.read.parquet(path) if os.path.exists(path) else self.spark.createDataFrame([], rows.schema)

    def append(self, table: str, rows: DataFrame) -> None:
        self.ensure(table)
        self.store.append(table, self._columns[table].to_stored(rows))

    def append_once(self, table: str, batch_id: str, rows: DataFrame) -> bool:
        """Appends a batch's rows in one commit, unless the table has them. Returns whether it did."""
        if is_new := not self.count(table, {"job_run_id": batch_id}):
            self.append(table, rows)
        return is_new

    def count(self, table: str, where: Where) -> int:
        return self.store.count(table, where) if self.describe(table) else 0

    def fetch(self, table: str, columns: Sequence[str], where: Where) -> pa.Table:
        """Bookkeeping rows, on the driver. A column that the table does not have yet is null."""
        schema = self._arrow_schema(table, columns)
        if not (info := self.describe(table)):
            return schema.empty_table()
        stored = [name for name in columns if name in info.columns]
        rows = self.store.fetch(table, stored, where).rename_columns(stored)
        return pa.table({name: rows[name] if name in stored else pa.nulls(len(rows)) for name in columns}).cast(schema)

    def record(self, table: str, columns: dict[str, list]) -> None:
        self.ensure(table)
        self.store.record(table, pa.table(columns, self._arrow_schema(table, list(columns))))

    def _arrow_schema(self, table: str, names: Sequence[str]) -> pa.Schema:
        scale = self.settings.rules.money_scale
        types = ARROW_TYPES | {money_type(scale): pa.decimal128(16 + scale, scale)}
        return pa.schema([(name, types[self.columns_of(table)[name]]) for name in names])


@contextmanager
def open_warehouse(settings: Settings, factory: SessionFactory = plain_session) -> Iterator[Warehouse]:
    """For reading. To write, also enter `pipeline.writer.writing`."""
    with ExitStack() as cleanup:
        yield Warehouse(settings, factory, cleanup)
