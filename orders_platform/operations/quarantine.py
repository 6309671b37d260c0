"""The rejects that still need someone's attention."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import Warehouse


def open_rejects(warehouse: Warehouse) -> DataFrame:
    """Quarantine rows, with `relative_path`, that no promotion has made good.

    A file's rejects are those of its latest reading, and, if that is only a draft without any, those of its last
    promoted one. A reject whose order has since been published from a file at least as new is no longer open.
    """
    tables, history = warehouse.tables, History(warehouse)
    columns = ["job_run_id", "file_path", "relative_path", "outcome", "records_quarantined"]
    where = {"job_name": warehouse.settings.job_name, "outcome": ["read", "refused"]}
    readings = warehouse.fetch(tables.files, columns, where).sort_by("job_run_id")
    promoted, standing = history.at("promoted"), {}
    for position, reading in enumerate(readings.to_pylist()):
        has_rejects = reading["outcome"] == "refused" or reading["records_quarantined"] > 0
        if reading["job_run_id"] in history.latest and has_rejects:
            standing[reading["relative_path"]] = position
        elif reading["job_run_id"] in promoted:
            standing.pop(reading["relative_path"], None)
    files = readings.take(list(standing.values())) if standing else readings.slice(0, 0)
    files = warehouse.frame(files.select(["job_run_id", "file_path", "relative_path"]))
    rejects = files.join(warehouse.read(tables.quarantine), ["job_run_id", "file_path"], "inner")

    table = tables.current if warehouse.describe(tables.current) else tables.fact
    published = warehouse.read(table).select(
        F.col("order_id").alias("_id"), "ingestion_file_path", "ingestion_file_modified_ts", "ingestion_record_number"
    )
    time, in_another_file = F.col("ingestion_file_modified_ts"), F.col("ingestion_file_path") != F.col("file_path")
    is_later = F.when(time != F.col("file_modified_ts"), time > F.col("file_modified_ts")).otherwise(
        in_another_file | (F.col("ingestion_record_number") > F.col("record_number"))
    )
    return rejects.join(published, (F.col("order_id") == F.col("_id")) & is_later, "left_anti")
