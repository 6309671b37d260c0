"""Exact arithmetic on amounts and items. The types are chosen so that no engine rounds or overflows on its own."""

from collections.abc import Callable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from orders_platform.model.currencies import BY_DECIMALS
from orders_platform.model.fields import money_type

EXACT = "decimal(36,20)"  # holds whatever fits an amount's column, and the sum of two
FACTOR = "decimal(19,10)"


def exact(text: Column) -> Column:
    return text.try_cast(EXACT)


def cents(amount: Column, money_scale: int = 2) -> Column:
    """The amount as its column holds it: rounded half up, and null if it does not fit."""
    return amount.try_cast(money_type(money_scale))


def rounded(amount: Column, currency: Column, money_scale: int) -> Column:
    """As `cents`, but a currency that has two decimals or none is rounded to two, however many its column holds."""
    if money_scale == 2:
        return cents(amount)
    result = F.when(currency.isNull(), cents(amount, money_scale))
    for decimals in (3, 4):
        result = result.when(currency.isin(*BY_DECIMALS[decimals]), cents(amount, min(decimals, money_scale)))
    return cents(result.otherwise(cents(amount)), money_scale)


def part(applies: Column, amount: Column) -> Column:
    """The amount where it applies and is known, and otherwise zero."""
    return F.coalesce(F.when(applies, amount), F.lit(0))


def net_amount(
    total: Column, discount: Column, tax: Column, tax_included: Column, discount_included: Column, money_scale: int = 2
) -> Column:
    """The total, less the discount unless it is already taken, and less the tax unless prices include it."""
    return cents(total - part(~discount_included, discount) - part(~tax_included, tax), money_scale)


def times(amount: Column, factor: Column) -> Column:
    """One product would need more than 38 digits, so the amount's whole part and fraction are multiplied apart."""
    whole = amount.cast("long").cast("decimal(16,0)")
    fraction = (amount - whole).cast("decimal(18,17)")
    by = factor.try_cast(FACTOR)
    by_beyond = (exact(factor) - by).cast("decimal(20,20)")
    return exact(exact(exact(whole * by) + exact(fraction * by)) + exact(whole * by_beyond))


def _gross(item: Column) -> Column:
    quantity, price = item["quantity"], item["unit_price"]
    given, short = item["line_amount"], item["_short_quantity"] * item["_short_unit_price"]
    long = times(exact(price), quantity)
    return F.when(given.isNotNull(), exact(given)).when(short.isNotNull(), exact(short)).otherwise(long)


def _discount(item: Column) -> Column:
    amount, rate = item["line_discount"], item["line_discount_rate"]
    by_rate = F.when(rate.try_cast(FACTOR).between(0, 1), times(_gross(item), rate))
    # A line's discount takes the line's sign, whichever it was written with.
    price = F.coalesce(item["line_amount"], item["unit_price"])
    is_return = price.startswith("-") != (item["line_amount"].isNull() & item["quantity"].startswith("-"))
    by_amount = exact(F.when(is_return, -F.abs(exact(amount))).otherwise(F.abs(exact(amount))))
    return F.when(amount.isNotNull(), by_amount).when(rate.isNotNull(), by_rate).otherwise(exact(F.lit("0")))


def with_item_sums(records: DataFrame) -> DataFrame:
    """Adds `_gross`, `_item_discount` and `_item_tax`, and whether any item has the last two. A bad term gives null."""
    items = F.col("items")

    def total_of(term: Callable[[Column], Column]) -> Column:
        # The terms come first, as Sail takes a step of `aggregate` for each item of a batch's longest order.
        return F.aggregate(F.transform(items, term), exact(F.lit("0")), lambda total, one: exact(total + one))

    discounted = F.exists(items, lambda item: F.coalesce(item["line_discount"], item["line_discount_rate"]).isNotNull())
    taxed = F.exists(items, lambda item: item["line_tax"].isNotNull())
    counted = records.select("*", discounted.alias("_has_item_discount"), taxed.alias("_has_item_tax"))
    gross, discount = total_of(_gross), total_of(_discount)
    tax = total_of(lambda item: exact(F.coalesce(item["line_tax"], F.lit("0"))))
    return counted.select(
        "*",
        F.when(F.col("item_count").isNotNull(), gross).alias("_gross"),
        F.when(F.col("_has_item_discount"), discount).alias("_item_discount"),
        F.when(F.col("_has_item_tax"), tax).alias("_item_tax"),
    )
