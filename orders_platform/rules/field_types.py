"""Gives each field of a text record its type. A value that does not have that type becomes null."""

from collections.abc import Callable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from orders_platform.model.fields import AMOUNT_FIELDS, FIELDS, TIME_FIELDS, built_in_amounts, field_kinds
from orders_platform.rules.by_feed import by_feed
from orders_platform.rules.money import cents, exact, rounded
from orders_platform.settings.feeds import Feed
from orders_platform.settings.model import Settings


def with_feed_defaults(records: DataFrame, feeds: Sequence[Feed]) -> DataFrame:
    """Applies `id_prefix`, `guest_customer_id` and `currency`. A partial update gets no value that it did not send."""

    def text(setting: Callable[[Feed], str | None]) -> Column:
        return by_feed(feeds, setting, "string")

    guest = text(lambda feed: None if feed.updates == "partial" else feed.guest_customer_id)
    currency = text(lambda feed: None if feed.updates == "partial" else feed.currency)
    return records.withColumns({
        **{f"_{name}_sent": F.col(name) for name in ("order_id", "customer_id", "currency")},
        "order_id": F.when(F.col("order_id").isNotNull(), F.concat(text(lambda feed: feed.id_prefix), "order_id")),
        "customer_id": F.coalesce("customer_id", guest),
        "currency": F.upper(F.coalesce("currency", currency)),
    })  # fmt: skip


def with_latest_update(records: DataFrame, feeds: Sequence[Feed]) -> DataFrame:
    """Gives an order whose rows differ in `updated_at` the latest. One that is no time wins, and rejects the order."""
    if not any(feed.grain == "line_item" for feed in feeds):
        return records

    def sortable(text: Column) -> Column:
        nineteen_digits = (F.unix_micros(timestamp(text, zone_of(feeds))) + 2 * 10**18).cast("string")
        return F.when(text.isNotNull(), F.concat(F.coalesce(nineteen_digits, F.lit("9" * 19)), text))

    latest = F.substr(F.array_max(F.transform("_updates", sortable)), F.lit(20))
    return records.withColumn("updated_at", F.when(F.col("_updates").isNull(), F.col("updated_at")).otherwise(latest))


def with_types(records: DataFrame, settings: Settings, feeds: Sequence[Feed]) -> DataFrame:
    """Types the fields. `_NAME_plain` keeps the text that the reader made of each, where typing can lose it.

    `_NAME_exact` is an amount before rounding.
    """
    zone = zone_of(feeds)
    typed: dict[str, Callable[[Column], Column]] = {
        "integer": _integer,
        "money": lambda text: rounded(text, F.col("currency"), settings.rules.money_scale),
        "boolean": _boolean,
        "date": lambda text: timestamp(text, None).cast("date"),
        "timestamp": lambda text: timestamp(text, zone),
    }
    stored_as = {field.name: field.column for field in FIELDS}
    kinds = {name: kind for name, kind in field_kinds(settings.extra_columns).items() if kind != "string"}
    columns = {f"_{name}_plain": F.col(name) for name in (*AMOUNT_FIELDS, *TIME_FIELDS, *kinds)}
    columns |= {stored_as.get(name, name): typed[kind](F.col(name)) for name, kind in kinds.items()}
    columns |= {f"_{name}_exact": exact(F.lit(None)) for name in AMOUNT_FIELDS}
    for name in built_in_amounts(settings.extra_columns):
        short = F.col(f"_short_{name}")  # as the reader has typed it
        columns[name] = F.when(short.isNull(), columns[name]).otherwise(cents(short, settings.rules.money_scale))
        columns[f"_{name}_exact"] = F.when(short.isNull(), exact(F.col(name))).otherwise(exact(short))
    return records.withColumns(columns)


def as_sent(name: str, settings: Settings) -> Column:
    """A field's text as its file had it, for messages and the quarantine."""
    if name in (*AMOUNT_FIELDS, *TIME_FIELDS, "order_id", "customer_id", "currency"):
        return F.col(f"_{name}_sent")
    return F.col(name if field_kinds(settings.extra_columns)[name] == "string" else f"_{name}_plain")


def zone_of(feeds: Sequence[Feed]) -> Column | None:
    """The zone of times without an offset; None if it is UTC for every feed."""
    if any(feed.timezone for feed in feeds):
        return by_feed(feeds, lambda feed: feed.timezone or "UTC", "string")
    return None


def timestamp(text: Column, zone: Column | None) -> Column:
    """Reads the forms that the reader hands over: ISO-8601, YYYYMMDD, and epoch seconds to microseconds."""
    compact_date = F.concat_ws("-", F.substring(text, 1, 4), F.substring(text, 5, 2), F.substring(text, 7, 2))
    length = F.length(text)
    iso = F.when(length == 8, compact_date).otherwise(text)
    moment = iso.try_cast("timestamp")
    if zone is not None:
        # A date without a time stays on its day; as local midnight it would fall on the day before in UTC.
        is_local = iso.rlike(r":[0-9:.]+$") & ~iso.rlike(r":.*[+-]")
        moment = F.when(is_local, F.to_utc_timestamp(moment, zone)).otherwise(moment)
    microseconds = text.try_cast("long") * F.when(length > 13, 1).when(length > 10, 1000).otherwise(1_000_000)
    is_epoch = ~text.contains("-") & (length > 8)
    return F.when(is_epoch, F.timestamp_micros(microseconds)).otherwise(moment)


def _integer(text: Column) -> Column:
    return F.when(text.rlike(r"^-?\d+(\.0*)?$"), F.substring_index(text, ".", 1)).try_cast("long")


def _boolean(text: Column) -> Column:
    word = F.lower(text)
    return F.when(word.isin("true", "yes", "y", "1"), True).when(word.isin("false", "no", "n", "0"), False)
