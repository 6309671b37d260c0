"""dlt between a database and files, in each way that its documentation recommends for speed.

    dlt_sync.py in  connectorx|connectorx-stream|pyarrow DATABASE_URL FOLDER
    dlt_sync.py out (replace|keyed|merge)-(csv|parquet)  DATABASE_URL DELTA_TABLE

`replace` sends every row each time, into a table without a key. `keyed` does so into a table with a unique order_id.
`merge` sends the rows of later batches, and so misses reverts, retractions and erasures.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import dlt

BATCH_ROWS = 100_000


def with_driver(url: str) -> str:
    return url.replace("postgresql:", "postgresql+psycopg2:").replace("mysql:", "mysql+pymysql:")


def rows_in(way: str, url: str, folder: str) -> None:
    from dlt.sources.sql_database import sql_table

    parallel = {"conn": url, "partition_on": "order_id", "partition_num": 4}
    options = {"connectorx": parallel, "connectorx-stream": parallel | {"return_type": "arrow_stream"}, "pyarrow": {}}
    table = sql_table(
        with_driver(url),
        "orders",
        backend=way.partition("-")[0],
        backend_kwargs=options[way],
        chunk_size=BATCH_ROWS,
        # No primary key, which spares it the hashing of the rows that tie with the cursor.
        incremental=dlt.sources.incremental("updated_at", primary_key=()),
    )
    destination = dlt.destinations.filesystem(Path(folder).absolute().as_uri())
    dlt.pipeline("rows_in", destination=destination, dataset_name="shop").run(table, loader_file_format="parquet")


def rows_out(way: str, url: str, delta_table: str) -> None:
    import pyarrow as pa
    import pyarrow.dataset as ds
    from deltalake import DeltaTable

    disposition, file_format = way.split("-")
    hints = {
        "replace": {"write_disposition": "replace"},
        "keyed": {"write_disposition": "replace", "columns": {"order_id": {"unique": True}}},
        "merge": {"write_disposition": "merge", "primary_key": "order_id"},
    }

    @dlt.resource(**hints[disposition])
    def report() -> Iterator[pa.Table]:
        state = dlt.current.resource_state() if disposition == "merge" else {}
        files = ds.dataset(DeltaTable(delta_table).file_uris())
        later = ds.field("job_run_id") > state["batch"] if "batch" in state else None
        for batch in files.to_batches(filter=later, batch_size=BATCH_ROWS):
            if len(batch):
                state["batch"] = max(state.get("batch", ""), pa.compute.max(batch["job_run_id"]).as_py())
                yield pa.table(batch)

    is_postgres = url.startswith("postgresql:")
    destination = dlt.destinations.postgres(url) if is_postgres else dlt.destinations.sqlalchemy(with_driver(url))
    pipeline = dlt.pipeline("rows_out", destination=destination, dataset_name=way.replace("-", "_"))
    pipeline.run(report, loader_file_format=file_format)


if __name__ == "__main__":
    os.environ |= {
        "RUNTIME__DLTHUB_TELEMETRY": "false",
        "DLT_DATA_DIR": str(Path("dlt").absolute()),
        "NORMALIZE__WORKERS": str(os.cpu_count()),
        "DATA_WRITER__FILE_MAX_ITEMS": str(BATCH_ROWS),
        "NORMALIZE__DATA_WRITER__DISABLE_COMPRESSION": "true",
    }
    {"in": rows_in, "out": rows_out}[sys.argv[1]](*sys.argv[2:])
