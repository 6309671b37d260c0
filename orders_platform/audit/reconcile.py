"""Month-end: what the files held, in records and money, and where all of it went."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
from msgspec import Struct, field
from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as F

from orders_platform.audit.cut_orders import CutOrder, cut_orders
from orders_platform.audit.file_readings import Readings
from orders_platform.audit.month_figures import ClosedMonth, closed_within, in_words
from orders_platform.audit.record_outcomes import OUTCOMES, RecordOutcomes
from orders_platform.errors import OrdersError, SettingsError
from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.figures import KINDS, Sum
from orders_platform.pipeline.open_rejects import refused_files
from orders_platform.pipeline.redrops import omitted_orders
from orders_platform.pipeline.reporting_zone import require_reporting_zone
from orders_platform.rules.dedupe import without_keys
from orders_platform.rules.figures import kind, sums
from orders_platform.rules.ranking import by_another_job


class Line(Struct):
    """`read` is the sum of the `outcomes`, and the outcome `published` is the sum of the `kinds`."""

    feed: str
    currency: str | None
    read: Sum = field(default_factory=Sum)
    outcomes: dict[str, Sum] = field(default_factory=lambda: {outcome: Sum() for outcome in OUTCOMES})
    kinds: dict[str, Sum] = field(default_factory=lambda: {name: Sum() for name in KINDS})
    gone_from_file: Sum = field(default_factory=Sum)  # among the published


class GoneOrder(Struct):
    order_id: str
    file: str
    currency: str | None
    net_amount: Decimal | None


class Reconciliation(Struct):
    from_date: date | None
    to_date: date | None
    as_of: datetime | None
    lines: list[Line] = []
    closed_months: list[ClosedMonth] = []  # those that lie wholly in the period
    gone_from_file: list[GoneOrder] = []  # up to the limit; the lines count them all
    undated_rejects: dict[str, Sum] = {}  # by currency; left out of the lines, as they belong to no period
    refused_files: list[str] = []  # up to the limit
    refused_file_count: int = 0
    unread_files: list[str] = []  # in the source, but not read as order files; up to the limit
    unread_file_count: int = 0
    cut_orders: list[CutOrder] = []  # published, but only a cut-off upload had them
    other_jobs: dict[str, Sum] = {}  # rows of the destination that came from no file of ours, by currency
    compared_with: str | None = None  # the table that the published figures were held against
    differences: list[str] = []


def reconcile(
    warehouse: Warehouse, first: date | None, last: date | None, as_of: datetime | None = None, limit: int = 20
) -> Reconciliation:
    """The period is of order dates, and includes both ends."""
    if first and last and first > last:
        raise SettingsError(f"--from {first} is after --to {last}.", "Swap them.")
    result, outcomes = Reconciliation(first, last, as_of), RecordOutcomes(warehouse, as_of)
    require_reporting_zone(warehouse, History(warehouse) if as_of else outcomes.history)
    is_within = in_period(first, last)
    of_period = outcomes.unranked_records().where(is_within | F.col("order_date").isNull()) if first or last else None
    readings = Readings(warehouse, outcomes.history, of_period)
    records = outcomes.records(among=of_period and _to_be_ranked(readings, of_period))

    lines: dict[tuple[str, str], Line] = {}
    undated = F.col("order_date").isNull()
    counted = _each_once(readings, records).where(is_within | undated)
    keys = {"feed": F.col("_feed"), "outcome": F.col("_outcome"), "kind": kind(warehouse.settings.rules)}
    for row in _sums(warehouse, counted, **keys, undated=undated):
        if row.undated and (first or last):
            if row.outcome in ("rejected", "held"):
                result.undated_rejects.setdefault(row.currency or "", Sum()).add(row)
            continue
        line = lines.setdefault((row.feed, row.currency or ""), Line(row.feed, row.currency))
        line.read.add(row)
        line.outcomes[row.outcome].add(row)
        if row.outcome == "published":
            line.kinds[row.kind].add(row)
    result.lines = [lines[key] for key in sorted(lines)]

    if gone := _gone_from_file(readings, records.where(is_within), outcomes.unranked_records()):
        for row in _sums(warehouse, gone, feed=F.col("_feed")):
            lines.setdefault((row.feed, row.currency or ""), Line(row.feed, row.currency)).gone_from_file.add(row)
        named = gone.select("order_id", "_path", "currency", "net_amount").orderBy("order_id").limit(limit)
        result.gone_from_file = [GoneOrder(*row) for row in named.collect()]

    _note_what_is_missing(warehouse, outcomes.history, result, limit)
    result.differences += _ledger_differences(readings, outcomes)
    result.closed_months = closed_within(warehouse, outcomes.history, first or date.min, last or date.max, not as_of)
    result.differences += [text for closed in result.closed_months for text in closed.differences()]
    if not as_of:
        _compare_with_destination(warehouse, result, is_within)
    return result


def as_rows(result: Reconciliation, money_scale: int) -> pa.Table:
    """One row for each feed, currency and outcome, so that any column can be summed."""
    rows = [
        {"feed": line.feed, "currency": line.currency, "outcome": outcome}
        | {name: getattr(amounts, name) for name in Sum.__struct_fields__}
        | {f"net_{name}": part.net_amount for name, part in line.kinds.items() if outcome == "published"}
        for line in result.lines
        for outcome, amounts in line.outcomes.items()
        if amounts.records
    ]
    types = dict.fromkeys(("feed", "currency", "outcome"), pa.string())
    types |= dict.fromkeys((*Sum.__struct_fields__, *(f"net_{name}" for name in KINDS)), pa.decimal128(38, money_scale))
    return pa.Table.from_pylist(rows, pa.schema(types | dict.fromkeys(("records", "without_amount"), pa.int64())))


def in_period(first: date | None, last: date | None) -> Column:
    """Whether a row's `order_date` is between these days."""
    # As text, because PySpark cannot hand the year 1 to the JVM.
    ends = (F.lit(str(day)).cast("date") for day in (first or date.min, last or date.max))
    return F.col("order_date").between(*ends) if first or last else F.lit(True)


