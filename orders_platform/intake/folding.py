"""Makes one record of the rows of each order: all their items, and of each field the first value that a row has."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from decimal import Decimal
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.arrow_records import TEXT, UPDATES, Columns, item_columns
from orders_platform.intake.column_mapping import Layout
from orders_platform.intake.record_set import sparse
from orders_platform.intake.sums import EXACT, PLAIN, PLAIN_TERM
from orders_platform.model.fields import built_in_amounts, field_kinds

PROBLEMS_SHOWN = 20  # of one order's rows


class Orders:
    """Rows in which those of each order follow each other, from one of `starts`."""

    def __init__(self, rows: Columns, starts: np.ndarray) -> None:
        self.rows, self.starts, self.size = rows, starts, len(starts)
        self.bounds = np.append(starts, len(rows["file_id"]))
        self.order_of = np.repeat(np.arange(self.size), np.diff(self.bounds))

    def folded(self, layout: Layout) -> Columns:
        rows, amounts = self.rows, [name for name in built_in_amounts(layout.extra_columns) if name in self.rows]
        orders = {name: self._first(column) for name, column in rows.items() if name != "items"} | self._items()
        disagreements = {}
        for name in amounts:
            if layout.feed.rows_add_up:
                orders[name], sent = self._sum(rows[name]), f"_{name}_sent"
                has_several = np.add.reduceat(np.asarray(rows[name].is_valid(), np.int64), self.starts) > 1
                orders[sent] = pc.if_else(has_several, orders[name], orders[sent])  # the quarantine shows this
            else:
                fault = f"{name} differs between the order's rows (is it a line_amount?)"
                disagreements[fault] = self._disagreeing(rows[name], orders[name], Decimal)
        if "currency" in rows:
            fault = "currency differs between the order's rows"
            disagreements[fault] = self._disagreeing(rows["currency"], orders["currency"], str.upper)
        if "updated_at" in rows and field_kinds(layout.extra_columns)["updated_at"] == "timestamp":
            orders |= self._updates(orders["updated_at"])
        return orders | self._problems(disagreements)

    def _first(self, column: pa.Array) -> pa.Array:
        if not column.null_count:
            return column.take(self.starts)
        end = len(column)
        firsts = np.minimum.reduceat(np.where(column.is_valid(), np.arange(end), end), self.starts)
        return column.take(pa.array(firsts, mask=firsts == end))

    def _items(self) -> Columns:
        if "items" not in self.rows:
            return {}
        counts = np.add.reduceat(self.rows["item_count"].fill_null(0).to_numpy(), self.starts)
        return item_columns(self.rows["items"].flatten(), counts)

    def _unlike_first(self, column: pa.Array, firsts: pa.Array) -> np.ndarray:
        """The rows that have another text than their order's first."""
        return pc.indices_nonzero(pc.not_equal(column, firsts.take(self.order_of))).to_numpy()

    def _disagreeing(self, column: pa.Array, firsts: pa.Array, meaning: Callable[[str], Hashable]) -> set[int]:
        orders = self.order_of[unlike := self._unlike_first(column, firsts)]
        pairs = zip(orders.tolist(), column.take(unlike).to_pylist(), firsts.take(orders).to_pylist(), strict=True)
        return {order for order, text, first in pairs if meaning(text) != meaning(first)}

    def _sum(self, terms: pa.Array) -> pa.Array:
        is_plain = pc.match_substring_regex(terms, PLAIN)
        numbers = pa.table({"order": self.order_of, "term": pc.if_else(is_plain, terms, None).cast(PLAIN_TERM)})
        totals = numbers.group_by("order", use_threads=False).aggregate([("term", "sum")]).sort_by("order")
        others = {}
        for order in set(self.order_of[pc.indices_nonzero(pc.invert(is_plain))].tolist()):
            own = terms[self.bounds[order] : self.bounds[order + 1]].drop_null().to_pylist()
            others[order] = f"{reduce(EXACT.add, map(Decimal, own)):f}"
        return pc.coalesce(sparse(others, self.size), totals["term_sum"].combine_chunks().cast(TEXT))

    def _updates(self, firsts: pa.Array) -> Columns:
        """Where an order's rows give several times, all of them. Only the engine can tell which is the latest."""
        if not len(unlike := self._unlike_first(self.rows["updated_at"], firsts)):
            return {}
        agree = np.bincount(self.order_of[unlike], minlength=self.size) == 0
        bounds = pa.array(self.bounds, pa.int32())
        return {UPDATES: pc.if_else(agree, None, pa.ListArray.from_arrays(bounds, self.rows["updated_at"]))}

    def _problems(self, disagreements: dict[str, set[int]]) -> Columns:
        problems: dict[int, list[str]] = defaultdict(list)
        codes: dict[int, list[str]] = defaultdict(list)
        if "problem" in self.rows:
            bad = pc.indices_nonzero(self.rows["problem"].is_valid())
            columns = (self.rows[name].take(bad).to_pylist() for name in ("record_number", "problem", "_problem_codes"))
            for order, number, problem, code in zip(self.order_of[bad].tolist(), *columns, strict=True):
                if len(problems[order]) < PROBLEMS_SHOWN:
                    problems[order].append(f"record {number}: {problem}")
                codes[order].append(code)
        for fault, orders in disagreements.items():
            for order in orders:
                problems[order].append(fault)
                codes[order].append("rows_disagree")
        return {
            "problem": sparse({order: "; ".join(own) for order, own in problems.items()}, self.size),
            "_problem_codes": sparse({order: ",".join(dict.fromkeys(own)) for order, own in codes.items()}, self.size),
        }
