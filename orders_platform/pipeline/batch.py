"""A batch: the files that one run picked, and what became of them."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct, field

from orders_platform.intake.discovery import Found

SAMPLE = 10
STAGES = ("picked", "normalized", "deduped", "drafting", "drafted")


class Records(Struct):
    read: int = 0
    drafted: int = 0
    superseded: int = 0
    quarantined: int = 0


class BatchFile(Struct, omit_defaults=True):
    """Its position in the batch is its `file_id`."""

    found: Found
    rank_time: int
    read_by: str
    earlier_path: str | None = None  # where the version promoted before it was
    earlier_hash: str | None = None
    earlier_rank_time: int = 0
    earlier_read_by: str | None = None  # set if the same bytes need not be read again
    feed: str = ""
    outcome: str = "pending"
    content_hash: str | None = None
    note: str | None = None
    records: Records = field(default_factory=Records)


class FileNote(Struct):
    file: str
    outcome: Literal["refused", "deferred", "all_rejected"]
    reason: str


class Reject(Struct):
    file: str
    record_number: int
    order_id: str | None
    reason: str


class Verdict(Struct):
    name: str
    passed: bool
    message: str
    counts: dict[str, int | float] = {}
    sample: list[str] = []
    blocking: bool = False


class Effect(Struct):
    """What a promotion does to the destination."""

    new: int = 0
    replaced: int = 0
    unchanged: int = 0  # sent again with the same values
    stale: int = 0
    net_change: dict[str, Decimal] = {}  # by currency; "" where an order has none
    mode: Literal["replace", "append", "unset"] = "replace"

    @property
    def needs_corrections_setting(self) -> bool:
        return self.mode == "unset" and self.replaced + self.unchanged > 0


class Batch(Struct):
    job_run_id: str
    job_name: str
    job_start_time: datetime
    source: str
    trigger_source: str
    dagster_run_id: str | None = None
    stage: str = "picked"
    files: list[BatchFile] = []  # the ledger keeps these in a table of their own
    file_counts: dict[str, int] = {}  # by outcome
    file_notes: list[FileNote] = []
    unread: list[str] = []  # a sample of the files that are not order files
    unknown_columns: dict[str, int] = {}  # in how many files
    records: Records = field(default_factory=Records)
    rejects: list[Reject] = []  # a sample
    verdicts: list[Verdict] = []
    effect: Effect | None = None
    preview: list[dict[str, Any]] = []

    def reached(self, stage: str) -> bool:
        return STAGES.index(self.stage) >= STAGES.index(stage)

    def path_of(self, file: BatchFile) -> str:
        return f"{self.source}/{file.found.relative_path}"

    @property
    def blockers(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.blocking and not verdict.passed]
