"""Tells which rows of an order of line items are its refunds, for feeds with `reversals = "separate"`.

March 5   paid     60     the sale
                   40     the sale, as a row without a time continues the one before
April 9           -60     a refund, as the rows of that time come to less than zero
April 9             5     the same refund
"""

from collections import defaultdict
from typing import NamedTuple


class Row(NamedTuple):
    time: str | None
    is_reversal: bool | None  # by its status; None if it has none
    total: float | None  # as it states it; only signs matter here
    items: float | None  # what they come to

    @property
    def amount(self) -> float:
        return (self.items or 0) if self.total is None else self.total

    @property
    def is_sale(self) -> bool:
        return self.amount >= 0 and not self.is_reversal


def refund_times(rows: list[Row], rows_add_up: bool) -> list[str | None]:
    """For each row, in the file's order, the time of the refund that it is part of, or None for the sale."""
    rows = _completed(rows, rows_add_up)
    by_time: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.time:
            by_time[row.time].append(row)
    if not by_time:
        return [None] * len(rows)
    sold_at = min((row.amount < 0, not row.is_sale, row.time) for row in rows if row.time)[2]
    is_refund = {time: _sum(own) < 0 or any(row.is_reversal for row in own) for time, own in by_time.items()}
    has_sale = _sum(by_time[sold_at]) > 0 or any(row.is_sale for row in by_time[sold_at])

    def is_apart(row: Row) -> bool:
        if row.time == sold_at:  # without such a status, a negative row there is a discount
            return has_sale and bool(row.is_reversal) and row.amount < 0
        return row.time is not None and (is_refund[row.time] or row.amount < 0)

    return [row.time if is_apart(row) else None for row in rows]


def _completed(rows: list[Row], rows_add_up: bool) -> list[Row]:
    """Many exports give the time, the status or the total on the first row of a sale or refund only."""
    completed = rows[:1]
    for row in rows[1:]:
        before = completed[-1]
        if row.time in (None, before.time):
            if row.total is None and not rows_add_up:
                row = row._replace(total=before.total)
            if row.is_reversal is None and (row.time is None or row.amount < 0):
                row = row._replace(is_reversal=before.is_reversal)
            row = row._replace(time=before.time)
        completed.append(row)
    return completed


def _sum(rows: list[Row]) -> float:
    return sum(row.amount for row in rows)
