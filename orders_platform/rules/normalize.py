"""Turns text records into typed orders, each with the reasons, if any, for which it is rejected."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from orders_platform.model.fields import FIELDS, ITEM_FIELDS, field_kinds, value_columns
from orders_platform.rules.by_feed import by_feed
from orders_platform.rules.faults import Fault, faults, in_year_window
from orders_platform.rules.field_types import as_sent, with_feed_defaults, with_latest_update, with_types
from orders_platform.rules.local_dates import order_date
from orders_platform.rules.money import with_item_sums
from orders_platform.rules.totals import with_totals
from orders_platform.settings.feeds import Feed
from orders_platform.settings.model import Settings


def normalize(
    records: DataFrame,
    settings: Settings,
    currencies: Sequence[str] | None = None,
    feeds: Sequence[Feed] | None = None,
) -> DataFrame:
    """One row for each record, where `reason` is null if it is valid. File summaries pass through.

    The records' `_feed` is a position in `feeds`, which are the settings' own unless given.
    """
    feeds = feeds or settings.all_feeds
    rows = with_latest_update(with_item_sums(records), feeds)
    orders = with_totals(with_types(with_feed_defaults(rows, feeds), settings, feeds), settings.rules, feeds)
    orders = orders.withColumn("_deleted", F.coalesce("_deleted", F.lit(False)))

    def is_stated(name: str) -> Column:
        return F.col(f"_{name}_plain").isNotNull() & ~by_feed(feeds, lambda feed: feed.rows_add_up, "boolean")

    has_lines = by_feed(feeds, lambda feed: feed.grain == "line_item", "boolean")
    found = faults(settings, feeds, currencies)
    rejected = F.col("record_number").isNotNull() & reduce(or_, (fault.when for fault in found))
    return orders.withColumn("_rejected", rejected).select(
        "file_id",
        "record_number",
        *(value.alias(name) for name, value in _values(settings).items()),
        *(F.when(F.col("_rejected"), why).alias(name) for name, why in _reject_columns(found, settings).items()),
        "summary",
        (has_lines & ~is_stated("total_amount") & F.col("total_amount").isNotNull()).alias("_summed_lines"),
        is_stated("discount_amount").alias("_stated_discount"),
        is_stated("tax_amount").alias("_stated_tax"),
        "_tax_included",
        "_discount_included",
        "_deleted",
    )


def _values(settings: Settings) -> dict[str, Column]:
    extras = settings.extra_columns
    values = {name: F.col(name) for name in value_columns(extras)}
    # A reject keeps no time outside the window, because some are beyond what readers of the quarantine can hold.
    for name in (field.column for field in FIELDS if field.kind == "timestamp" and field.name not in extras):
        values[name] = F.when(in_year_window(settings.rules, F.col(name)), F.col(name))
    zone = settings.rules.reporting_timezone
    values["order_date"] = order_date(values["order_timestamp"], F.col("_order_ts_plain"), zone)
    if "refunded_amount" not in extras:
        values["refunded_amount"] = F.abs("refunded_amount")  # senders write it with either sign
    if "reverses_order_id" not in extras:
        values["reverses_order_id"] = F.lit(None).cast("string")  # known only once versions are compared
    return values


def _reject_columns(found: list[Fault], settings: Settings) -> dict[str, Column]:
    """A line that could not be split into fields lacks them all, so it has only the reader's problem."""
    unparsed = F.col("line").isNotNull()
    reasons = F.concat_ws("; ", *(F.when(fault.when, fault.reason) for fault in found))
    codes = F.concat_ws(",", *(F.when(fault.when, fault.code) for fault in found))
    codes = F.when(unparsed, F.col("_problem_codes")).otherwise(codes)
    sent = [as_sent(name, settings).alias(name) for name in field_kinds(settings.extra_columns)]
    items = F.transform("items", lambda item: F.struct(*(item[name].alias(name) for name in ITEM_FIELDS)))
    return {
        "reason": F.when(unparsed, F.col("problem")).otherwise(reasons),
        "reject_codes": F.array_join(F.array_distinct(F.split(codes, ",")), ","),
        "raw_record": F.coalesce("line", F.to_json(F.struct(*sent, items.alias("items")))),
    }
