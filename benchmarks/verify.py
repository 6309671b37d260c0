"""Compares a contender's output with what the generator's own numbers say it should be."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from deltalake import DeltaTable, QueryBuilder

from benchmarks.generate import CHUNK
from benchmarks.workload import CURRENCIES, ID_PREFIX, Fault, Numbers, Records, Workload, scramble


class BenchmarkError(Exception):
    """A contender failed, or gave a wrong result."""


@dataclass(frozen=True)
class Outcome:
    orders: int
    id_checksum: int
    net_cents: dict[str, int]


@cache
def expected(*drops: Workload) -> Outcome:
    """The last valid version of each order, over drops given oldest first."""
    size = max(drop.first + drop.orders for drop in drops)
    net, currency = np.zeros(size, np.int64), np.full(size, -1, np.int8)
    for drop in drops:
        end = drop.first + drop.orders
        for start in range(drop.first, end, CHUNK):
            records = Records(drop, range(start, min(start + CHUNK, end)))
            newest_first = np.flatnonzero(records.fault == Fault.NONE)[::-1]
            orders, places = np.unique(records.order[newest_first], return_index=True)
            latest = newest_first[places]
            net[orders] = (records.total - records.discount)[latest]
            currency[orders] = records.currency[latest]
    published = np.flatnonzero(currency >= 0)
    sums = {code: int(net[currency == n].sum()) for n, code in enumerate(CURRENCIES) if (currency == n).any()}
    return Outcome(len(published), _checksum(drops[0].id_numbers(published)), sums)


def check_orders(table: Path, *drops: Workload) -> None:
    """Order count, ids and net amount per currency."""
    ids, sums = [], Counter[str]()
    for batch in _batches(table, "order_id", "currency", "net_amount"):
        ids.append(_order_numbers(batch))
        for row in batch.group_by("currency").aggregate([("net_amount", "sum")]).to_pylist():
            sums[row["currency"]] += int(row["net_amount_sum"] * 100)
    found = Outcome(sum(map(len, ids)), sum(map(_checksum, ids)) % 2**64, dict(sums))
    if found != expected(*drops):
        raise BenchmarkError(f"{table} holds {found}, expected {expected(*drops)}")


def check_ids(tables: list[Path], drop: Workload) -> None:
    """Only the set of ids, for a peer that does not pick the latest version or derive amounts."""
    ids = np.unique(np.concatenate([_order_numbers(b) for table in tables for b in _batches(table, "order_id")]))
    want = expected(drop)
    if (len(ids), _checksum(ids)) != (want.orders, want.id_checksum):
        raise BenchmarkError(f"The {len(ids)} ids in {tables} are not the {want.orders} expected")


def _batches(table: Path, *columns: str) -> Iterator[pa.Table]:
    if not table.exists():
        raise BenchmarkError(f"{table} was not written")
    if table.suffix == ".parquet":
        batches = ds.dataset(table).to_batches(columns=list(columns))
    else:
        batches = QueryBuilder().register("t", DeltaTable(table)).execute(f"select {', '.join(columns)} from t")
    return (pa.table(batch) for batch in batches)


def _order_numbers(batch: pa.Table) -> Numbers:
    digits = pc.replace_substring(batch["order_id"].cast(pa.string()), ID_PREFIX, "")
    return np.asarray(digits.cast(pa.int64()))


def _checksum(orders: Numbers) -> int:
    return int(scramble(orders).sum(dtype=np.uint64))
