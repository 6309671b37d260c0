"""Reads a worker's share of a batch's files into Arrow batches."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Literal, NamedTuple

import msgspec
import pyarrow as pa

from orders_platform.intake.arrow_records import BatchBuilder, Columns, kind_of, record_batch, record_schema
from orders_platform.intake.chunks import Chunk, Refused
from orders_platform.intake.column_mapping import Layout, Shape, canonical
from orders_platform.intake.discovery import look_up
from orders_platform.intake.line_items import fold_line_items
from orders_platform.intake.order_file import OrderFile
from orders_platform.intake.record_set import Piece
from orders_platform.intake.senders.recognition import Recognised, may_be_recognised, recognise, until_recognised
from orders_platform.intake.short_numbers import with_order_numbers
from orders_platform.model.files import Found
from orders_platform.settings import Settings
from orders_platform.settings.feeds import Feed
from orders_platform.settings.senders import Sender

BATCH_RECORDS = 49_152
BATCH_FILES = 1000
BATCH_BYTES = 32 << 20
COST_OF_OPENING = 100_000
COST_OF_A_BYTE = {"gz": 8, "parquet": 4, "xlsx": 30}  # beside a byte of plain text
ORDINARY_COLUMNS = {"sku"}  # nothing about an order depends on these, so it is no news that they are not read

Outcome = Literal["read", "unchanged", "refused", "deferred", "recognised"]


class Assignment(msgspec.Struct, frozen=True):
    file_id: int
    found: Found
    feed: int
    skip_if_hash: str | None = None


class How(NamedTuple):
    """What reading needs of the settings."""

    feeds: Sequence[Feed]
    extra_columns: Mapping[str, str] = {}
    senders: Sequence[Sender] = ()  # the project's own
    reversal_statuses: Sequence[str] = ()

    @classmethod
    def of(cls, settings: Settings, feeds: Sequence[Feed]) -> "How":
        return cls(feeds, settings.extra_columns, settings.senders, settings.rules.reversal_statuses)


class FileSummary(msgspec.Struct, omit_defaults=True):
    """Sent after a file's records. They count only if the outcome is `read`.

    A file that is `recognised` as a sender's export has no records yet: it is read again with that sender's feed.
    """

    outcome: Outcome
    content_hash: str | None = None
    note: str | None = None
    code: str | None = None  # of a refusal
    export: Recognised | None = None
    unknown_columns: list[str] = []
    has_item_columns: bool = False


def reading_cost(assignment: Assignment) -> int:
    """About as many bytes as take the same time to read."""
    found = assignment.found
    return COST_OF_OPENING + found.size * COST_OF_A_BYTE.get(found.relative_path.lower().rpartition(".")[2], 1)


def share_out(assignments: Sequence[Assignment], workers: int) -> list[list[Assignment]]:
    """Shares of about equal cost, each in path order."""
    shares: list[list[Assignment]] = [[] for _ in range(min(workers, len(assignments)))]
    loads = [(0, index) for index in range(len(shares))]
    for assignment in sorted(assignments, key=reading_cost, reverse=True):
        load, index = loads[0]
        shares[index].append(assignment)
        heapq.heapreplace(loads, (load + reading_cost(assignment), index))
    return [sorted(share, key=lambda a: a.file_id) for share in shares]


def read_files(source: str, assignments: Sequence[Assignment], how: How) -> Iterator[pa.RecordBatch]:
    """The files' records and summaries."""
    schema = record_schema(how.extra_columns)
    return (record_batch(columns, schema) for columns in read_columns(source, assignments, how))


def read_columns(source: str, assignments: Sequence[Assignment], how: How) -> Iterator[Columns]:
    """As `read_files`, without the columns that are empty."""
    layouts = [Layout(until_recognised(feed), how.extra_columns) for feed in how.feeds]
    for start in range(0, len(assignments), BATCH_FILES):
        for columns in _Reading(source, layouts, how).run(assignments[start : start + BATCH_FILES]):
            yield with_order_numbers(columns, how.extra_columns)


