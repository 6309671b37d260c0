"""The faults for which a typed record is rejected, each with its code and its reason."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from pyspark.sql import Column
from pyspark.sql import functions as F

from orders_platform.model.currencies import BY_DECIMALS
from orders_platform.model.fields import FIELDS, fields_of_kind, money_type
from orders_platform.rules.by_feed import allows_negatives, by_feed
from orders_platform.rules.field_types import as_sent
from orders_platform.rules.quality import complaint, presence_rules, value_rules
from orders_platform.settings.feeds import Feed
from orders_platform.settings.model import Settings
from orders_platform.settings.rules import Rules


class Fault(NamedTuple):
    when: Column
    code: str | Column
    reason: str | Column


def faults(settings: Settings, feeds: Sequence[Feed], currencies: Sequence[str] | None) -> list[Fault]:
    negative_is_reversal = allows_negatives(feeds)
    rules = value_rules(settings.rules, negative_is_reversal, currencies)
    return [
        Fault(F.col("problem").isNotNull(), F.col("_problem_codes"), F.col("problem")),
        *_missing_fields(feeds),
        *_untyped_values(settings),
        *_impossible_totals(settings.rules, feeds),
        *_lost_decimals(settings),
        *(Fault(r.broken & _is_live(), r.code, r.reason) for r in rules),
    ]


def in_year_window(rules: Rules, day: Column) -> Column:
    return F.year(day).between(rules.min_year, rules.max_year)


def _is_live() -> Column:
    """A deletion's time and currency only help to tell which order it means, so they need not be valid."""
    return ~F.col("_deleted")


def _missing_fields(feeds: Sequence[Feed]) -> Iterator[Fault]:
    needs_only_id = by_feed(feeds, lambda feed: feed.updates == "partial", "boolean") | F.col("_deleted")
    excused = {
        "order_id": F.lit(False),
        "order_timestamp": needs_only_id | F.col("_order_ts_sent").isNotNull(),  # an unreadable one has its own reason
    }
    for rule in presence_rules():
        yield Fault(rule.broken & ~excused.get(rule.column, needs_only_id), rule.code, rule.reason)


def _untyped_values(settings: Settings) -> Iterator[Fault]:
    rules, extras = settings.rules, settings.extra_columns

    def lost(name: str, column: str) -> Column:
        return F.col(f"_{name}_plain").isNotNull() & F.col(column).isNull()

    def about(name: str, fault: str) -> Column:
        return complaint(name, as_sent(name, settings), fault)

    window = f"is outside the years {rules.min_year} to {rules.max_year} (min_year, max_year)"
    for name, kind, column in ((f.name, f.kind, f.column) for f in FIELDS if f.name not in extras):
        if kind == "timestamp":
            counts = _is_live() if name == "order_ts" else F.lit(True)
            yield Fault(counts & lost(name, column), "bad_time", about(name, "is not a real date or time"))
            yield Fault(counts & ~in_year_window(rules, F.col(column)), "time_out_of_range", about(name, window))
        elif kind == "money":
            yield Fault(lost(name, column), "amount_too_large", about(name, _too_big(rules)))
    for name, extra_kind in extras.items():
        if extra_kind != "string":
            yield Fault(lost(name, name), "bad_extra_column", about(name, f"is not of the type {extra_kind}"))


def _impossible_totals(rules: Rules, feeds: Sequence[Feed]) -> Iterator[Fault]:
    def underivable(name: str, has_items: Column) -> Column:
        return has_items & F.col(f"_{name}_plain").isNull() & F.col(name).isNull() & F.col("problem").isNull()

    too_big = _too_big(rules)
    total, discount = F.col("total_amount"), F.col("discount_amount")
    yield Fault(total.isNotNull() & F.col("net_amount").isNull(), "amount_too_large", f"net_amount {too_big}")
    yield Fault(
        underivable("total_amount", F.col("item_count").isNotNull()),
        "bad_items",
        "total_amount is missing and the items give none: one lacks quantity or unit_price, "
        f"a quantity is a billion or more, or the sum {too_big}",
    )
    yield Fault(
        underivable("discount_amount", F.col("_has_item_discount")),
        "bad_items",
        f"discount_amount cannot be taken from the items: a rate is outside 0 to 1, or the sum {too_big}",
    )
    yield Fault(underivable("tax_amount", F.col("_has_item_tax")), "bad_items", f"the sum of line_tax {too_big}")
    is_sale = F.when(F.col("_total_amount_plain").isNull(), F.col("_gross") >= 0).otherwise(total >= 0)
    # A part may state its whole order's discount, so that is judged once the parts are added.
    is_part = by_feed(feeds, lambda feed: feed.split_orders == "add" and feed.grain == "line_item", "boolean")
    is_part &= F.col("_total_amount_plain").isNull()
    turns_sale = is_sale & ~is_part & (discount > 0) & (F.col("net_amount") < 0)
    # Not the lines' own discounts: those of an exchange may well outweigh its total.
    turns_refund = ~is_sale & F.col("_discount_amount_plain").isNotNull() & (discount < 0) & (F.col("net_amount") > 0)
    yield Fault(
        turns_sale | turns_refund,
        "discount_above_total",
        complaint("discount_amount", discount, "is more than the total (see discount_included)"),
    )


def _lost_decimals(settings: Settings) -> Iterator[Fault]:
    """The third decimal of a dinar is money, so an amount that would lose it is rejected and not rounded."""
    unrounded = {name: F.col(f"_{name}_plain") for name in fields_of_kind(settings.extra_columns, "money")}
    unrounded |= {"discount_amount": F.col("_discount"), "tax_amount": F.col("_tax")}
    scale = settings.rules.money_scale
    for decimals, codes in BY_DECIMALS.items():
        if decimals > scale:
            kind = money_type(decimals)
            differs = [F.abs(amount.try_cast(kind)) != F.abs(name) for name, amount in unrounded.items()]
            is_derived = F.col("_total_amount_plain").isNull()
            differs.append(is_derived & (F.col("_derived_total").try_cast(kind) != F.col("total_amount")))
            reason = (
                f" has {decimals} decimals, and an amount would lose some in tables with {scale}: "
                f"set [rules] money_scale = {decimals}"
            )
            when = F.when(F.col("currency").isin(*codes), reduce(or_, differs))
            yield Fault(when, "amount_too_precise", F.concat("currency", F.lit(reason)))


def _too_big(rules: Rules) -> str:
    return f"does not fit {money_type(rules.money_scale).upper()}"
