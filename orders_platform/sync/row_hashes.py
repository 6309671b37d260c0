"""A 64-bit hash of each row of an Arrow table, which Arrow itself does not offer."""

import numpy as np
import pyarrow as pa
from pandas.util import hash_array

ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by an odd number loses no bits


def row_hashes(rows: pa.RecordBatch, seed: int) -> np.ndarray:
    """For columns of text, booleans, numbers and times. A row hashes alike whatever rows stand beside it."""
    hashes = np.full(len(rows), seed, np.uint64)
    for values in rows.columns:
        hashes *= ODD
        if values.null_count < len(values):  # a null adds nothing
            is_valid = values.is_valid().to_numpy(zero_copy_only=False) if values.null_count else True
            np.add(hashes, _cell_hashes(values), out=hashes, where=is_valid)
    return hashes.view(np.int64)


def _cell_hashes(values: pa.Array) -> np.ndarray:
    if pa.types.is_string(values.type):
        encoded = values.fill_null("").dictionary_encode()
        distinct = hash_array(encoded.dictionary.to_numpy(zero_copy_only=False), categorize=False)
        return distinct[encoded.indices.to_numpy()]
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    width = values.type.byte_width
    memory = values.buffers()[1].slice(values.offset * width, len(values) * width)
    words = np.frombuffer(memory, f"u{min(width, 8)}").reshape(len(values), -1)  # a decimal has two
    numbers = words[:, 0] + words[:, 1] * ODD if width > 8 else words[:, 0]
    return hash_array(numbers + ODD)  # the hash of 0 is 0, which would be that of a null