class _Reading:
    def __init__(self, source: str, layouts: list[Layout], how: How) -> None:
        self.source, self.layouts, self.how = source, layouts, how
        self.line_items: dict[int, list[Columns]] = {}  # by feed; they are folded once their files have ended
        self.waiting: dict[tuple[int, tuple], list[Piece]] = {}  # by feed and kind
        self.waiting_records: Counter[tuple[int, tuple]] = Counter()
        self.waiting_bytes = 0
        self.unconfirmed: list[tuple[Assignment, OrderFile, FileSummary]] = []
        self.summaries: dict[int, FileSummary] = {}

    def run(self, assignments: Sequence[Assignment]) -> Iterator[Columns]:
        for assignment in assignments:
            yield from self._read(assignment)
            self.waiting_bytes += assignment.found.size
            if self.waiting_bytes >= BATCH_BYTES:
                yield from self._flush()
        yield from self._flush()
        yield {
            "file_id": pa.array(list(self.summaries), pa.int32()),
            "summary": pa.array(list(map(msgspec.json.encode, self.summaries.values())), pa.string()),
        }

    def _read(self, assignment: Assignment) -> Iterator[Columns]:
        found = assignment.found
        file = OrderFile(f"{self.source}/{found.relative_path}", found.size, self.layouts[assignment.feed])
        summary, shape, records = FileSummary("read"), Shape(), 0
        try:
            summary.content_hash = file.content_hash()
            summary.export, chunks = self._begin(file, shape)
            if summary.content_hash == assignment.skip_if_hash:
                summary.outcome = "unchanged"
            elif summary.export:
                summary.outcome = "recognised"
            else:
                for chunk in chunks:
                    yield from self._add(assignment.feed, Piece(assignment.file_id, file, records + 1, chunk))
                    records += chunk.size
        except Refused as refusal:
            summary.outcome, summary.note, summary.code = "refused", str(refusal), refusal.code
        except OSError as error:
            summary.outcome, summary.note = "deferred", f"it cannot be opened ({error.strerror or error})"
        if summary.outcome == "read":
            summary.unknown_columns = [] if file.layout.is_sender else _unknown_columns(shape)
            summary.has_item_columns = shape.has_item_columns if file.layout.is_sender else shape.looks_like_line_items
            skipped = {"totals row(s) skipped": shape.totals_rows, "row(s) skipped as not orders": shape.skipped_rows}
            summary.note = ", ".join(f"{number} {what}" for what, number in skipped.items() if number) or None
        self.unconfirmed.append((assignment, file, summary))

    def _begin(self, file: OrderFile, shape: Shape) -> tuple[Recognised | None, Iterator[Chunk]]:
        """Reads as far as the first chunk, which shows whether a sender wrote the file. Returns all its chunks too."""
        chunks = file.chunks(shape)
        if not may_be_recognised(file.layout.feed):
            return None, chunks
        try:
            chunks = chain(list(islice(chunks, 1)), chunks)
        except Refused as refusal:
            chunks = _refusing(refusal)
        return recognise(shape, file.layout.feed, self.how.senders), chunks

    def _add(self, feed: int, piece: Piece) -> Iterator[Columns]:
        """Builds the commonest kind of records when enough wait. Rare kinds go on waiting, as each batch has a cost."""
        key = (feed, kind_of(piece.chunk))
        self.waiting.setdefault(key, []).append(piece)
        self.waiting_records[key] += piece.chunk.size
        if self.waiting_records.total() >= BATCH_RECORDS:
            yield from self._build(self.waiting_records.most_common(1)[0][0])

    def _build(self, key: tuple[int, tuple]) -> Iterator[Columns]:
        feed, layout = key[0], self.layouts[key[0]]
        del self.waiting_records[key]
        columns = BatchBuilder(self.waiting.pop(key), layout).build(feed)
        if layout.feed.grain == "line_item":
            self.line_items.setdefault(feed, []).append(columns)
        else:
            yield columns

    def _flush(self) -> Iterator[Columns]:
        """Hands over all that waits. It is called only between files."""
        for key in list(self.waiting):
            yield from self._build(key)
        for feed in list(self.line_items):
            yield from fold_line_items(self.line_items.pop(feed), self.layouts[feed], self.how.reversal_statuses)
        # Building may read a file again, so only now can it be known to have stood still.
        for assignment, file, summary in self.unconfirmed:
            if summary.outcome != "deferred" and (file.lost or not self._stood_still(assignment.found)):
                summary = FileSummary("deferred", note="it changed while it was read")
            self.summaries[assignment.file_id] = summary
        self.unconfirmed, self.waiting_bytes = [], 0

    def _stood_still(self, listed: Found) -> bool:
        try:
            now = look_up(self.source, listed.relative_path)
        except OSError:
            return False
        return (now.modified, now.size, now.etag) == (listed.modified, listed.size, listed.etag)


def _refusing(refusal: Refused) -> Iterator[Chunk]:
    yield from ()
    raise refusal


def _unknown_columns(shape: Shape) -> list[str]:
    names = [("", name) for name in shape.unknown] + [("items.", key) for key in shape.unknown_item_keys]
    return sorted((place + name)[:60] for place, name in names if canonical(name) not in ORDINARY_COLUMNS)[:50]
