"""The rows of a sync out as the engine gives them: those of a view, or of a table whose files are not plain to read."""

import math
import shutil
import zlib
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from orders_platform.errors import Busy
from orders_platform.lakehouse.erasures import stored_rows
from orders_platform.lakehouse.queries import explaining_failures, view_rows
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.settings.databases import Sync
from orders_platform.sync.rows_to_send import HASH, Batches

ROWS_IN_MEMORY = 500_000
MOST_HASHES_TO_JOIN = 1_000_000  # more are not sent to the engine; it returns all rows, and they are chosen here


class EngineRows:
    """The engine hashes the rows, so only those that have changed come to this process."""

    def __init__(self, warehouse: Warehouse, sync: Sync, folder: Path) -> None:
        """`folder` is one on this machine, which exists only while the rows are read."""
        self.warehouse, self.key, self.folder, view = warehouse, sync.key, folder, sync.view
        with explaining_failures():
            rows = view_rows(warehouse, view) if view else stored_rows(warehouse, warehouse.current_table())
            self.schema = rows.limit(0).toArrow().schema
        # xxhash64 skips nulls, so it would not see a value move to the next column. A renamed column changes every row.
        values = (part for name in rows.columns for part in (rows[name], rows[name].isNull()))
        self._rows = rows.withColumn(HASH, F.xxhash64(F.lit(zlib.crc32(rows.schema.simpleString().encode())), *values))

    def hashes(self) -> pa.Table:
        return self._hashes

    def fetch_all(self) -> Batches:
        return self.fetch(np.ones(len(self._hashes), bool))

    def fetch(self, chosen: np.ndarray) -> Batches:
        rows, hashes, found = self._rows, self._hashes[HASH].filter(chosen), [np.empty(0, np.int64)]
        if is_joined := len(hashes) < min(len(chosen), MOST_HASHES_TO_JOIN):
            rows = rows.join(F.broadcast(self.warehouse.frame(pa.table({HASH: hashes}))), HASH, "left_semi")
        with explaining_failures(), closing(self._batches(rows, len(hashes if is_joined else chosen))) as batches:
            for batch in batches:
                if not is_joined and len(hashes) < len(chosen):
                    batch = batch.filter(pc.is_in(batch[HASH], hashes))
                found.append(batch[HASH].to_numpy().copy())
                yield batch.drop_columns(HASH)
        if not np.array_equal(np.sort(np.concatenate(found)), np.sort(hashes.to_numpy())):
            raise Busy("The rows to send kept changing while they were read.", "Nothing was changed. Run it again.")

    @cached_property
    def _hashes(self) -> pa.Table:
        with explaining_failures():
            return self._rows.select(*self.key, HASH).toArrow()

    def _batches(self, rows: DataFrame, at_most: int) -> Batches:
        engine, parts = self.warehouse.engine, math.ceil(at_most / ROWS_IN_MEMORY)
        if engine.is_remote or parts < 2:
            for number in range(parts):
                yield rows.where(F.pmod(HASH, F.lit(parts)) == number).toArrow()
            return
        # Files take about half the work of fetching the rows from the engine, and need only one pass over the table.
        schema = rows.limit(0).toArrow().schema
        try:
            self.folder.mkdir(mode=0o700)
            with engine.reachable(str(self.folder)) as path:
                engine.write_scratch(rows, engine.path(f"{path}/rows"))
            files = ds.dataset(self.folder / "rows", format=ds.ParquetFileFormat(coerce_int96_timestamp_unit="us"))
            for batch in files.to_batches(batch_readahead=2, fragment_readahead=1):
                yield pa.table(batch).cast(schema)
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)
