"""Whether tables that already exist can take our rows without loss and without being changed."""

import re
from collections.abc import Iterator
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from orders_platform.errors import Blocked
from orders_platform.lakehouse.fit_columns import as_table
from orders_platform.lakehouse.merge import quoted
from orders_platform.lakehouse.store import TableInfo
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.fields import ADDED_COLUMNS, BUSINESS

RANKING_COLUMNS = ("order_id", "ingestion_file_path", "ingestion_file_modified_ts", "job_run_id")
QUARANTINE_COLUMNS = ("job_run_id", "file_path", "record_number", "order_id", "reason", "raw_record")


def schema_faults(warehouse: Warehouse) -> list[str]:
    tables, extras = warehouse.tables, list(warehouse.settings.extra_columns)
    fact = warehouse.describe(tables.fact)
    # Orders reach the destination through the draft, so the draft must carry what the destination keeps.
    published = [name for name in warehouse.columns[tables.fact] if name in (fact.columns if fact else BUSINESS)]
    published = [name for name in published if name not in ADDED_COLUMNS]
    required = {
        tables.fact: [*RANKING_COLUMNS, *extras],
        tables.draft: [*RANKING_COLUMNS, "customer_id", "order_timestamp", *extras, *published],
        tables.quarantine: list(QUARANTINE_COLUMNS),
        tables.state: list(warehouse.columns[tables.state]),
    }
    infos = [info for table in required if (info := warehouse.describe(table))]
    return [fault for info in infos for fault in _faults(info, warehouse, required[info.name])]


def unfilled_columns(warehouse: Warehouse) -> list[str]:
    """The added columns that the draft lacks. A column of such a name in the destination is its owner's."""
    draft = warehouse.describe(warehouse.tables.draft)
    return [name for name in ADDED_COLUMNS if draft and name not in draft.columns]


def value_faults(warehouse: Warehouse, orders: DataFrame) -> list[str]:
    """The NOT NULL columns and CHECK constraints of draft and destination that these orders would break."""
    faults = []
    for table in (warehouse.tables.draft, warehouse.tables.fact):
        if not (info := warehouse.describe(table)):
            continue
        broken = {
            f"its NOT NULL column {column.name}": F.col(name).isNull()
            for name, column in info.columns.items()
            if not column.nullable and name in warehouse.columns[table] and name not in unfilled_columns(warehouse)
        } | {
            f"its constraint {key.split('.')[-1]} ({check})": ~F.coalesce(F.expr(check), F.lit(False))
            for key, check in info.properties.items()
            if key.startswith("delta.constraints.")
        }
        if broken:
            rows = as_table(orders, info)
            example = [F.min(F.when(is_broken, F.col("order_id"))) for is_broken in broken.values()]
            found = rows.agg(*(column.alias(f"_{n}") for n, column in enumerate(example))).collect()[0]
            faults += [f"{table}: order {one!r} breaks {rule}" for rule, one in zip(broken, found, strict=True) if one]
    return faults


def text_faults(warehouse: Warehouse, table: str, name: str, kind: str) -> list[str]:
    """Says if a column that is stored as text has a value that is not of its declared type."""
    info, stored = warehouse.describe(table), warehouse.stored_columns(table)
    if kind == "string" or not info or not stored or name not in info.columns or info.columns[name].type != "string":
        return []
    value = F.col(quoted(info.columns[name].name))
    unreadable = stored.from_stored(warehouse.store.read(table)).where(
        value.isNotNull() & value.try_cast(kind).isNull()
    )
    return [
        f"{table}.{name} has the text {row[0][:40]!r}, which is not of the type {kind}; "
        f"declare it as a string, or first drop it with `orders tables drop-column {name}`"
        for row in unreadable.select(value).limit(1).collect()
    ]


def require_readable(warehouse: Warehouse, columns: list[tuple[str, str]]) -> None:
    """Stops unless each of these tables' columns can be read as the type that the settings give it."""
    for table, name in columns:
        info, kind = warehouse.describe(table), warehouse.columns[warehouse.tables.fact][name]
        assert info
        if not holds(stored := info.columns[name].type, kind):
            raise Blocked(
                f"{table}.{name} is {stored}, which cannot hold every {kind} value.",
                f"Declare {name} under [extra_columns] as it is stored, or convert it with "
                f"`orders tables alter-column {name}`. Nothing was written.",
            )
        if faults := text_faults(warehouse, table, name, kind):
            raise Blocked(f"{faults[0]}.", "Its type is set under [extra_columns]. Nothing was written.")


def _faults(info: TableInfo, warehouse: Warehouse, required: list[str]) -> Iterator[str]:
    ours, extras = warehouse.columns[info.name], warehouse.settings.extra_columns
    if info.name != warehouse.tables.state:  # Spark never writes the state of a folder warehouse
        for feature in info.unwritable:
            yield f'{info.name} uses {feature}, which the embedded engine cannot write; set engine = "spark"'
    for name in dict.fromkeys(required):
        if name not in info.columns:
            hint = f"; add it with `orders tables add-column {name} --dry-run`, then --yes" if name in extras else ""
            yield f"{info.name} has no column {name}{hint}"
    for name, column in info.columns.items():
        if name not in ours or name in unfilled_columns(warehouse):
            if not column.nullable and not column.is_generated:
                yield f"{info.name}.{column.name} is NOT NULL, and the platform has no value for it"
        elif not holds(column.type, ours[name]):
            yield f"{info.name}.{column.name} is {column.type}, which cannot hold every {ours[name]} value"


def holds(theirs: Any, ours: str) -> bool:
    if theirs == ours:
        return True
    if not isinstance(theirs, str):
        return False
    if decimal := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", theirs):
        whole, scale = int(decimal[1]) - int(decimal[2]), int(decimal[2])
        if money := re.fullmatch(r"decimal\(\d+,(\d)\)", ours):
            return whole >= 16 and scale >= int(money[1])
        return ours == "long" and whole >= 19
    wider = {"timestamp": {"timestamp_ntz"}, "date": {"timestamp", "timestamp_ntz", "string"}}
    return theirs in wider.get(ours, {"string"})
