"""What the file sensor decides on each tick. No Dagster."""

import math
import time
from collections import Counter
from functools import cached_property
from typing import NamedTuple

import msgspec

from orders_platform.defs.automation.file_queue import FileQueue
from orders_platform.defs.automation.skip_gate import digest, settings_digest
from orders_platform.intake.source_pages import Page, is_paged, list_page
from orders_platform.lakehouse import state
from orders_platform.lakehouse.last_write import last_write
from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import Warehouse, open_warehouse
from orders_platform.model.files import Found
from orders_platform.pipeline.left_alone import reasons_to_leave, without_waiting
from orders_platform.settings import Settings

LISTING_SECONDS = 15  # after this long no further page is begun; Dagster cuts a tick off at 60
RUNS_FOR_A_PAGE = 10  # in a row, so that a busy folder cannot keep the sensor from the others
WHY_LEFT = {
    "changing": "changed in the last {settle:g} s and may still be being written",
    "drafted": "drafted already; `orders promote` publishes the draft",
    "reverted": "reverted, so left alone until changed or loaded by `orders run`",
    "set_aside": "set aside for too many rejects or a failed check, until changed or loaded by `orders run`",
    "retrying": "left pending by a failed run, and will be tried again",
    "given_up": "given up after {tries} failed run(s); mend the cause, then change the file or use `orders run`",
}


class IdlePage(msgspec.Struct, array_like=True):
    """A page that had nothing to run. The tables need not be asked again while its fingerprint holds."""

    fingerprint: str  # of its files and of the last write to the tables
    until: float | None  # when one of its files has settled or may be retried
    left: dict[str, int]


class Memory(msgspec.Struct, omit_defaults=True):
    """The sensor's cursor. It only ever delays files: which ones are pending, the state table says."""

    settings: str = ""
    after: str = ""  # where the listing goes on
    runs_here: int = 0
    idle: dict[str, IdlePage] = {}  # by where each page begins
    queue: FileQueue = msgspec.field(default_factory=FileQueue)
    first_seen: dict[str, float] = {}  # of files whose own times lie in the future
    arrived_by: float | None = None  # files that have come since are not for this sensor


class Decision(NamedTuple):
    memory: Memory
    paths: list[str]  # to run now
    attempt: int
    reason: str  # why nothing runs
    gave_up: list[str]  # on this tick


def decide(settings: Settings, memory: Memory, now: float, last_run_succeeded: bool = False) -> Decision:
    """Looks through the source from where the last tick stopped. Call it only while no run is alive."""
    if memory.settings != (current := digest([settings_digest(settings), settings.automation])):
        memory = Memory(current, arrived_by=memory.arrived_by)
    deadline = time.monotonic() + LISTING_SECONDS
    with open_warehouse(settings) as warehouse:
        tick = _Tick(warehouse, memory, now, last_run_succeeded)
        while not (keys := tick.look_at(page := _next_page(warehouse, memory.after))):
            memory.after, memory.runs_here = page.last or "", 0
            if not page.last or time.monotonic() > deadline:
                return Decision(memory, [], 0, _why_idle(settings, memory), tick.gave_up)
    memory.runs_here += 1
    return Decision(memory, list(map(_path, keys)), max(map(memory.queue.failures, keys)) + 1, "", tick.gave_up)


class _Tick:
    def __init__(self, warehouse: Warehouse, memory: Memory, now: float, last_run_succeeded: bool) -> None:
        self.warehouse, self.memory, self.now, self.last_run_succeeded = warehouse, memory, now, last_run_succeeded
        self.automation, self.last_write = warehouse.settings.automation, last_write(warehouse.settings)
        self.gave_up: list[str] = []

    @cached_property
    def history(self) -> History:
        return History(self.warehouse)

    def look_at(self, page: Page) -> list[str]:
        """The keys of the page's files to run now."""
        memory, fingerprint = self.memory, digest([self.last_write, page.files])
        known = memory.idle.get(page.after)
        if known and known.fingerprint == fingerprint and self.now < (known.until or math.inf):
            return []
        memory.idle = {after: idle for after, idle in memory.idle.items() if not page.covers(after + "\0")}
        files, left = self._files_to_do(page)
        self._update_memory(page, files)
        settled_at = {
            key: memory.first_seen.get(key, file.arrived / 1e6) + self.automation.settle_seconds
            for key, file in files.items()
        }
        ready = [key for key in files if settled_at[key] <= self.now]
        if memory.runs_here >= RUNS_FOR_A_PAGE and (page.after or page.last):
            return []
        if keys := memory.queue.start_run(ready, self.automation, self.now):
            return keys
        left["changing"] = len(files) - len(ready)
        left.update("given_up" if memory.queue.is_given_up(key, self.automation) else "retrying" for key in ready)
        times = [memory.queue.next_try(ready, self.automation), *(at for at in settled_at.values() if at > self.now)]
        memory.idle[page.after] = IdlePage(fingerprint, min(filter(None, times), default=None), +left)
        return []

    def _files_to_do(self, page: Page) -> tuple[dict[str, Found], Counter[str]]:
        """The pending files by key, but for those that wait for a person, which are counted."""
        last = self.memory.arrived_by or self.now
        if not (due := [file for file in page.files if not last < file.arrived / 1e6 <= self.now]):
            return {}, Counter()
        pending = sorted(state.pending(self.warehouse, self.history, due))
        files, left = without_waiting(self.warehouse, self.history, pending, reasons_to_leave(self.automation.promote))
        return {f"{f.relative_path} {digest((f.modified, f.size, f.etag))}": f for f in files}, left

    def _update_memory(self, page: Page, files: dict[str, Found]) -> None:
        def is_open(key: str) -> bool:
            return key in files or not page.covers(_path(key))

        memory, queue = self.memory, self.memory.queue
        queue.keep_only(is_open)
        left = [key for key in queue.running if key in files]
        self.gave_up += map(_path, queue.judge_run(left, self.last_run_succeeded, self.automation, self.now))
        future = {key: self.now for key, file in files.items() if file.arrived > self.now * 1e6}
        memory.first_seen = future | {key: seen for key, seen in memory.first_seen.items() if is_open(key)}


def _next_page(warehouse: Warehouse, after: str) -> Page:
    settings = warehouse.settings
    if is_paged(settings.source) and not settings.spark.list_on_worker:
        return list_page(settings, after)
    return Page(warehouse.list_source().files)


def _path(key: str) -> str:
    return key.rpartition(" ")[0]


def _why_idle(settings: Settings, memory: Memory) -> str:
    left = sum((Counter(page.left) for page in memory.idle.values()), Counter[str]())
    terms = {"settle": settings.automation.settle_seconds, "tries": settings.automation.retries + 1}
    reasons = [f"{left[why]:,} file(s) {text.format(**terms)}." for why, text in WHY_LEFT.items() if left[why]]
    if memory.after:
        reasons.append(f"The next tick goes on listing after {memory.after}.")
    return " ".join(reasons) or "No file is pending."
