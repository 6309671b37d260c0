"""The rows of a sync out, read straight from the Parquet files of a Delta table. That needs no Spark session."""

import json
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from upath import UPath

from orders_platform.errors import Busy
from orders_platform.lakehouse.delta_folders import fitted
from orders_platform.lakehouse.folder_store import FolderStore
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.sync.row_hashes import row_hashes
from orders_platform.sync.rows_to_send import HASH, Batches

BATCH_ROWS = 65_536
HASHING_THREADS = 4


def file_rows(warehouse: Warehouse, table: str, key: Sequence[str], earlier: pa.Table | None) -> "FileRows | None":
    """None unless the files hold the rows just as a reader sees them."""
    info = warehouse.describe(table)
    if not isinstance(warehouse.store, FolderStore) or not info or info.append_only:  # it may hold erased ids
        return None
    delta = warehouse.store.delta(table)
    # Later readers have deletion vectors and mapped columns.
    if delta.protocol().min_reader_version > 1 or delta.metadata().partition_columns:
        return None
    rows = FileRows(delta, UPath(warehouse.store.location(table)), key, earlier)
    return None if any(":" in path or path.startswith("/") for path in rows.paths) else rows  # as in a shallow clone


class FileRows:
    """One version of the table. Its files never change, so only those that the last run did not see are hashed."""

    def __init__(self, delta: DeltaTable, folder: UPath, key: Sequence[str], earlier: pa.Table | None) -> None:
        """`earlier` is what `hashes` gave in an earlier run. Its metadata says where each file's rows stand."""
        self.schema, self.folder, self.key = pa.schema(delta.schema().to_arrow()), folder, key
        self.paths = sorted(map(unquote, pa.table(delta.get_add_actions())["path"].to_pylist()))
        self._seed = zlib.crc32(self.schema.to_string().encode())  # so a renamed column changes every row
        self._label = json.dumps([self._seed, key]).encode()
        self._of_file: dict[str, pa.Table] = {}
        if earlier and (places := (earlier.schema.metadata or {}).get(self._label)):
            self._of_file = {path: earlier.slice(*place) for path, place in json.loads(places).items()}

    def hashes(self) -> pa.Table:
        unknown = [path for path in self.paths if path not in self._of_file]
        with ThreadPoolExecutor(min(HASHING_THREADS, pa.cpu_count())) as pool:
            list(pool.map(lambda path: sum(1 for _ in self._read_and_hash(path)), unknown))
        whole = pa.concat_tables([self._no_hashes, *(self._of_file[path] for path in self.paths)])
        return whole.replace_schema_metadata({self._label: json.dumps(self._places())})

    def fetch(self, chosen: np.ndarray) -> Batches:
        def chosen_rows() -> Iterator[pa.RecordBatch]:
            for path, (start, length) in self._places().items():
                for batch in self._read(path) if chosen[start : start + length].any() else ():
                    yield batch.filter(chosen[start : start + len(batch)])
                    start += len(batch)

        return _read_ahead(chosen_rows())

    def fetch_all(self) -> Batches:
        return _read_ahead(batch for path in self.paths for batch in self._read_and_hash(path))

    def _places(self) -> dict[str, tuple[int, int]]:
        """Where each file's rows start among the hashes, and how many they are."""
        places, start = {}, 0
        for path in self.paths:
            places[path] = start, len(self._of_file[path])
            start += len(self._of_file[path])
        return places

    @cached_property
    def _no_hashes(self) -> pa.Table:
        return pa.schema([*map(self.schema.field, self.key), pa.field(HASH, pa.int64())]).empty_table()

    def _read_and_hash(self, path: str) -> Iterator[pa.RecordBatch]:
        hashed = []
        for batch in self._read(path):
            hashed.append(batch.select(self.key).append_column(HASH, row_hashes(batch, self._seed)))
            yield batch
        self._of_file[path] = pa.Table.from_batches(hashed, self._no_hashes.schema)

    def _read(self, path: str) -> Iterator[pa.RecordBatch]:
        try:
            with (self.folder / path).open("rb") as file:
                parquet = pq.ParquetFile(file, coerce_int96_timestamp_unit="us", pre_buffer=False)
                for batch in parquet.iter_batches(BATCH_ROWS, use_threads=False):
                    yield fitted(batch, self.schema)  # a file lacks the columns that were added after it
        except FileNotFoundError:  # an erasure deletes the files that it has replaced
            raise Busy(f"The table's file {path} is gone.", "Nothing was changed. Run the sync again.") from None


def _read_ahead(batches: Iterator[pa.RecordBatch]) -> Batches:
    """Reads the next rows while these are sent. Small batches are joined, as each costs a few statements."""

    def take() -> list[pa.RecordBatch]:
        taken = []
        for batch in filter(len, batches):
            taken.append(batch)
            if sum(map(len, taken)) >= BATCH_ROWS:
                break
        return taken

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(take)
        while taken := coming.result():
            coming = pool.submit(take)
            yield pa.Table.from_batches(taken)
