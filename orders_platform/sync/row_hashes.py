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
        return _text_hashes(encoded.dictionary)[encoded.indices.to_numpy()]
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    width = values.type.byte_width
    memory = values.buffers()[1].slice(values.offset * width, len(values) * width)
    words = np.frombuffer(memory, f"u{min(width, 8)}").reshape(len(values), -1)  # a decimal has two
    numbers = words[:, 0] + words[:, 1] * ODD if width > 8 else words[:, 0]
    return hash_array(numbers + ODD)  # the hash of 0 is 0, which would be that of a null


def _text_hashes(texts: pa.StringArray) -> np.ndarray:
    """The sum of the hashes of each text's 8-byte words. Making Python strings for pandas would take twice as long."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    word_at = np.ndarray(len(data) + 1, "<u8", data.to_pybytes() + bytes(8), strides=1)  # by the byte it starts at
    counts = np.diff(bounds) // 8 + 1  # of each text's words
    firsts = np.cumsum(counts) - counts
    starts = np.repeat(bounds[:-1] - 8 * firsts, counts) + 8 * np.arange(counts.sum())
    bytes_left = (np.repeat(bounds[1:], counts) - starts).astype(np.uint64)  # also tells a word's place in its text
    words = word_at[starts] << 8 * (8 - np.minimum(bytes_left, 8))  # without the bytes of the next text
    return np.add.reduceat(hash_array(words + (bytes_left + 1) * ODD), firsts)
