"""The records that go into one Arrow batch: which file each came from, and what is wrong with it."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from orders_platform.intake.chunks import Chunk, shown
from orders_platform.intake.column_mapping import Layout
from orders_platform.intake.order_file import OrderFile


class Piece(NamedTuple):
    file_id: int
    file: OrderFile
    first_record: int
    chunk: Chunk

    def record_numbers(self) -> np.ndarray:
        return self.first_record + (np.arange(self.chunk.size) if self.chunk.offsets is None else self.chunk.offsets)


class RecordSet:
    """Chunks of one feed, end to end. A `row` is a record's position among them all."""

    def __init__(self, pieces: list[Piece], layout: Layout) -> None:
        self.pieces, self.layout, self.feed = pieces, layout, layout.feed
        self.chunks = [piece.chunk for piece in pieces]
        self.sizes = [chunk.size for chunk in self.chunks]
        self.size = sum(self.sizes)
        self.starts = np.cumsum([0, *self.sizes[:-1]])
        self.piece_of = np.repeat(np.arange(len(pieces)), self.sizes)
        self.problems: dict[int, dict[str, str]] = {}  # by row: each reason with its code
        self.lines: dict[int, str] = {}
        for start, chunk in zip(self.starts.tolist(), self.chunks, strict=True):
            self.problems |= {start + position: problems for position, problems in chunk.problems.items()}
            self.lines |= {start + position: line for position, line in chunk.unparsed.items()}

    def file_of(self, row: int) -> OrderFile:
        return self.pieces[self.piece_of[row]].file

    def reject(self, row: int, problem: str, code: str = "bad_record") -> None:
        self.problems.setdefault(row, {})[problem] = code

    def reject_value(self, row: int, field: str, text: str, fault: str, code: str) -> None:
        self.reject(row, f"{field} {shown(text)} {fault}", code)


def sparse(texts: Mapping[int, str], size: int) -> pa.Array:
    """A column with these texts at their rows, and null elsewhere."""
    return spread(pa.array(texts.values(), pa.string()), list(texts), size)


def spread(values: pa.Array, rows: Collection[int], size: int) -> pa.Array:
    """A column with these values at these rows, and null elsewhere."""
    if not len(values):
        return pa.nulls(size, values.type)
    indices = np.full(size, -1, np.int32)
    indices[np.asarray(rows)] = np.arange(len(values))
    return values.take(pa.array(indices, mask=indices < 0))
