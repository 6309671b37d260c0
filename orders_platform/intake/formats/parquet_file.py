"""Reads a Parquet file as chunks of records. Only the columns that hold a field are read, and all of them by Arrow."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.chunks import Chunk, Items, Refused
from orders_platform.intake.column_mapping import SOURCE, Layout, Shape
from orders_platform.intake.formats.content import Content, require_modest_packing
from orders_platform.intake.formats.csv_header import Header
from orders_platform.intake.formats.csv_rows import Rows
from orders_platform.intake.formats.typed_columns import as_text, is_number, is_plain
from orders_platform.intake.table_rows import as_chunk, map_columns, records_only
from orders_platform.model.fields import ITEM_FIELDS

if TYPE_CHECKING:
    import pyarrow.parquet as pq

BATCH_ROWS = 65_536
LEAST_ROW_BYTES = 20  # as text; a run of equal rows takes no room at all in the file


def ends_with_footer(content: Content) -> bool:
    return content.size > 8 and content.tail(4) == b"PAR1"


def read_parquet(content: Content, layout: Layout, shape: Shape) -> Iterator[Chunk]:
    import pyarrow.parquet as pq

    shape.dialect["format"] = "parquet"
    if not content.size:
        return
    try:
        file = pq.ParquetFile(content.stream, coerce_int96_timestamp_unit="us", buffer_size=1 << 20, pre_buffer=False)
        require_modest_packing(content.size, _unpacked_size(file.metadata))
        yield from _chunks(file, layout, shape)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
            raise  # the store's fault; Arrow reports damaged bytes as a bare OSError
        raise Refused(f"the Parquet data is broken or cut off ({error}); ask for the file again") from error


def _chunks(file: "pq.ParquetFile", layout: Layout, shape: Shape) -> Iterator[Chunk]:
    names = _flattened(file.schema_arrow.empty_table()).column_names
    found = map_columns(Header("", names), layout, shape)
    del shape.dialect["separator"], shape.dialect["header_line"]
    wanted = list(dict.fromkeys(names[position] for position in found.values()))
    positions = {field: wanted.index(names[position]) for field, position in found.items()}
    outermost = [name for name in file.schema_arrow.names if any(f"{one}.".startswith(f"{name}.") for one in wanted)]
    instants = {column.path for column in file.schema if column.physical_type == "INT96"}  # Spark's, always in UTC
    for batch in file.iter_batches(BATCH_ROWS, columns=outermost, use_threads=False):
        table = _flattened(pa.table(batch))
        columns = {name: table[name].chunk(0) for name in wanted}
        columns |= {name: columns[name].cast(pa.timestamp("us", "UTC")) for name in instants.intersection(wanted)}
        if batch.num_rows and (chunk := _as_chunk(columns, positions, layout, shape)).size:
            yield chunk


def _as_chunk(columns: dict[str, pa.Array], positions: dict[str, int], layout: Layout, shape: Shape) -> Chunk:
    typed = list(columns.values())
    kinds = {field: typed[at].type for field, at in positions.items() if not field.startswith(SOURCE)}
    items = typed[positions["items"]] if "items" in kinds and _holds_objects(kinds["items"]) else None
    texts = [
        # In place of a list of items stands its row's number, which tells later what rows are left.
        pa.array(np.arange(len(typed[0]))).cast(pa.string())
        if column is items
        else as_text(name, column, layout.fields_of(name), layout, keep_zone="order_time" in positions)
        for name, column in columns.items()
    ]
    rows = Rows(texts)
    # A row with a typed time is a record. Others may be the titles and totals of a spreadsheet that was converted.
    times = typed[positions["order_ts"]] if "order_ts" in kinds else pa.nulls(1)
    if layout.sources or times.null_count or not pa.types.is_temporal(times.type):
        rows = records_only(Rows([column.fill_null("") for column in texts]), positions, layout, shape)
        rows = Rows([pc.if_else(pc.equal(column, ""), None, column) for column in rows.columns])
    flat = {field: at for field, at in positions.items() if items is None or field != "items"}
    chunk = as_chunk(rows, flat, layout, shape)
    chunk.numbers |= {field for field, kind in kinds.items() if is_number(kind)}
    if not layout.sources:
        chunk.plain = {field for field, kind in kinds.items() if is_plain(field, kind, texts[positions[field]], layout)}
    if items is not None:
        chunk.items = _items(items.take(rows.columns[positions["items"]].cast(pa.int64())), layout, shape)
    return chunk


def _items(lists: pa.Array, layout: Layout, shape: Shape) -> Items:
    items = Items(pc.list_value_length(lists).fill_null(0).to_numpy(), {})
    objects = lists.flatten()
    table = _flattened(pa.table(objects.flatten(), names=objects.type.names))
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not (fields := [field for field in layout.fields_of(name) if field in ITEM_FIELDS]):
            shape.unknown_item_keys.add(name)
        for field in fields:
            if field in items.columns:
                raise Refused(f"two keys of its items hold {field}; remove or rename one", "column_twice")
            shape.mapping[field] = name
            items.columns[field] = as_text(name, column.combine_chunks(), fields, layout)
            items.numbers |= {field} if is_number(column.type) else set()
    return items


def _holds_objects(kind: pa.DataType) -> bool:
    return (pa.types.is_list(kind) or pa.types.is_large_list(kind)) and pa.types.is_struct(kind.value_type)


def _flattened(table: pa.Table) -> pa.Table:
    """Each field of a struct becomes a column, such as `customer.id`."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def _unpacked_size(metadata: "pq.FileMetaData") -> int:
    stored = sum(metadata.row_group(number).total_byte_size for number in range(metadata.num_row_groups))
    return max(stored, metadata.num_rows * LEAST_ROW_BYTES)
