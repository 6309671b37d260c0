"""A sync in: lands a database's new and changed rows as Parquet files in the source."""

import hashlib
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, partial
from threading import Lock

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.erasing.rows import Eraser
from orders_platform.lakehouse.erasures import eraser_for
from orders_platform.lakehouse.warehouse import open_warehouse
from orders_platform.settings import Settings
from orders_platform.settings.databases import PLACEHOLDER, SYNC_FOLDER
from orders_platform.sync.changed_rows import RECENT, plan_reading
from orders_platform.sync.database import Database
from orders_platform.sync.drivers.connection import Connection
from orders_platform.sync.landing import Checkpoint, Landing
from orders_platform.sync.progress import SyncResult
from orders_platform.sync.readers import Readers

NEEDLESS_PLACES = r"^(0)E.*|(?:(\.\d*[1-9])0*|\.0*)(E.*|$)"  # as in 0E-8, 1.50, 2.00 and 1.50E-8


def sync_in(settings: Settings, name: str, dry_run: bool, full: bool) -> SyncResult:
    sync, landing = settings.syncs[name], Landing(settings, name)
    database = Database(settings, sync.database)
    if not dry_run:
        landing.finish_last_run()
    last, origin = landing.checkpoint(), _origin(settings, name, database)
    if full or last.origin != origin:
        last = Checkpoint()
    rows = _NewRows(last.seen, None if dry_run else _lander(settings, name, landing))

    def read(query: str, connection: Connection) -> None:
        for batch in connection.batches(query, settings.parameters):
            if not readers.stopping.is_set():  # else the query is being cancelled
                rows.take(batch)

    with database.engine() as engine:
        readers = Readers(engine, database)
        (reading,) = readers.run([lambda connection: plan_reading(connection, sync, settings.parameters, last.cursor)])
        try:
            readers.run([partial(read, query) for query in reading.queries])
        except BaseException:
            landing.discard()
            raise
    if not dry_run:
        landing.commit(Checkpoint(origin, reading.cursor, b"".join(rows.recent)))
    files = [f"{SYNC_FOLDER}/{name}/{file}" for file in sorted(landing.files)]
    cursor = None if reading.cursor is None else str(reading.cursor).removesuffix("+00:00")
    return SyncResult(name, datetime.now(UTC), dry_run, sum(rows.counts), files=files, cursor=cursor)


class _NewRows:
    """Lands the rows that the last run did not see. Landed again, they could bring back a retracted order."""

    def __init__(self, seen: bytes, land: Callable[[pa.Table], None] | None) -> None:
        self.seen, self.land = np.sort(np.frombuffer(seen, np.uint64)), land
        self.recent: list[bytes] = []
        self.counts: list[int] = []

    def take(self, batch: pa.Table) -> None:
        is_recent, rows = batch[RECENT].to_numpy() == 1, batch.drop_columns(RECENT)
        if len(self.seen):
            hashes = _row_hashes(rows)
            self.recent.append(hashes[is_recent].tobytes())
            rows = rows.filter(self.seen.take(self.seen.searchsorted(hashes), mode="clip") != hashes)
        else:
            self.recent.append(_row_hashes(rows.filter(is_recent)).tobytes())
        self.counts.append(len(rows))
        if len(rows) and self.land:
            self.land(rows)


def _lander(settings: Settings, name: str, landing: Landing) -> Callable[[pa.Table], None]:
    """Lands rows without the ids of erased customers. An idle run never asks the ledger, which may need Spark."""
    asking = Lock()

    @cache
    def find_eraser() -> Eraser | None:
        with open_warehouse(settings) as warehouse:
            return eraser_for(warehouse)

    def land(rows: pa.Table) -> None:
        with asking:
            eraser = find_eraser()
        landing.add(eraser.landed_rows(rows, settings.syncs[name]) if eraser else rows)

    return land


def _row_hashes(rows: pa.Table) -> np.ndarray:
    """Of the values as text, so that a row hashes alike whatever types its batch was given."""
    cells = []
    for column in rows.columns:
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.int64())
        elif pa.types.is_decimal(column.type):  # its batch decides the number of places
            column = pc.replace_substring_regex(column.cast(pa.string()), NEEDLESS_PLACES, r"\1\2\3")
        cells.append((column if pa.types.is_binary(column.type) else column.cast(pa.string())).cast(pa.binary()))
    lines = pc.binary_join_element_wise(*cells, b"\x1f", null_handling="replace", null_replacement="\x00")
    return pd.util.hash_array(lines.to_numpy(), categorize=False)


def _origin(settings: Settings, name: str, database: Database) -> str:
    """A digest of all that decides which rows there are to read, and where they land. No credential is part of it."""
    sync, url = settings.syncs[name], database.url
    parameters = [settings.parameters[parameter] for parameter in PLACEHOLDER.findall(sync.query or "")]
    facts = [url.host, url.port, url.database, sync.from_table, sync.query, sync.cursor, parameters]
    facts += [settings.source, settings.origin.space]
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()