def _sums(warehouse: Warehouse, rows: DataFrame, **keys: Column) -> list[Row]:
    # A reject's currency can be any text, and each would make a line of its own.
    code = F.when(F.col("currency").rlike("^[A-Z]{3}$"), F.col("currency"))
    groups = rows.groupBy(code.alias("currency"), *(key.alias(name) for name, key in keys.items()))
    return groups.agg(*sums(warehouse.settings)).collect()


def _to_be_ranked(readings: Readings, records: DataFrame) -> DataFrame:
    """The ids whose outcome depends on ranking. Rejects without a date come from all of history, and few of them do."""
    valid = records.where(F.col("_reason").isNull()).select("order_id")
    deliveries = {reading.delivery for reading in readings.stand_ins}
    read_again = [reading for reading in readings.counted if reading.delivery in deliveries]
    return valid.union(readings.records_of(read_again, records).select("order_id")) if read_again else valid


def _each_once(readings: Readings, records: DataFrame) -> DataFrame:
    """Each record of each delivery once, with the outcome that counts for it."""
    counted = readings.records_of(readings.counted, records)
    if not (others := readings.stand_ins):
        return counted
    # A record that was rejected when its file was read again is still published from the earlier reading, and one
    # that was held may have been accepted since.
    stands = F.col("_outcome").isin("published", "merged")
    others_records = readings.records_of(others, records).where(stands | F.col("_time").isNotNull())
    best_first = Window.partitionBy("_delivery", "ingestion_record_number").orderBy(stands.desc(), F.desc("job_run_id"))
    standins = others_records.withColumn("_nth", F.row_number().over(best_first)).where(F.col("_nth") == 1).drop("_nth")
    key = ["_delivery", "ingestion_record_number"]
    standins = standins.join(counted.where(stands), key, "left_anti")
    return without_keys(counted, standins, key).unionByName(standins)


def _gone_from_file(readings: Readings, records: DataFrame, every_record: DataFrame) -> DataFrame | None:
    last, outdated = readings.redropped()
    if not outdated:
        return None
    published = readings.records_of(outdated, records).where(F.col("_outcome") == "published")
    return omitted_orders(
        published, readings.records_of(last, every_record), readings.records_of(outdated, every_record)
    )


def _note_what_is_missing(warehouse: Warehouse, history: History, result: Reconciliation, limit: int) -> None:
    """Notes what the sums cannot show: refused files, files that are not read, and orders with a cut-off id."""
    names = refused_files(warehouse, history)
    result.refused_files, result.refused_file_count = names[:limit], len(names)
    if not result.as_of:
        result.cut_orders = cut_orders(warehouse, history)
        with suppress(OrdersError):  # the tables can be reconciled without the source
            unread = sorted(warehouse.list_source().unread)
            result.unread_files, result.unread_file_count = unread[:limit], len(unread)


def _ledger_differences(readings: Readings, outcomes: RecordOutcomes) -> Iterator[str]:
    stored = {row[0]: row[1] for row in outcomes.unranked_records().groupBy("job_run_id").count().collect()}
    for batch_id, held in sorted(readings.records_by_batch.items()):
        if held != (found := stored.get(batch_id, 0)):
            yield f"batch {batch_id} read {held:,} records, but draft, superseded and quarantine have {found:,}"


def _compare_with_destination(warehouse: Warehouse, result: Reconciliation, is_within: Column) -> None:
    table = warehouse.current_table()
    info = warehouse.describe(table)
    if info and not {"order_date", "currency", "total_amount", "net_amount"} <= info.columns.keys():
        return
    result.compared_with = table
    expected: dict[str, Sum] = defaultdict(Sum)
    found: dict[str, Sum] = defaultdict(Sum)
    for line in result.lines:
        expected[line.currency or ""].add(line.outcomes["published"])
    for row in _sums(warehouse, warehouse.read(table).where(is_within), theirs=by_another_job()):
        (result.other_jobs if row.theirs else found).setdefault(row.currency or "", Sum()).add(row)
    for currency in sorted(expected.keys() | found.keys()):
        if expected[currency].headline != found[currency].headline:
            ours, theirs = in_words(expected[currency]), in_words(found[currency])
            result.differences.append(f"{currency or 'no currency'}: published {ours}; {table} has {theirs}")
