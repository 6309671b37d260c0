"""Respells the amount columns of a set of records, with the help of each record's currency."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.record_set import RecordSet, spread
from orders_platform.intake.values import amounts
from orders_platform.intake.values.currency_signs import contradicts, named_currency
from orders_platform.intake.values.digit_shapes import for_each_distinct, respelled_by_shape, shapes_of
from orders_platform.intake.values.errors import Unreadable
from orders_platform.intake.values.respelling import has_only, respelled
from orders_platform.model.currencies import decimals_of

TEXT = pa.string()
NOT_MONEY = ("quantity", "line_discount_rate")
DIGITS_AND_MARKS = b"-0123456789.,' "
NOT_A_DIGIT = r"[^-0-9.,' ]"
WORTH_SHAPES = 200  # values


class Amounts(NamedTuple):
    """One field's values, which belong to records or to their items."""

    field: str
    values: pa.Array
    rows: np.ndarray  # the record of each value
    are_numbers: bool = False  # the file has them as numbers, so a separator can only be a decimal point
    are_plain: bool = False


class AmountReader:
    def __init__(self, records: RecordSet, stated: pa.Array, columns: Iterable[Amounts]) -> None:
        """`stated` is the currency column. Where it and the feed say nothing, the amounts may name the currency."""
        self.records, self.feed = records, records.feed
        self.currencies = stated
        for column in columns:
            if self._is_money(column.field) and not column.are_plain and not has_only(column.values, DIGITS_AND_MARKS):
                self._read_currency_signs(column)

    def respelled(self, column: Amounts) -> pa.Array:
        """The values as `-1234.50`, in whole units of their currency."""
        field, values, rows = column[:3]

        def reject(position: int, text: str, error: Unreadable) -> None:
            self.records.reject_value(int(rows[position]), field, text, str(error), error.code)

        def separator_at(position: int, text: str) -> str | None:
            row = int(rows[position])
            return amounts.settled_separator(
                text, self.records.file_of(row).separators_shown, self._decimals(field, row)
            )

        if not column.are_plain:
            point = "." if column.are_numbers else self.feed.decimal_separator
            plain = pc.match_substring_regex(values, amounts.PLAIN[point])
            if plain.false_count >= WORTH_SHAPES:
                odd = pc.if_else(plain, None, values)
                done = respelled_by_shape(odd, partial(amounts.respell, point=point))
                values, plain = pc.coalesce(done, values), pc.or_(plain, pc.is_valid(done))
            values = respelled(values, plain, amounts.respell, reject, point, separator_at)
        if self.feed.minor_units and self._is_money(field):
            return self._in_whole_units(column._replace(values=values))
        return values

    def _read_currency_signs(self, column: Amounts) -> None:
        """Takes a missing currency from these amounts, and rejects those that contradict their record's."""
        signed = pc.indices_nonzero(pc.match_substring_regex(column.values, NOT_A_DIGIT)).to_numpy()
        texts, rows = column.values.take(signed), column.rows[signed]
        shapes = shapes_of(texts)
        if not self.feed.currency and self.currencies.null_count:
            named = for_each_distinct(shapes, _named, TEXT)
            naming = np.flatnonzero(named.is_valid())
            named_rows, firsts = np.unique(rows[naming], return_index=True)
            named = spread(named.take(naming[firsts]), named_rows, self.records.size)
            self.currencies = pc.coalesce(self.currencies, named)
        currencies = pc.utf8_upper(self.currencies.take(rows).fill_null(self.feed.currency or ""))
        pairs = pc.binary_join_element_wise(shapes, currencies, "\0")
        for at in pc.indices_nonzero(for_each_distinct(pairs, _contradicts, pa.bool_())).to_pylist():
            fault = f"is not in the order's currency, {currencies[at].as_py()[:10]}"
            self.records.reject_value(int(rows[at]), column.field, texts[at].as_py(), fault, "other_currency")

    def _in_whole_units(self, column: Amounts) -> pa.Array:
        field, values, rows = column[:3]
        encoded = self.currencies.take(rows).dictionary_encode()
        of_codes = pa.array([decimals_of(code) for code in encoded.dictionary.to_pylist()], pa.int8())
        decimals = of_codes.take(encoded.indices).fill_null(-1).to_numpy().copy()
        for position in np.flatnonzero((decimals < 0) & np.asarray(values.is_valid())).tolist():
            if currency := self._currency(int(rows[position])):
                decimals[position] = decimals_of(currency)
            elif float(text := values[position].as_py()):
                fault = "is in minor units of no known currency: set currency in its feed"
                self.records.reject_value(int(rows[position]), field, text, fault, "missing_currency")
        if field != "unit_price":  # a price may be a fraction of a cent
            for position in pc.indices_nonzero(pc.match_substring_regex(values, r"\.0*[1-9]")).to_pylist():
                fault = "has decimals, though its feed says minor_units = true"
                self.records.reject_value(
                    int(rows[position]), field, values[position].as_py(), fault, "not_minor_units"
                )
        for places in np.unique(decimals[decimals > 0]).tolist():
            values = pc.if_else(decimals == places, amounts.point_moved_left(values, places), values)
        return values

    def _decimals(self, field: str, row: int) -> int | None:
        """How many decimals such a value is written with, if its currency tells."""
        if not self._is_money(field):
            return None
        if self.feed.minor_units:
            return 0
        currency = self._currency(row)
        return decimals_of(currency) if currency else None

    def _currency(self, row: int) -> str | None:
        """The later rows of an order often leave the currency out."""
        currency = self.currencies[row].as_py() or self.feed.currency
        return currency or (self.records.file_of(row).only_currency if self.feed.grain == "line_item" else None)

    def _is_money(self, field: str) -> bool:
        return field not in NOT_MONEY and self.records.layout.extra_columns.get(field) != "integer"


def _named(text: str) -> str | None:
    return named_currency(text) if amounts.is_amount(text) else None


def _contradicts(pair: str) -> bool:
    text, _, currency = pair.rpartition("\0")
    return bool(currency) and amounts.is_amount(text) and contradicts(text, currency)
