"""Fits rows to a table by column name, in both directions."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructType

from orders_platform.lakehouse.merge import quoted
from orders_platform.lakehouse.store import TableInfo
from orders_platform.model.fields import ADDED_COLUMNS, schema_json


def as_ours(rows: DataFrame, columns: Mapping[str, Any]) -> DataFrame:
    """Exactly these columns, of these types; null where `rows` has none."""
    present = {field.name.lower(): field.dataType for field in rows.schema}
    selected = []
    for field in StructType.fromJson(schema_json(columns)):
        kind = present.get(field.name.lower())
        value = F.col(quoted(field.name)) if kind else F.lit(None)
        if field.name in ADDED_COLUMNS and kind == StringType() and kind != field.dataType:
            value = value.try_cast(field.dataType)  # the table's owner may keep any text under this name
        selected.append((value if kind == field.dataType else value.cast(field.dataType)).alias(field.name))
    return rows.select(*selected)


def as_table(rows: DataFrame, table: TableInfo) -> DataFrame:
    """The table's columns in its order, less those that it computes itself."""
    given = {name.lower() for name in rows.columns}
    columns = {c.name: c.type for key, c in table.columns.items() if key in given or not c.is_generated}
    return as_ours(rows, columns)
