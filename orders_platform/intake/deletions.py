"""Recognises the records that a replication tool or a feed marks as deleted."""

import re
from collections.abc import Callable, Container
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.chunks import shown
from orders_platform.intake.values import ids, times
from orders_platform.intake.values.respelling import respelled
from orders_platform.model.fields import TIME_PARTS
from orders_platform.settings.feeds import Feed

DELETED = "_deleted"
# Airbyte's, Fivetran's and Debezium's. The underscores count: a plain `deleted` can mean anything until a feed maps it.
MARKERS = {"_ab_cdc_deleted_at", "_fivetran_deleted", "__deleted"}
# Where `deleted_at` may not be null, the first or last day that its type holds stands for never. A zone can shift it.
NEVER = r"(000[01]|1000|1753|1899|1900|1969|1970|9999)-[0-9]{2}-[0-9]{2}.*"
LIVE = re.compile(rf"false|f|no|n|0|null|none|\\n|{NEVER}", re.IGNORECASE)
GONE = re.compile(r"true|t|yes|y|1|[0-9]{4}-[0-9]{2}-[0-9]{2}.*|[0-9]{10,}", re.IGNORECASE)  # a flag, or a time
KEPT = ("order_id", "updated_at")  # the other values of a deleted row are often placeholders


def marker_fields(extra_columns: Container[str]) -> set[str]:
    """The fields that say whether a record is deleted: a tool's marker, and the column that the feed maps."""
    return {DELETED} if "deleted" in extra_columns else {DELETED, "deleted"}


def mark_deletions(
    columns: dict[str, pa.Array], markers: set[str], feed: Feed, reject: Callable[[int, str], None]
) -> dict[str, pa.Array]:
    """Turns the markers' text into one boolean, and empties what a deleted record says beyond which order it is."""
    if not (marks := [_is_deleted(columns[field], reject) for field in sorted(markers & columns.keys())]):
        return columns
    deleted = reduce(pc.or_, marks)
    columns = {name: column for name, column in columns.items() if name not in markers}
    if feed.grain == "line_item":
        for row in pc.indices_nonzero(deleted).to_pylist():
            reject(row, "a line is marked as deleted, which does not say what is left of its order")
        return columns
    if not deleted.true_count:
        return columns | {DELETED: deleted}
    telling = _telling_values({name: pc.if_else(deleted, column, None) for name, column in columns.items()}, feed)
    emptied = {n: pc.if_else(deleted, telling.get(n), column) for n, column in columns.items() if n not in KEPT}
    return columns | emptied | {DELETED: deleted}


def _telling_values(columns: dict[str, pa.Array], feed: Feed) -> dict[str, pa.Array]:
    """The values by which a hold tells two orders of one id apart, less those that would cost a deletion its record."""

    def as_it_is(text: str, _: None) -> str:
        times.respell(text, None, feed.timestamp_format, feed.timezone)
        return text

    kept = {}
    if (customers := columns.get("customer_id")) is not None:
        kept["customer_id"] = pc.if_else(pc.match_substring_regex(customers, rf"\x00|{ids.ROUNDED}"), None, customers)
    if (codes := columns.get("currency")) is not None:
        kept["currency"] = pc.if_else(pc.match_substring_regex(codes, "^[A-Za-z]{3}$"), codes, None)
    if (moments := columns.get("order_ts")) is not None and columns.keys().isdisjoint(TIME_PARTS):
        moments = pc.if_else(pc.match_substring_regex(moments, f"^{NEVER}$"), None, moments)
        plain = times.ISO if feed.timestamp_format else f"{times.ISO}|{times.DIGITS}"
        is_plain = pc.match_substring_regex(moments, f"^({plain})$")
        kept["order_ts"] = respelled(moments, is_plain, as_it_is, reject=lambda *_: None)
    return kept


def _is_deleted(marks: pa.Array, reject: Callable[[int, str], None]) -> pa.BooleanArray:
    texts = [text for text in pc.unique(marks).drop_null().to_pylist() if not LIVE.fullmatch(text)]
    unclear = pa.array([text for text in texts if not GONE.fullmatch(text)], pa.string())
    for row in pc.indices_nonzero(pc.is_in(marks, unclear)).to_pylist():
        reject(row, f"deleted {shown(marks[row].as_py())} is not true, false or a time")
    return pc.is_in(marks, pa.array(filter(GONE.fullmatch, texts), pa.string()))
