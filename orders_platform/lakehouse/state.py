"""The state table, which says what has been promoted, and with it which files are pending."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.discovery import Found
from orders_platform.lakehouse.ledger import Event, History
from orders_platform.lakehouse.warehouse import Warehouse

DONE = ["read", "unchanged", "refused"]  # the outcomes that earn a file its state row


class EarlierVersion(NamedTuple):
    """A file as it was last promoted at the same path below the source."""

    file_path: str
    content_hash: str | None
    rank_time: int
    read_by: str


class EarlierVersions(NamedTuple):
    promoted: dict[str, EarlierVersion]  # by path below the source
    last_ranks: dict[str, tuple[int, int, int]]  # modified time, size and rank when last read, by a draft too


def pending(warehouse: Warehouse, history: History, files: Sequence[Found]) -> list[Found]:
    job, source = {"job_name": warehouse.settings.job_name}, warehouse.settings.source
    state = warehouse.fetch(warehouse.tables.state, ["file_path", "job_start_time", "file_last_modified"], job)
    state = state.sort_by([("job_start_time", "ascending", "at_start"), ("file_last_modified", "ascending")])
    paths, starts, times = _lists(state)
    recorded = {
        spelling: (start, time)
        for path, start, time in zip(paths, starts, times, strict=True)
        for spelling in ((path,) if path and path[0] == "/" else _spellings(path or ""))
    }
    ledger = warehouse.fetch(warehouse.tables.files, ["file_path", "job_start_time", "size", "etag", "read_by"], job)
    paths, starts, *facts = _lists(ledger)
    known = dict(zip(zip(paths, starts, strict=True), zip(*facts, strict=True), strict=True))
    reverted = history.at("reverting", "reverted")

    def is_pending(file: Found) -> bool:
        path = f"{source}/{file.relative_path}"
        start, time = recorded.get(path, (None, None))
        if (fact := known.get((path, start))) is None:  # another job's row, whose times may end at milliseconds
            return time not in (file.modified, file.modified - file.modified % 1000)
        return (time, fact[0], fact[1]) != (file.modified, file.size, file.etag) or fact[2] in reverted

    return [file for file in files if is_pending(file)]


def earlier_versions(warehouse: Warehouse, history: History, files: Sequence[Found]) -> EarlierVersions:
    columns = ["job_run_id", "relative_path", "file_last_modified", "size", *EarlierVersion._fields]
    rows = warehouse.fetch(warehouse.tables.files, columns, {"job_name": warehouse.settings.job_name, "outcome": DONE})
    wanted = pa.array([file.relative_path for file in files], pa.string())
    rows = rows.filter(pc.is_in(rows["relative_path"], wanted)).sort_by("job_run_id")
    promoted, result = history.at("promoted", "reverted"), EarlierVersions({}, {})
    for batch_id, path, modified, size, *facts in zip(*_lists(rows), strict=True):
        version = EarlierVersion(*facts)
        if version.read_by == batch_id:
            result.last_ranks[path] = (modified, size, version.rank_time)
        if batch_id in promoted:
            result.promoted[path] = version
        elif path in result.promoted and result.promoted[path].content_hash != version.content_hash:
            # A draft saw other bytes there since. If the old ones come back, that is a correction, not a copy.
            result.promoted[path] = result.promoted[path]._replace(content_hash=None)
    return result


def record_files(warehouse: Warehouse, batch_id: str) -> None:
    where = {"job_run_id": batch_id, "outcome": DONE}
    files = warehouse.fetch(warehouse.tables.files, list(warehouse.columns[warehouse.tables.state]), where)
    if len(files):
        warehouse.record(warehouse.tables.state, files.to_pydict())


def has_files_of(warehouse: Warehouse, batch: Event) -> bool:
    starts = warehouse.fetch(warehouse.tables.state, ["job_start_time"], {"job_name": batch.job_name})
    return batch.job_start_time in pc.unique(starts[0]).to_pylist()


def _spellings(path: str) -> set[str]:
    """Spark records paths as URIs: `dbfs:/Volumes/a%20b.csv`."""
    bare = re.sub(r"^s3[an]:", "s3:", re.sub(r"^(dbfs|file):/+", "/", path))
    return {bare} if bare == path else {bare, unquote(bare)}


def _lists(table: pa.Table) -> list[list]:
    """Times as microseconds, which Python converts and compares far faster than datetimes."""
    return [(c.cast(pa.int64()) if pa.types.is_timestamp(c.type) else c).to_pylist() for c in table.columns]
