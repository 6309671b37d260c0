"""Runs the reader in a process of its own. The embedded engine's tasks are threads, which share Python's one lock."""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence

import pyarrow as pa

from orders_platform.intake import limits
from orders_platform.intake.arrow_records import record_batch, record_schema
from orders_platform.intake.formats.registry import suffix_of
from orders_platform.intake.reader import Assignment, How, reading_cost
from orders_platform.settings.feeds import Feed

WORTH_A_PROCESS = 32 << 20  # of `reading_cost`; starting one takes about as long as reading this much
PROCESS_BYTES = 250 << 20  # Python, Arrow and a few blocks of records
HELD_WHOLE = ("json", "xlsx")
DOCUMENT_FACTOR = 3  # such a file's text, and an index of its records
# By default glibc hands each block's buffers back to the system, which must zero them again for the next block.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


def processes_for(assignments: Sequence[Assignment], feeds: Sequence[Feed], tasks: int, memory_gb: float) -> int:
    """How many reader processes repay their start and fit in half of `memory_gb`. With fewer than two, none is used."""
    processes = min(tasks, sum(map(reading_cost, assignments)) // WORTH_A_PROCESS)
    documents = [reading_cost(one) for one in assignments if suffix_of(one.found.relative_path) in HELD_WHOLE]
    line_items = [reading_cost(one) for one in assignments if feeds[one.feed].grain == "line_item"]
    largest = max([min(max(documents, default=0), limits.JSON_DOCUMENT_CHARS), *line_items])
    return min(processes, int(memory_gb * 2**30 / 2) // (PROCESS_BYTES + DOCUMENT_FACTOR * largest))


def read_files_in_process(source: str, assignments: Sequence[Assignment], how: How) -> Iterator[pa.RecordBatch]:
    """As `read_files`. If this process is killed, the other ends at its next batch, which nothing takes."""
    environment = (
        KEEP_FREED_MEMORY | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    )
    ours, theirs = socket.socketpair()  # holds more than a pipe
    with ours, ours.makefile("rb") as batches, tempfile.TemporaryFile() as log:
        with theirs:
            command = [sys.executable, "-P", "-m", "orders_platform.intake.reader_main"]
            # In a group of its own, Ctrl-C does not reach it: the run stops it, and reports no failure of the reader.
            reader = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=log, stderr=log, env=environment, process_group=0
            )
        try:
            ours.sendall(pickle.dumps((source, assignments, how)))
            schema = record_schema(how.extra_columns)
            while batches.peek(1):
                yield record_batch(pickle.load(batches), schema)
        except (OSError, EOFError, pickle.UnpicklingError):
            ours.shutdown(socket.SHUT_RDWR)
            if not reader.wait():  # or else its own failure is the cause
                raise
        except BaseException:
            reader.kill()
            raise
        finally:
            code = reader.wait()
        if code:
            log.seek(0)
            last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildProcessError(f"A reader process ended with {code}: {last_words or 'was it out of memory?'}")
