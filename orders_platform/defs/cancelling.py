"""Makes a cancellation stick.

Dagster interrupts a run once. That signal is lost if it lands in a finalizer or while the engine starts, and it is
never sent to a run that the command line executes.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

POLL_SECONDS = 2.0
CANCELLED = [dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED]


def is_cancelled(instance: dg.DagsterInstance, run_id: str) -> bool:
    return instance.get_runs_count(dg.RunsFilter(run_ids=[run_id], statuses=CANCELLED)) > 0


@contextmanager
def interrupted_if_cancelled(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(POLL_SECONDS):
            # The second wait lets Dagster's own signal work first.
            if is_cancelled(instance, run_id) and not done.wait(POLL_SECONDS):
                os.kill(os.getpid(), signal.SIGINT)

    if threading.current_thread() is threading.main_thread() and not instance.is_ephemeral:  # only it gets signals
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
