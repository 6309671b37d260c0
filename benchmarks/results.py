"""Stored measurements, one JSON file per scenario, case and contender, so that each can be retaken alone."""

import json
import platform
import statistics
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import psutil

from benchmarks import CACHE
from benchmarks.process import Sample
from benchmarks.scenarios import Key


@dataclass(frozen=True)
class Result:
    samples: list[Sample]
    hardware: str
    date: str

    def values(self, metric: str) -> list[float]:
        return [sample[metric] for sample in self.samples if metric in sample]

    def median(self, metric: str) -> float:
        return statistics.median(self.values(metric))


@dataclass(frozen=True)
class Results:
    scale: float

    def save(self, scenario: str, key: Key, samples: list[Sample]) -> None:
        path = self._path(scenario, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(Result(samples, _hardware(), f"{datetime.now(UTC):%Y-%m-%d}")), indent=2))

    def load(self, scenario: str, key: Key) -> Result | None:
        path = self._path(scenario, key)
        return Result(**json.loads(path.read_text())) if path.exists() else None

    def forget(self, scenario: str, key: Key) -> None:
        self._path(scenario, key).unlink(missing_ok=True)

    def _path(self, scenario: str, key: Key) -> Path:
        return CACHE / "results" / f"scale-{self.scale:g}" / scenario / f"{key.case}.{key.contender}.json"


def _hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{cpu}, {psutil.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}, Python {platform.python_version()}"
    )
