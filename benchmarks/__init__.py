"""Times the platform beside its peers on generated order files. Run `python -m benchmarks --help`."""

from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
CACHE = PROJECT / ".cache" / "bench"
