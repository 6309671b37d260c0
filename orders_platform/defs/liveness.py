"""Tells a live run from a killed one, which Dagster would show as started for good."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout


@contextmanager
def alive(context: dg.InitResourceContext) -> Iterator[None]:
    """Holds a lock named after the run. A lock file that nobody holds is that of a killed run."""
    instance, run = context.instance, context.run
    if not instance or not run or instance.is_ephemeral:
        yield
        return
    fail_killed_runs(instance)
    lock, marker = _files(instance, run.run_id)
    with FileLock(lock):
        marker.touch()
        try:
            yield
        finally:
            marker.unlink(missing_ok=True)
    lock.unlink(missing_ok=True)


def fail_killed_runs(instance: dg.DagsterInstance) -> list[str]:
    failed = []
    for run_id in [marker.stem for marker in _folder(instance).glob("*.started")]:
        lock, marker = _files(instance, run_id)
        with suppress(Timeout):
            with FileLock(lock, timeout=0):
                run = instance.get_run_by_id(run_id)
                if marker.exists() and run and not run.is_finished:
                    instance.report_run_failed(run, "Its process was killed. The next run picks up its files.")
                    failed.append(run_id)
                marker.unlink(missing_ok=True)
            lock.unlink(missing_ok=True)
    return failed


def _folder(instance: dg.DagsterInstance) -> Path:
    return Path(instance.storage_directory()) / "live_runs" / socket.gethostname()


def _files(instance: dg.DagsterInstance, run_id: str) -> tuple[Path, Path]:
    return _folder(instance) / f"{run_id}.lock", _folder(instance) / f"{run_id}.started"
