"""A sync out: makes a database's table equal to the published orders, or to a view.

The warehouse keeps the key and a hash of each row that was sent. Comparing hashes finds every change, whatever made it.
That record is named after a version, which the database stores in the same transaction as the rows.
"""

import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import backoff
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from upath import UPath

from orders_platform.errors import Blocked, Busy, SettingsError
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.settings.folders import write_whole
from orders_platform.sync.database import Database
from orders_platform.sync.drivers.connect import connect
from orders_platform.sync.file_rows import file_rows
from orders_platform.sync.progress import SyncResult, local_path, sync_folder
from orders_platform.sync.rows_to_send import HASH, Batches, RowsToSend
from orders_platform.sync.target_table import TargetTable

UNFILLED = "unfilled"  # stands until added columns have their values; MySQL keeps them, empty, after a failure


@backoff.on_exception(backoff.constant, Busy, max_tries=3, logger=None)
def sync_out(warehouse: Warehouse, name: str, dry_run: bool, full: bool) -> SyncResult:
    sync, folder = warehouse.settings.syncs[name], sync_folder(warehouse.settings, name)
    database, key = Database(warehouse.settings, sync.database, may_create=not dry_run), list(sync.key)
    with database.engine() as engine, connect(engine, database, read_only=dry_run) as connection:
        target = TargetTable(connection, engine, str(sync.to_table))
        version = target.version(lock=not dry_run)
        recorded = None if version is None else _read_record(folder / f"{version}.parquet")
        rows = _rows_to_send(warehouse, name, None if full else recorded)
        target.require_known_types(rows.schema)
        if target.gets_key_last and not dry_run:
            filled = _fill(target, rows, key, folder)
            return SyncResult(name, datetime.now(UTC), dry_run, filled)
        wanted = rows.hashes()
        sent = _sent_rows(target, recorded, wanted.schema)
        target.require_exact(rows.schema)
        adds_columns = bool(target.columns) and target.lacks_columns(rows.schema)
        is_fresh, is_outdated = _differences(wanted, sent, full or adds_columns or (folder / UNFILLED).exists())
        fresh, outdated = wanted.select(key).filter(is_fresh), sent.select(key).filter(is_outdated)
        _require_unique_keys(wanted.select(key), fresh, len(sent) - len(outdated))
        gone = outdated.join(fresh, key, join_type="left anti") if outdated else outdated
        if not dry_run and (outdated or fresh or not version or not target.columns):
            if adds_columns:
                write_whole(folder / UNFILLED, b"")
            target.prepare(rows.schema, key)
            if outdated:
                target.delete(outdated)
            if fresh:
                _insert(target, rows.fetch(is_fresh))
            _commit(target, folder, _write_record(folder, wanted))
    return SyncResult(name, datetime.now(UTC), dry_run, len(fresh), len(gone))


def _fill(target: TargetTable, rows: RowsToSend, key: list[str], folder: UPath) -> int:
    """Fills a new table that gets its key last. With nothing to compare, the database need not wait for the hashes."""
    target.prepare(rows.schema, key)
    _insert(target, rows.fetch_all())
    wanted = rows.hashes()
    with ThreadPoolExecutor(1) as pool:
        recording = pool.submit(_write_record, folder, wanted)
        try:
            target.add_key(key)
        except Exception:  # if a key is the cause, our error says more than the database's
            _require_unique_keys(wanted.select(key), wanted.select(key), kept=0)
            raise
    _commit(target, folder, recording.result())
    return len(wanted)


def _rows_to_send(warehouse: Warehouse, name: str, earlier: pa.Table | None) -> RowsToSend:
    sync, spill = warehouse.settings.syncs[name], local_path(warehouse.settings, name, ".rows")
    shutil.rmtree(spill, ignore_errors=True)  # of a run that was killed
    # Were a lost table taken for an empty one, its copy would be emptied too.
    if not warehouse.describe(table := warehouse.current_table()):
        warehouse.changes.require_not_recycled(table)
        raise Blocked(f"There is no table {table} to send.", "Promote a batch first.")
    rows: RowsToSend | None = None if sync.view else file_rows(warehouse, table, sync.key, earlier)
    if rows is None:
        from orders_platform.sync.engine_rows import EngineRows

        rows = EngineRows(warehouse, sync, spill)
    if missing := set(sync.key) - set(rows.schema.names):
        raise SettingsError(f"The rows to send have no column {min(missing)}.", "Name their unique columns in `key`.")
    return rows


def _sent_rows(target: TargetTable, recorded: pa.Table | None, schema: pa.Schema) -> pa.Table:
    """The keys and hashes of the table's rows. Raises if it has rows that this sync did not send."""
    sent, key = schema.empty_table(), schema.remove(schema.get_field_index(HASH))
    if not (count := target.count()):
        return sent
    if recorded and recorded.schema.names == schema.names:
        sent = recorded.cast(schema)
    if len(sent) not in (0, count):  # someone has added or deleted rows
        sent = sent.join(target.keys(key), key.names, join_type="left semi")
    if len(sent) < count:
        raise Blocked(
            f"The table {target.name} has {count - len(sent):,} row(s) that this sync did not send.",
            "Nothing was changed. Choose another `to_table`, or delete those rows; an empty table is filled anew.",
        )
    return sent


def _differences(wanted: pa.Table, sent: pa.Table, full: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which of the wanted rows must be sent, and which of the sent ones must go."""
    if full or not sent:
        return np.ones(len(wanted), bool), np.ones(len(sent), bool)
    on_one_side = pa.array(np.setxor1d(wanted[HASH], sent[HASH], assume_unique=True))
    return pc.is_in(wanted[HASH], on_one_side).to_numpy(), pc.is_in(sent[HASH], on_one_side).to_numpy()


def _require_unique_keys(keys: pa.Table, fresh: pa.Table, kept: int) -> None:
    """The `kept` rows were unique when they were sent, so only the keys of the `fresh` ones need a closer look."""
    suspects = keys.filter(pc.is_in(keys[0], fresh[0])) if kept else keys
    has_clashes = len(suspects.group_by(keys.column_names).aggregate([])) < len(suspects)
    has_copies = len(fresh) + kept != len(keys)  # of a whole row, which `_differences` does not tell apart
    if has_clashes or has_copies or any(column.null_count for column in keys.columns):
        raise Blocked(
            f"The key ({', '.join(keys.column_names)}) is null or repeated in some of the rows to send.",
            "Nothing was changed. Name in `key` the columns that identify a row.",
        )


def _insert(target: TargetTable, batches: Batches) -> None:
    with closing(batches):
        for batch in batches:
            target.insert(batch)


def _read_record(record: UPath) -> pa.Table | None:
    if not record.exists():
        return None
    with record.open("rb") as file:
        return pq.ParquetFile(file).read()


def _write_record(folder: UPath, sent: pa.Table) -> str:
    """Returns its version. It is written before the commit, so whichever version the database ends up with has one."""
    version = uuid.uuid4().hex
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{version}.parquet").open("wb") as file:
        pq.write_table(sent, file, use_dictionary=False, write_statistics=False)
    return version


def _commit(target: TargetTable, folder: UPath, version: str) -> None:
    earlier = [record for record in folder.glob("*.parquet") if record.stem != version]
    target.commit(version)
    for file in (*earlier, folder / UNFILLED):
        file.unlink(missing_ok=True)
