"""Tries everything that a run depends on, and writes no table."""

import os
from collections.abc import Callable
from functools import partial
from typing import Literal

import msgspec

from orders_platform.engines.on_worker import on_worker
from orders_platform.errors import OrdersError
from orders_platform.intake.reader import Assignment, FileSummary, How, read_files
from orders_platform.lakehouse.erasures import require_erasures_finished
from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.lock import require_store
from orders_platform.lakehouse.parity import schema_faults
from orders_platform.lakehouse.table_changes import require_tables_ready
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.model.files import Found
from orders_platform.pipeline.read import reference_currencies
from orders_platform.pipeline.reporting_zone import require_reporting_zone
from orders_platform.pipeline.table_check import TableCheck
from orders_platform.settings.folders import work_folder

Status = Literal["ok", "warning", "failed", "skipped"]
Outcome = tuple[Status, str, str]  # and what was found, and how to mend it

HINTS = {
    "engine": "Check `engine` and [spark]; docs/cluster.md lists them.",
    "source": "Check `source`, and that this user may read it.",
    "warehouse": "Check `warehouse`, the store's credentials, and that this user may write there.",
    "tables": "Check [tables], the privileges on them, and that Spark has Delta Lake and the catalog.",
    "schema_parity": "Change those tables or name others under [tables]; a run never alters them.",
    "worker": "Workers need this Python version with the packages that docs/cluster.md lists.",
}


class Finding(msgspec.Struct):
    check: str
    status: Status
    message: str
    hint: str = ""


def diagnose(warehouse: Warehouse) -> list[Finding]:
    findings: dict[str, Finding] = {}
    files: list[Found] = []

    def check(name: str, probe: Callable[[], Outcome], *needs: str) -> None:
        if broken := [need for need in needs if findings[need].status in ("failed", "skipped")]:
            findings[name] = Finding(name, "skipped", f"mend {broken[0]} first")
            return
        try:
            findings[name] = Finding(name, *probe())
        except OrdersError as error:
            findings[name] = Finding(name, "failed", error.message, error.hint or HINTS[name])
        except Exception as error:  # whatever breaks is the finding
            findings[name] = Finding(name, "failed", _gist(error), HINTS[name])

    check("engine", partial(_engine, warehouse))
    check("source", partial(_source, warehouse, files))
    check("warehouse", partial(_warehouse, warehouse))
    check("tables", partial(_tables, warehouse), "engine", "warehouse")
    check("schema_parity", partial(_parity, warehouse), "tables")
    check("worker", partial(_worker, warehouse, files), "engine", "source")
    return list(findings.values())


def _engine(warehouse: Warehouse) -> Outcome:
    return "ok", f"Spark {warehouse.spark.version} ({warehouse.engine.label})", ""


def _source(warehouse: Warehouse, files: list[Found]) -> Outcome:
    listing = warehouse.list_source()
    files += listing.files
    message = f"{len(files):,} order file(s) and {len(listing.unread):,} other(s) in {warehouse.settings.source}"
    return ("ok", message, "") if files else ("warning", message, "Drop a .csv or .json file there.")


def _warehouse(warehouse: Warehouse) -> Outcome:
    require_store(warehouse.settings)
    probe = work_folder(warehouse.settings) / f"doctor-{os.getpid()}"
    probe.parent.mkdir(parents=True, exist_ok=True)
    probe.write_bytes(b"")
    probe.unlink()
    return "ok", f"{warehouse.settings.warehouse} is writable", ""


def _tables(warehouse: Warehouse) -> Outcome:
    tables = warehouse.tables
    if warehouse.settings.catalog:
        known = {row[0].lower() for row in warehouse.spark.sql("SHOW CATALOGS").collect()}
        for name in (*tables.all(), warehouse.settings.catalog.scratch_schema):
            if (catalog := name.partition(".")[0].lower()) not in known and not _is_configured(warehouse, catalog):
                raise OrdersError(f"Spark has no catalog `{catalog}`, which {name} is in.")
    present = [table for table in tables.all() if warehouse.describe(table)]
    for table in present:
        warehouse.store.read(table).limit(1).count()
    reference_currencies(warehouse)
    missing = [table for table in (tables.fact, tables.draft, tables.quarantine, tables.state) if table not in present]
    history = History(warehouse)
    require_tables_ready(warehouse, history)
    TableCheck(warehouse, history).require_sound()
    require_erasures_finished(warehouse, history)
    require_reporting_zone(warehouse, history)
    return "ok", f"{len(present)} readable" + (f"; a run will create {', '.join(missing)}" if missing else ""), ""


def _is_configured(warehouse: Warehouse, catalog: str) -> bool:
    """Apache Spark lists a configured catalog only after its first use."""
    return bool(warehouse.spark.conf.get(f"spark.sql.catalog.{catalog}", None))


def _parity(warehouse: Warehouse) -> Outcome:
    if faults := schema_faults(warehouse):
        raise OrdersError("; ".join(faults))
    return "ok", "the tables can take the platform's rows", ""


def _worker(warehouse: Warehouse, files: list[Found]) -> Outcome:
    if not files:
        return "skipped", "there is no file to read", ""
    settings = warehouse.settings
    file = min(files, key=lambda found: (found.size == 0, found.size))
    assignment = Assignment(0, file, settings.feed_index(file.relative_path))
    source, how = settings.source, How.of(settings, settings.all_feeds)

    # Nested, so that it travels by value and a worker imports nothing but the reader.
    def read() -> tuple[int, FileSummary]:
        records = 0
        for batch in read_files(source, [assignment], how):
            records += len(batch) - batch["record_number"].null_count
        return records, msgspec.json.decode(batch["summary"][0].as_py(), type=FileSummary)

    records, summary = on_worker(warehouse.spark, read, tuple[int, FileSummary])
    if summary.outcome == "deferred":
        hint = "Every worker must see the source at the same path, and be allowed to read it."
        return "failed", f"a worker could not read {file.relative_path}: {summary.note}", hint
    if summary.outcome == "refused":
        return "warning", f"a worker opened {file.relative_path}, and a run would refuse it", summary.note or ""
    return "ok", f"a worker read {records:,} record(s) from {file.relative_path}", ""


def _gist(error: Exception) -> str:
    """Spark wraps a worker's traceback in its own; the cause is the last line that names a Python error."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [repr(error)]
    causes = [line for line in lines if line.partition(":")[0].endswith("Error") and " " not in line.partition(":")[0]]
    return (causes[-1] if causes else " ".join(lines[:2]))[:500]
