"""The floor: one DuckDB query that types, deduplicates and writes Parquet.

Leaves out checks, quarantine, items, draft, Delta and state, and takes the greatest path for the latest file.
"""

import sys
from pathlib import Path

import duckdb

COLUMNS = """{
    order_id: 'VARCHAR', customer_id: 'VARCHAR', order_ts: 'TIMESTAMP', status: 'VARCHAR', currency: 'VARCHAR',
    total_amount: 'DECIMAL(18,2)', discount_amount: 'DECIMAL(18,2)', tax_amount: 'DECIMAL(18,2)'
}"""
QUERY = f"""
    SELECT *, order_ts::DATE AS order_date, total_amount - coalesce(discount_amount, 0) AS net_amount
    FROM (
        FROM read_csv($csv, columns = {COLUMNS}, header = true, auto_detect = false, filename = true)
        UNION ALL
        FROM read_json($jsonl, columns = {COLUMNS}, format = 'newline_delimited', filename = true)
    )
    QUALIFY row_number() OVER (PARTITION BY order_id ORDER BY filename DESC) = 1
"""

if __name__ == "__main__":
    source, warehouse = map(Path, sys.argv[1:])
    warehouse.mkdir()
    settings = {"preserve_insertion_order": False, "autoinstall_known_extensions": False}
    files = {name: f"{source}/**/*.{name}" for name in ("csv", "jsonl")}
    duckdb.connect(config=settings).execute(
        f"COPY ({QUERY}) TO $target (FORMAT parquet)", files | {"target": str(warehouse / "orders.parquet")}
    )
