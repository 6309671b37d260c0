"""Makes one order of its versions: the last whole one, or the sum of its parts, with the updates that follow."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from orders_platform.model.fields import LINEAGE
from orders_platform.model.versions import AMOUNT_FLAGS, PART, TAKE_OUT, UPDATE
from orders_platform.rules.dedupe import of_orders, union, without_orders
from orders_platform.rules.money import net_amount
from orders_platform.rules.ranking import best_versions, in_force, intricate_orders, ranked_path, so_far

SUMMED = ("total_amount", "discount_amount", "tax_amount", "shipping_amount", "net_amount", "derived_total_amount")
NET_TERMS = ("total_amount", "discount_amount", "tax_amount")


def is_gone() -> Column:
    """Whether a row of `standing_orders` stands for no order: it was taken out, or updates are all there is of it."""
    is_incomplete = F.col("customer_id").isNull() | F.col("order_timestamp").isNull()
    return F.col("_kind").isin(*TAKE_OUT) | ((F.col("_kind") == UPDATE) & is_incomplete)


def standing_orders(versions: DataFrame, money_scale: int, merge: bool = True, as_base: bool = False) -> DataFrame:
    """One row for each order, with the lineage, `_rank` and `_kind` of the last version that went into it.

    Without `merge`, an update or a part stands as it was sent. That takes less time.
    With `as_base`, the lineage and `_rank` are those of the version that the updates changed.
    """
    simple, intricate = _split(versions)
    return union(simple, _merged(intricate, money_scale, as_base) if merge else best_versions(in_force(intricate)))


def counting_versions(versions: DataFrame) -> DataFrame:
    """The versions that each order is made of."""
    simple, intricate = _split(versions)
    return union(simple, _counting(intricate))


def _split(versions: DataFrame) -> tuple[DataFrame, DataFrame]:
    """The best version of each order that it settles alone, and all versions of the other orders."""
    ids = intricate_orders(versions)
    return best_versions(without_orders(versions, ids)), of_orders(versions, ids)


def _merged(versions: DataFrame, money_scale: int, as_base: bool) -> DataFrame:
    counting = _with_parts_added(_counting(versions))
    whole_order = Window.partitionBy("order_id")
    own = {"order_id", "_rank", "_kind", *AMOUNT_FLAGS, *LINEAGE}
    fields = [name for name in versions.columns if name not in own]
    is_update = F.col("_kind") == UPDATE
    total, discount, tax = map(F.col, NET_TERMS)
    brings_amount, taken_off = is_update & F.coalesce(*NET_TERMS).isNotNull(), total - F.col("net_amount")

    def latest(value: Column) -> Column:
        return F.last(value, ignorenulls=True).over(so_far("order_id"))

    def of_order(name: str) -> Column:
        """What a deletion says of its order must not let a later update bring that order back."""
        if name not in ("customer_id", "order_timestamp", "order_date"):
            return latest(F.col(name))
        is_out = F.col("_kind").isin(*TAKE_OUT)
        return F.when(is_out, F.col(name)).otherwise(latest(F.when(~is_out, F.col(name))))

    def is_included(flag: str, amount: Column, other: Column) -> Column:
        """As the order's own net shows it, which an update that has no items cannot know."""
        shows_it = ~is_update & (amount != 0) & ~((amount == other) & (taken_off == other)).eqNullSafe(True)
        shown = latest(F.when(shows_it, (taken_off == 0) | taken_off.eqNullSafe(other)))
        return F.when((stated := latest(F.when(brings_amount, F.col(flag)))).isNotNull(), F.coalesce(shown, stated))

    of_base = ("_rank", "job_run_id", "ingestion_file_path", "ingestion_file_modified_ts") if as_base else ()
    merged = counting.withColumns(
        {name: of_order(name) for name in fields}
        | {name: F.coalesce(latest(F.when(~is_update, F.col(name))), name) for name in of_base}
        | {
            "_tax_included": is_included("_tax_included", tax, discount),
            "_discount_included": is_included("_discount_included", discount, tax),
            "feed": F.first("feed").over(so_far("order_id")),
            "_is_last": F.col("_rank") == F.max("_rank").over(whole_order),
        }
    ).where(F.col("_is_last"))
    anew = net_amount(total, discount, tax, F.col("_tax_included"), F.col("_discount_included"), money_scale)
    net = F.when(F.col("_tax_included").isNotNull(), anew).otherwise(F.col("net_amount"))
    return merged.withColumn("net_amount", net).select(*versions.columns)


def _counting(versions: DataFrame) -> DataFrame:
    kind = F.col("_kind")
    rows = in_force(versions)
    last_whole = F.max(F.when(~kind.isin(UPDATE, PART), F.col("_rank"))).over(Window.partitionBy("order_id"))
    rows = rows.withColumn("_start", F.coalesce(last_whole, F.lit(""))).where(F.col("_rank") >= F.col("_start"))

    # Parts replace the whole version before them, and a part that is dropped again replaces only itself.
    part_rank = F.when(kind == PART, F.col("_rank"))
    rows = rows.withColumns({
        "_first_part": F.min(part_rank).over(Window.partitionBy("order_id")),
        "_last_of_file": F.max(part_rank).over(Window.partitionBy("order_id", ranked_path())),
    })  # fmt: skip
    is_outdated_part = (kind == PART) & (F.col("_rank") < F.col("_last_of_file"))
    rows = rows.where(~is_outdated_part & (F.col("_rank") >= F.coalesce("_first_part", F.lit(""))))
    return rows.select(*versions.columns)


def _with_parts_added(versions: DataFrame) -> DataFrame:
    """Gives each part the sums of all its order's parts. An amount of the whole order counts once."""
    is_part, whole_order = F.col("_kind") == PART, Window.partitionBy("order_id")
    types = {field.name: field.dataType for field in versions.schema}
    amounts: Sequence[str] = [name for name in SUMMED if types[name] == types["total_amount"]]

    def repeated(name: str, is_stated: Column) -> Column:
        states_it = is_part & is_stated & F.col(name).isNotNull()
        stated_later = F.col("_rank") < F.max(F.when(states_it, F.col("_rank"))).over(whole_order)
        return F.when(states_it & stated_later, F.col(name)).otherwise(F.lit(0))

    rows = versions.withColumns({
        "_discount": repeated("discount_amount", F.col("_stated_discount")),
        "_tax": repeated("tax_amount", F.col("_stated_tax")),
        "_shipping": repeated("shipping_amount", F.lit(True)) if "shipping_amount" in amounts else F.lit(0),
    })  # fmt: skip
    discount, tax, shipping = F.col("_discount"), F.col("_tax"), F.col("_shipping")
    in_total = (
        shipping
        + F.when(~F.col("_tax_included"), tax).otherwise(F.lit(0))
        - F.when(F.col("_discount_included"), discount).otherwise(F.lit(0))
    )
    repeats = {"total_amount": in_total, "derived_total_amount": in_total, "net_amount": shipping - discount}
    repeats |= {"discount_amount": discount, "tax_amount": tax, "shipping_amount": shipping, "item_count": F.lit(0)}

    def added(name: str) -> Column:
        total = F.sum(F.when(is_part, F.col(name) - repeats[name])).over(whole_order)
        return F.when(is_part, total.cast(types[name])).otherwise(F.col(name))

    return rows.withColumns({name: added(name) for name in (*amounts, "item_count")}).select(*versions.columns)
