"""Shows a table whose rows are never rewritten, such as the draft, with its extra columns as they are today.

Renaming a column or changing its type adds a stored column to such a table. Later rows go there, and earlier rows stay
where they are. The ledger lists the stored columns of each changed column, oldest first: after renaming `a` to `b`,
`{"a": [], "b": ["a", "b"]}`. A row has a value in at most one of them. A column with an empty list is gone.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from orders_platform.lakehouse.store import TableInfo
from orders_platform.model.fields import ADDED_COLUMNS, order_columns

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

    from orders_platform.lakehouse.warehouse import Warehouse


class StoredColumns:
    def __init__(self, warehouse: Warehouse, stored: TableInfo) -> None:
        self.stored = stored
        self.changed: dict[str, list[str]] = {}
        self.taken: set[str] = set()  # stored columns that a change has named, and so are not columns by themselves
        if stored.name in never_rewritten(warehouse) and _has_extra_columns(warehouse, stored):
            for record in warehouse.changes.done:
                for name, sources in record.change.stored_columns.get(stored.name, {}).items():
                    self.changed[name] = [source for source in sources if source in stored.columns]
                    self.taken |= {name, *sources}

    @property
    def sources(self) -> dict[str, list[str]]:
        """Each column of today, with the stored columns that hold its values."""
        plain = {name: [name] for name in self.stored.columns if name not in self.taken}
        return plain | {name: sources for name, sources in self.changed.items() if sources}

    def describe(self) -> TableInfo:
        columns = {name: self.stored.columns[sources[-1]] for name, sources in self.sources.items()}
        renamed = {name: replace(columns[name], name=name) for name in self.changed if name in columns}
        return replace(self.stored, columns=columns | renamed)

    def from_stored(self, rows: DataFrame) -> DataFrame:
        """The table's rows in the columns of `describe`."""
        if not self.changed:
            return rows
        return rows.select(*(self._value(name).alias(column.name) for name, column in self.describe().columns.items()))

    def to_stored(self, rows: DataFrame) -> DataFrame:
        """Rows in the columns of `describe`, as the table stores them."""
        from orders_platform.lakehouse.fit_columns import as_table

        places = {name: sources[-1] for name, sources in self.changed.items() if sources}
        rows = as_table(rows, self.describe())
        return as_table(rows.withColumnsRenamed(places), self.stored) if self.changed else rows

    def _value(self, name: str) -> Column:
        from pyspark.sql import functions as F

        from orders_platform.lakehouse.merge import quoted

        older, *later = (self.stored.columns[source] for source in self.sources[name])
        value = F.col(quoted(older.name))
        for column in later:  # step by step, as the other tables were converted
            value, older = F.coalesce(quoted(column.name), converted(value, older.type, column.type)), column
        return value


def never_rewritten(warehouse: Warehouse) -> list[str]:
    """The tables with extra columns from which the others are rebuilt."""
    tables = warehouse.tables
    return [tables.superseded, tables.as_sent, tables.held, tables.draft]


def stored_otherwise(warehouse: Warehouse) -> list[tuple[str, str]]:
    """Each table and extra column that it stores with another type than the settings say.

    A built-in column that once was an extra one counts too.
    """
    tables, draft = warehouse.tables, warehouse.describe(warehouse.tables.draft)
    names = {*warehouse.settings.extra_columns, *(name for name in ADDED_COLUMNS if draft and name in draft.columns)}
    types = warehouse.columns[tables.fact]
    return [
        (table, name)
        for table in (tables.fact, tables.current, tables.replaced, *reversed(never_rewritten(warehouse)))
        if (info := warehouse.describe(table))
        for name in sorted(names & info.columns.keys())
        if info.columns[name].type != types[name]
    ]


def stored_as(warehouse: Warehouse, table: str) -> str:
    """The table that a name stands for. Unless corrections are appended, `_current` is the destination itself."""
    return warehouse.current_table() if table == warehouse.tables.current else table


def converted(value: Column, old_type: Any, new_type: str) -> Column:
    """A value as another type. Times become ISO text, which the engines would otherwise spell differently."""
    from pyspark.sql import functions as F

    if new_type == "string" and old_type in ("timestamp", "timestamp_ntz"):
        return F.date_format(value, "yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'")
    return value if old_type == new_type else value.cast(new_type)


def _has_extra_columns(warehouse: Warehouse, stored: TableInfo) -> bool:
    """Most tables have none, which spares reading the ledger."""
    extras = warehouse.settings.extra_columns
    built_in = {name: kind for name, kind in warehouse.columns[stored.name].items() if name not in extras}
    built_in |= order_columns({}, warehouse.settings.rules.money_scale)
    return any(built_in.get(name) != column.type for name, column in stored.columns.items())
