"""Floe to Delta, one entity per format, with type, not-null and unique checks, a reject sink and file state.

Leaves out latest-wins (it keeps the first version within a format), items, exact money, derived amounts and the draft.
"""

import json
import sys
from pathlib import Path

import floe

COLUMNS = [
    {"name": "order_id", "type": "string", "nullable": False},
    {"name": "customer_id", "type": "string", "nullable": False},
    {"name": "order_ts", "type": "datetime", "nullable": False},
    {"name": "status", "type": "string"},
    {"name": "currency", "type": "string"},
    {"name": "total_amount", "type": "number"},
    {"name": "discount_amount", "type": "number"},
    {"name": "tax_amount", "type": "number"},
]
READERS = {"csv": ("csv", {"separator": ","}), "jsonl": ("json", {"json_mode": "ndjson"})}


def entity(name: str, source: Path, warehouse: Path) -> dict[str, object]:
    file_format, options = READERS[name]
    return {
        "name": name,
        "incremental_mode": "file",
        "state": {"path": str(warehouse / f"{name}_state.json")},
        "source": {
            "format": file_format,
            "path": str(source),
            "options": {"recursive": True, "glob": f"*.{name}", **options},
        },
        "sink": {
            "write_mode": "append",
            "accepted": {"format": "delta", "path": str(warehouse / name)},
            "rejected": {"format": "csv", "path": str(warehouse / f"{name}_rejected")},
        },
        "policy": {"severity": "reject"},
        "schema": {"columns": COLUMNS, "unique_keys": [["order_id"]], "mismatch": {"extra_columns": "ignore"}},
    }


if __name__ == "__main__":
    source, warehouse = map(Path, sys.argv[1:])
    for name in READERS:
        (warehouse / name).mkdir(parents=True)
    entities = [entity(name, source, warehouse) for name in READERS]
    config = warehouse / "floe.yml"
    config.write_text(
        json.dumps({"version": "0.2", "report": {"path": str(warehouse / "report")}, "entities": entities})
    )
    floe.run(str(config))
