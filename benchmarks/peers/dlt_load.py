"""dlt's filesystem source to Delta, one table per format, with the speed-ups that its documentation recommends:
Arrow batches for CSV, no child table for items, rotated intermediate files and a normalize worker per core.

Loads only: leaves out checks, quarantine, deduplication, exact money, derived amounts and the draft.
"""

import os
import sys
from pathlib import Path

import dlt
from dlt.sources.filesystem import filesystem, read_csv_duckdb, read_jsonl


def load(source: Path, warehouse: Path) -> None:
    readers = {"csv": read_csv_duckdb(chunk_size=50_000, use_pyarrow=True), "jsonl": read_jsonl(chunksize=10_000)}
    resources = []
    for name, reader in readers.items():
        new_only = dlt.sources.incremental("modification_date")
        files = filesystem(source.as_uri(), file_glob=f"**/*.{name}", incremental=new_only)
        resource = (files.with_name(f"{name}_files") | reader).with_name(name)
        resource.max_table_nesting = 0
        resources.append(resource)
    pipeline = dlt.pipeline(
        "orders",
        pipelines_dir=str(warehouse.with_name("pipelines")),
        destination=dlt.destinations.filesystem(warehouse.as_uri()),
        dataset_name="orders",
    )
    pipeline.run(resources, write_disposition="append", table_format="delta")


if __name__ == "__main__":
    os.environ |= {
        "RUNTIME__DLTHUB_TELEMETRY": "false",
        "DLT_DATA_DIR": str(Path("dlt").absolute()),
        "NORMALIZE__WORKERS": str(os.cpu_count()),
        "DATA_WRITER__FILE_MAX_ITEMS": "100000",
    }
    load(*map(Path, sys.argv[1:]))
