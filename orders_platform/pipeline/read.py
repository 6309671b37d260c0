"""Step 2: reads the batch's files on the workers, types their records, and gives each reject its reasons."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import msgspec
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from orders_platform.engines.choice import engine_for
from orders_platform.engines.sail_server import memory_gb
from orders_platform.errors import Blocked
from orders_platform.intake.arrow_records import record_schema
from orders_platform.intake.erasing.rows import Eraser
from orders_platform.intake.reader import Assignment, How, read_files, share_out
from orders_platform.intake.reader_process import processes_for, read_files_in_process
from orders_platform.intake.senders.recognition import feed_for
from orders_platform.lakehouse.erasures import eraser_for
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.batch import Batch
from orders_platform.model.files import BatchFile
from orders_platform.pipeline import batch_rows
from orders_platform.pipeline.batch_checkpoints import save_batch
from orders_platform.pipeline.tally import count_by_file, tally
from orders_platform.rules.normalize import normalize
from orders_platform.settings import Settings
from orders_platform.settings.feeds import Feed

PREVIEW_COLUMNS = ("order_id", "order_date", "status", "currency", "total_amount", "net_amount")


Keep = Callable[[str, DataFrame], DataFrame]  # stores rows under a name, and returns them as stored


def read_batch(warehouse: Warehouse, batch: Batch) -> None:
    """Reads the batch's files. It does nothing once the batch is on its way to the draft, which must not change."""
    if batch.reached("drafting"):
        return
    batch.stage = "picked"
    save_batch(warehouse, batch)
    read_into_scratch(warehouse, warehouse.settings, batch, reference_currencies(warehouse))
    batch.preview = preview(
        batch_rows.with_lineage(batch_rows.valid_records(warehouse, batch).limit(1000), warehouse, batch)
    )
    batch.stage = "normalized"
    save_batch(warehouse, batch)


def read_into_scratch(
    warehouse: Warehouse, settings: Settings, batch: Batch, currencies: Sequence[str] | None
) -> DataFrame:
    """Reads the batch's files under these settings, and saves their records as its scratch table `normalized`."""
    keep = partial(warehouse.store.save_scratch, batch.job_run_id)
    return read_records(warehouse.spark, settings, batch, currencies, keep, eraser_for(warehouse))


def read_records(
    spark: SparkSession,
    settings: Settings,
    batch: Batch,
    currencies: Sequence[str] | None,
    keep: Keep,
    eraser: Eraser | None = None,
) -> DataFrame:
    """Returns the records of the batch's files, and notes in the batch how each file was read.

    A worker stops at the start of a file that it recognises as a sender's export, because that sender's feed needs
    another plan. Such files are read in a second round, so a batch without any pays nothing for them.
    """

    def read(file_ids: Sequence[int], feeds: Sequence[Feed]) -> DataFrame:
        assignments = [_assignment(n, batch.files[n], feeds.index(feed_of[n])) for n in file_ids]
        records = _text_records(spark, settings, batch.source, assignments, feeds, eraser)
        return normalize(records, settings, currencies, feeds)

    feed_of = [settings.all_feeds[settings.feed_index(file.found.relative_path)] for file in batch.files]
    rows = keep("normalized", read(range(len(batch.files)), settings.all_feeds))
    counts = count_by_file(rows)
    for file_id, file in enumerate(batch.files):
        if export := counts[file_id].summary.export:
            feed_of[file_id] = feed_for(export, feed_of[file_id], settings.senders)
        file.sender = export.sender if export else None
        file.feed, file.meaning = feed_of[file_id].label, feed_of[file_id].meaning
    if recognised := [file_id for file_id, one in counts.items() if one.summary.outcome == "recognised"]:
        exports = read(recognised, _distinct(feed_of[file_id] for file_id in recognised))
        if len(recognised) < len(batch.files):
            exports = exports.unionByName(keep("unrecognised", rows.where(~F.col("file_id").isin(recognised))))
        rows = keep("normalized", exports)
        counts = count_by_file(rows)
    tally(batch, rows, counts, feed_of)
    return rows


def in_memory(_name: str, rows: DataFrame) -> DataFrame:
    """Keeps rows without writing anything, for a look at a few files."""
    return rows.sparkSession.createDataFrame(rows.toArrow(), rows.schema)


def reference_currencies(warehouse: Warehouse) -> list[str] | None:
    if not (table := warehouse.settings.rules.currency_table):
        return None
    info = warehouse.describe(table)
    if not info or "currency" not in info.columns:
        raise Blocked(f"There is no table {table} with a column `currency`.", "Create it, or unset `currency_table`.")
    return sorted(
        {code.strip().upper() for code in warehouse.store.fetch(table, ["currency"], {})[0].to_pylist() if code}
    )


def preview(orders: DataFrame) -> list[dict[str, str]]:
    return [
        row.asDict() for row in orders.select(*(F.col(c).cast("string") for c in PREVIEW_COLUMNS)).limit(5).collect()
    ]


def _assignment(file_id: int, file: BatchFile, feed: int) -> Assignment:
    return Assignment(file_id, file.found, feed, file.earlier_hash if file.earlier_read_by else None)


def _distinct(feeds: Iterable[Feed]) -> list[Feed]:
    return list({msgspec.json.encode(feed): feed for feed in feeds}.values())


def _text_records(
    spark: SparkSession,
    settings: Settings,
    source: str,
    assignments: list[Assignment],
    feeds: Sequence[Feed],
    eraser: Eraser | None,
) -> DataFrame:
    """The files' records as text, and after each file a row with its `summary`."""
    engine, how = engine_for(settings), How.of(settings, feeds)
    tasks, read = engine.reader_tasks(), read_files
    if engine.tasks_are_threads:
        processes = processes_for(assignments, feeds, tasks, memory_gb(settings))
        tasks, read = (processes, read_files_in_process) if processes > 1 else (1, read_files)
    shares = [msgspec.msgpack.encode(share) for share in share_out(assignments, tasks)]

    def read_shares(numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for batch in numbers for number in batch[0].to_pylist()):
            share = msgspec.msgpack.decode(shares[number], type=list[Assignment])
            records = read(source, share, how)
            yield from map(eraser.rows, records) if eraser else records

    schema = from_arrow_schema(record_schema(settings.extra_columns))
    # A range, unlike a repartition, puts exactly one share in each task.
    return spark.range(0, len(shares), 1, len(shares)).mapInArrow(read_shares, schema)  # type: ignore[arg-type]
