"""Work that needs the platform's Python API. Runs as a child process in an installation's folder, and prints JSON."""

import json
import os
import sys
import time
from collections.abc import Callable, Sized
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.generate import write_files
from benchmarks.workload import Workload

SOURCE, WAREHOUSE = Path("raw").absolute(), Path("warehouse").absolute()


def history(runs: int, orders: int, files: int) -> None:
    """Promotes many small drops in one process, which spares each run its imports."""
    api, settings = import_module("orders_platform.api"), _settings()
    for number in range(runs):
        write_files(Workload(orders, files, first=number * orders), SOURCE)
        api.run(settings, promote=True)


def tick() -> dict[str, float]:
    pending, settings = import_module("orders_platform.operations.pending"), _settings()
    return _time_warm(lambda: pending.pending_files(settings))


def walk() -> dict[str, float]:
    return _time_warm(lambda: _stat_files(str(SOURCE)))


def _stat_files(folder: str) -> list[os.stat_result]:
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                found += _stat_files(entry.path)
            else:
                found.append(entry.stat())
    return found


def _time_warm(list_files: Callable[[], Sized]) -> dict[str, float]:
    list_files()
    started = time.perf_counter()
    files = list_files()
    return {"seconds": time.perf_counter() - started, "files": len(files)}


def _settings() -> Any:
    return import_module("orders_platform.settings").load_settings(source=SOURCE, warehouse=WAREHOUSE)


if __name__ == "__main__":
    probes: dict[str, Callable[..., object]] = {"history": history, "tick": tick, "walk": walk}
    print(json.dumps(probes[sys.argv[1]](*map(int, sys.argv[2:]))))
