"""What a sync remembers between runs, kept in the warehouse's work folder."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from upath import UPath

from orders_platform.errors import Busy
from orders_platform.lakehouse.last_write import last_write
from orders_platform.settings import Settings
from orders_platform.settings.folders import cache_folder, work_folder, write_whole


class SyncResult(msgspec.Struct):
    sync: str
    time: datetime
    dry_run: bool
    rows: int  # landed, or sent
    deleted: int = 0  # rows taken out of the database's table, other than those that were sent anew
    files: list[str] = []  # landed, below the source
    cursor: str | None = None


def sync_folder(settings: Settings, name: str) -> UPath:
    return work_folder(settings) / "syncs" / name


def local_path(settings: Settings, name: str, suffix: str) -> Path:
    """For what a sync keeps on this machine while it runs."""
    return cache_folder() / f"{hashlib.sha256(str(sync_folder(settings, name)).encode()).hexdigest()}{suffix}"


def last_result(settings: Settings, name: str) -> SyncResult | None:
    """Of the last run that succeeded."""
    try:
        return msgspec.json.decode((sync_folder(settings, name) / "result.json").read_bytes(), type=SyncResult)
    except FileNotFoundError:
        return None


def save_result(settings: Settings, result: SyncResult) -> None:
    write_whole(sync_folder(settings, result.sync) / "result.json", msgspec.json.encode(result))


def current_state(settings: Settings, name: str) -> str:
    """A digest that changes whenever a sync out may have something to send. It needs no Spark and no database."""
    sync = settings.syncs[name]
    facts = [last_write(settings), sync, settings.databases.get(sync.database), sync.view and settings.views]
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:16]


def sent_state(settings: Settings, name: str) -> str | None:
    """What `current_state` was when the last successful run began."""
    try:
        return (sync_folder(settings, name) / "state").read_text()
    except FileNotFoundError:
        return None


def save_sent_state(settings: Settings, name: str, state: str) -> None:
    write_whole(sync_folder(settings, name) / "state", state.encode())


@contextmanager
def sync_lock(settings: Settings, name: str) -> Iterator[None]:
    """One run of a sync at a time on this host. It is not the writer's lock, so no database can hold up a promotion."""
    lock = FileLock(local_path(settings, name, ".lock"))
    try:
        lock.acquire(timeout=settings.lock_wait_seconds)
    except Timeout:
        raise Busy(f"Sync {name} is still running.", "Try again when it has ended.") from None
    try:
        yield
    finally:
        lock.release()
