"""Runs a command and measures the whole process, children included."""

import os
import subprocess
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from benchmarks import PROJECT
from benchmarks.verify import BenchmarkError

Sample = dict[str, float]

MEMORY_INTERVAL = 0.02
CHILDREN_EVERY = 10  # listing children reads every process on the machine, so it is done less often


def measure(command: list[str | Path], folder: Path) -> Sample:
    """Wall time and peak resident memory. The command's output is left in `stdout.log` and `stderr.log`."""
    done = threading.Event()
    readings = [0]
    with (folder / "stdout.log").open("w") as stdout, (folder / "stderr.log").open("w") as stderr:
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=_environment(), stdout=stdout, stderr=stderr) as process:
            watcher = threading.Thread(target=_watch, args=(psutil.Process(process.pid), readings, done), daemon=True)
            watcher.start()
            process.wait()
            seconds = time.perf_counter() - started
    done.set()
    watcher.join()
    if process.returncode:
        tail = (folder / "stderr.log").read_text(errors="replace")[-2000:]
        raise BenchmarkError(f"{' '.join(map(str, command))} exited with {process.returncode} in {folder}:\n{tail}")
    return {"seconds": seconds, "peak_gb": max(readings) / 1e9}


def _watch(root: psutil.Process, readings: list[int], done: threading.Event) -> None:
    # Sampled, because getrusage misses a JVM that its parent does not wait for, and counts this process's own peak.
    family = [root]
    for tick in count():
        if done.wait(MEMORY_INTERVAL):
            return
        if tick % CHILDREN_EVERY == 0:
            with suppress(psutil.NoSuchProcess):
                family = [root, *root.children(recursive=True)]
        readings.append(sum(map(_resident_bytes, family)))


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.NoSuchProcess:
        return 0


def _environment() -> dict[str, str]:
    """Without the caller's own settings, so that a benchmark cannot reach a real warehouse or Dagster home."""
    ours = ("ORDERS_", "DAGSTER_HOME", "DRAFT_ONLY_MODE", "SPARK_")
    return {k: v for k, v in os.environ.items() if not k.startswith(ours)} | {"PYTHONPATH": str(PROJECT)}
