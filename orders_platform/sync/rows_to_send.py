"""What a sync out needs of the rows that it sends."""

from collections.abc import Generator
from typing import Protocol

import numpy as np
import pyarrow as pa

HASH = "_row_hash"
Batches = Generator[pa.Table, None, None]


class RowsToSend(Protocol):
    schema: pa.Schema

    def hashes(self) -> pa.Table:
        """The key and the hash of every row."""

    def fetch(self, chosen: np.ndarray) -> Batches:
        """The rows for which `chosen` is true, by their place in `hashes`. Raises Busy if they have changed since."""

    def fetch_all(self) -> Batches:
        """Every row. It hashes them on the way, so that `hashes` then has nothing left to do."""
