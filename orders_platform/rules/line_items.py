"""Folds the rows of a line-item file into one record for each order.

Sail keeps an object for each order to work out `collect_set`, `try_sum`, `first` or the maximum of booleans, which
takes several times the time and memory of the aggregates that are used here.
"""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from orders_platform.model.fields import built_in_amounts, field_kinds
from orders_platform.rules.by_feed import by_feed
from orders_platform.rules.field_types import timestamp, zone_of
from orders_platform.rules.money import exact
from orders_platform.rules.quality import is_reversal
from orders_platform.settings.feeds import Feed
from orders_platform.settings.model import Settings

NUMBER_WIDTH = 12
TOO_BIG = "9" * 30  # stands for a sum that no column can hold, so that its order is rejected


def fold_line_items(rows: DataFrame, settings: Settings, feeds: Sequence[Feed]) -> DataFrame:
    """Takes and returns the columns of `with_item_sums`. Rows without an order id stay apart."""
    keys = ["file_id", "_feed", "order_id"]
    apart = [F.when(F.col("order_id").isNull(), F.col("record_number")).alias("_apart")]
    if any(feed.reversals == "separate" for feed in feeds):
        # A refund under its sale's id is a record of its own, and must not be netted into the sale.
        is_separate = by_feed(feeds, lambda feed: feed.reversals == "separate", "boolean")
        time, whole_order = F.col("order_ts"), Window.partitionBy(*keys)
        sold_at = F.coalesce(F.min(F.when(F.col("_gross") >= 0, time)).over(whole_order), F.min(time).over(whole_order))
        is_refund = is_reversal(settings.rules, F.lit(False)) | ((F.col("_gross") < 0) & (time != sold_at))
        rows = rows.withColumn("_refunded_at", F.when(is_separate & is_refund, time))
        apart.append(F.col("_refunded_at"))

    amounts = built_in_amounts(settings.extra_columns)
    special = _problems(amounts, feeds) | {
        "record_number": F.min("record_number"),
        "_deleted": _any(F.col("_deleted")),
        "item_count": F.sum("item_count"),
        "_gross": _sum(F.col("_gross"), F.col("item_count").isNotNull()),
        "_has_item_discount": _any(F.col("_has_item_discount")),
        "_item_discount": _sum(F.col("_item_discount"), F.col("_has_item_discount")),
        "_has_item_tax": _any(F.col("_has_item_tax")),
        "_item_tax": _sum(F.col("_item_tax"), F.col("_has_item_tax")),
    }
    if field_kinds(settings.extra_columns)["updated_at"] == "timestamp":
        special["updated_at"] = _latest("updated_at", zone_of(feeds))
    if any(feed.rows_add_up for feed in feeds):
        special |= {
            name: F.when(_any(rows_add_up(feeds)), _sum_as_text(name)).otherwise(_first(name)) for name in amounts
        }
    texts = [name for name in rows.columns if name not in {*keys, *special, "items", "_refunded_at"}]
    folded = rows.groupBy(*keys, *apart).agg(
        *(column.alias(name) for name, column in special.items()), *(_first(name).alias(name) for name in texts)
    )
    return folded.withColumn("items", F.lit(None).cast(rows.schema["items"].dataType))


def rows_add_up(feeds: Sequence[Feed]) -> Column:
    return by_feed(feeds, lambda feed: feed.rows_add_up, "boolean")


def _problems(amounts: Sequence[str], feeds: Sequence[Feed]) -> dict[str, Column]:
    """The problems of an order's rows, and the fields on which they disagree."""
    must_agree = ~rows_add_up(feeds)
    disagreements = [
        *(_disagreement(name, F.when(must_agree, exact(F.col(name))), " (is it a line_amount?)") for name in amounts),
        _disagreement("currency", F.upper("currency")),
    ]
    numbered = F.concat(F.lit("record "), F.col("record_number").cast("string"), F.lit(": "), F.col("problem"))
    of_rows = F.array_join(F.slice(F.sort_array(F.collect_list(numbered)), 1, 20), "; ")
    codes_of_rows = F.array_join(F.sort_array(F.array_distinct(F.collect_list("_problem_codes"))), ",")
    disagrees = F.when(F.coalesce(*disagreements).isNotNull(), "rows_disagree")
    return {
        "problem": F.nullif(F.concat_ws("; ", F.nullif(of_rows, F.lit("")), *disagreements), F.lit("")),
        "_problem_codes": F.concat_ws(",", F.nullif(codes_of_rows, F.lit("")), disagrees),
    }


def _disagreement(name: str, value: Column, hint: str = "") -> Column:
    return F.when(F.min(value) != F.max(value), F.lit(f"{name} differs between the order's rows{hint}"))


def _first(name: str) -> Column:
    """The earliest value that is not null. A minimum over text is much faster than `min_by`."""
    number = F.lpad(F.coalesce(F.col("record_number"), F.lit(0)).cast("string"), NUMBER_WIDTH, "0")
    return F.substr(F.min(F.when(F.col(name).isNotNull(), F.concat(number, F.col(name)))), F.lit(NUMBER_WIDTH + 1))


def _latest(name: str, zone: Column | None) -> Column:
    """The text of the latest time. A text that is no time counts as the latest, so that the order is rejected."""
    nineteen_digits = (F.unix_micros(timestamp(F.col(name), zone)) + 2 * 10**18).cast("string")
    sortable = F.concat(F.coalesce(nineteen_digits, F.lit("9" * 19)), F.col(name))
    return F.substr(F.max(F.when(F.col(name).isNotNull(), sortable)), F.lit(20))


def _sum(amount: Column, expected: Column) -> Column:
    """Null if it is too large, or if a row that is `expected` to have the amount has none."""
    complete = F.count_if(expected & amount.isNull()) == 0
    whole = amount.cast("long").cast("decimal(16,0)")  # added apart, neither part can overflow
    return F.when(complete, exact(exact(F.sum(whole)) + exact(F.sum((amount - whole).cast("decimal(21,20)")))))


def _any(condition: Column) -> Column:
    return F.max(condition.cast("int")) == 1


def _sum_as_text(name: str) -> Column:
    total = _sum(exact(F.col(name)), F.col(name).isNotNull())
    return F.when(F.count(name) > 0, F.coalesce(total.cast("string"), F.lit(TOO_BIG)))
