"""What a set of order files holds. Every value is a hash of the seed and the record's index."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Style = Literal["plain", "wide", "gzipped", "array-json", "line-items", "decimal-commas", "mixed-times", "text-amounts"]
Form = Literal["shopify", "amazon", "parquet", "xlsx"]  # these have no bad records
Format = Literal["csv", "jsonl"]

SEED = 20240305
ID_PREFIX = "ORD-"
CURRENCIES = ("EUR", "USD", "GBP", "CHF")
MAX_ITEMS = 3
REPEAT_EVERY = 20
RECENT_ORDERS = 10_000


class Fault(IntEnum):
    NONE = 0
    NO_CUSTOMER = 1
    IMPOSSIBLE_DATE = 2
    UNREADABLE_AMOUNT = 3
    NEGATIVE_TOTAL = 4
    LONG_CURRENCY = 5
    CUT_OFF_LINE = 6


@dataclass(frozen=True)
class Workload:
    orders: int  # records written, repeated and bad ones included
    files: int
    first: int = 0  # index of the first record; a later drop starts where the earlier ones end
    style: Style | Form = "plain"
    formats: tuple[Format, ...] = ("csv", "jsonl")
    bad_percent: int = 1
    clean: bool = False  # leaves the bad records out, and changes nothing else
    random_ids: bool = False  # else they grow with time
    corrects_before: int = 0  # if set, every record corrects one of the orders just before this index

    def id_numbers(self, orders: Numbers) -> Numbers:
        # The factor has no divisor in common with the modulus, so no two orders get one id.
        return orders * 3**18 % 10**9 if self.random_ids else orders

    def file_range(self, number: int) -> range:
        start, stop = (self.first + self.orders * n // self.files for n in (number, number + 1))
        return range(start, stop)


def scramble(values: Numbers, salt: int = 0) -> Numbers:
    """The SplitMix64 finalizer, as non-negative integers."""
    x = values.astype(np.uint64) + np.uint64((SEED + salt) * 0x9E3779B97F4A7C15 % 2**64)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((x ^ (x >> np.uint64(31))) >> np.uint64(1)).astype(np.int64)


class Records:
    """The values of a range of records. Money is in cents."""

    def __init__(self, workload: Workload, indexes: range) -> None:
        index = np.arange(indexes.start, indexes.stop)
        self.index = index[_faults(workload, index) == Fault.NONE] if workload.clean else index
        self.fault = _faults(workload, self.index)
        self.order = _order_numbers(workload, self.index)
        self.id = workload.id_numbers(self.order)
        self.customer = scramble(self.order, 3) % 500_000
        self.currency = scramble(self.order, 4) % len(CURRENCIES)
        self.status = scramble(self.index, 5)
        self.item_count = 1 + scramble(self.index, 6) % MAX_ITEMS
        self.sku = [scramble(self.index, 10 + n) % 20_000 for n in range(MAX_ITEMS)]
        self.quantity = [1 + scramble(self.index, 20 + n) % 5 for n in range(MAX_ITEMS)]
        self.price = [99 + scramble(self.index, 30 + n) % 20_000 for n in range(MAX_ITEMS)]
        self.total = np.sum([self.quantity[n] * self.price[n] * (n < self.item_count) for n in range(MAX_ITEMS)], 0)
        self.discount = self.total * (scramble(self.index, 7) % 3) // 20
        self.tax = self.total // 6


def _faults(workload: Workload, index: Numbers) -> Numbers:
    # A cut-off line would break a whole JSON array, and spoil only part of an order that spans rows.
    worst = Fault.LONG_CURRENCY if workload.style in ("array-json", "line-items") else Fault.CUT_OFF_LINE
    return np.where(scramble(index, 1) % 100 < workload.bad_percent, 1 + scramble(index, 2) % worst, Fault.NONE)


def _order_numbers(workload: Workload, index: Numbers) -> Numbers:
    """A record's index is its order number, except that the last of every block repeats a distant order."""
    block, place = np.divmod(index - workload.first, REPEAT_EVERY)
    if workload.corrects_before:
        recent_blocks = min(RECENT_ORDERS, workload.corrects_before) // REPEAT_EVERY
        corrected_block = workload.corrects_before // REPEAT_EVERY - 1 - index % recent_blocks
        return corrected_block * REPEAT_EVERY + index // recent_blocks % (REPEAT_EVERY - 1)
    blocks = workload.orders // REPEAT_EVERY
    distant_block = (block + blocks // 3) % blocks
    repeated = workload.first + distant_block * REPEAT_EVERY + scramble(index, 8) % (REPEAT_EVERY - 1)
    return np.where(place == REPEAT_EVERY - 1, repeated, index)
