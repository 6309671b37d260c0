"""What the CSV and JSON parsers hand over: a run of records as text columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa


class Refused(Exception):
    """The file cannot be read as a whole. The message names the cause and the setting that mends it."""

    def __init__(self, message: str, code: str = "broken_file") -> None:
        super().__init__(message)
        self.code = code  # of model.rejects.CODES


@dataclass
class Items:
    counts: np.ndarray  # items in each record
    columns: dict[str, pa.Array]  # one value for each item
    numbers: set[str] = field(default_factory=set)  # this and the next as in Chunk
    plain: set[str] = field(default_factory=set)


@dataclass
class Chunk:
    size: int
    columns: dict[str, pa.Array]  # by our field name
    items: Items | None = None
    problems: dict[int, dict[str, str]] = field(default_factory=dict)  # by position: each reason with its code
    unparsed: dict[int, str] = field(default_factory=dict)  # the line of each record that has no fields
    numbers: set[str] = field(default_factory=set)  # amount fields whose only separators are points of JSON numbers
    plain: set[str] = field(default_factory=set)  # fields that need no trimming or respelling
    offsets: np.ndarray | None = None  # see `interleave`

    def reject(self, position: int, problem: str, code: str = "bad_record") -> None:
        self.problems.setdefault(position, {})[problem] = code

    def reject_line(self, position: int, line: str, problem: str, code: str = "bad_record") -> None:
        self.reject(position, problem, code)
        self.unparsed[position] = line.strip("\r\n")[:10_000]


def interleave(chunks: Sequence[Chunk], places: Sequence[np.ndarray]) -> None:
    """Notes that the chunks' records take turns in their file, in the order of `places`.

    A record's offset is its position in the file, less the number of records in the chunks before its own.
    """
    positions, start = np.argsort(np.argsort(np.concatenate(places), kind="stable"), kind="stable"), 0
    for chunk in chunks:
        chunk.offsets = positions[start : start + chunk.size] - start
        start += chunk.size


def shown(value: str) -> str:
    """A value as a message quotes it. A semicolon and a space separate a record's reasons."""
    return repr(value if len(value) <= 40 else value[:40] + "…").replace("; ", ";")
