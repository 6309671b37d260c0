"""A first load while `orders ui` is up, timed from the request to the run's end, so with Python's start in each way."""

import os
import time
from datetime import UTC, datetime

import dagster as dg

from benchmarks.contenders import Installation
from benchmarks.generate import cached_source
from benchmarks.process import Sample
from benchmarks.verify import BenchmarkError
from benchmarks.workload import Workload
from orders_platform_tests.live.dagster_server import Server, dagster_server

DAY = "2024-01-01"
SETTINGS = f"""\
source = "raw"
warehouse = "warehouse"

[automation]
promote = true
sensor = false
settle_seconds = 0
backfill_from = {DAY}
"""


def started_by(way: str, workload: Workload) -> Sample:
    """All files lie in one day's folder, so that a backfill too takes them in one run."""
    installation = Installation("ways-in")
    (installation.folder / "orders.toml").write_text(SETTINGS)
    day = installation.source / DAY.replace("-", "/")
    day.mkdir(parents=True)
    for path in cached_source(workload).glob("*/*/*/*"):
        os.link(path, day / path.name)
    installation.drops = [workload]
    with dagster_server(installation) as server:
        asked = time.time()
        run = WAYS[way](server)
        record = server.instance.get_run_record_by_id(run.run_id)
    if not run.is_success:
        raise BenchmarkError(f"The run failed; see {installation.folder}/server.log")
    installation.check()
    # The command creates its run after its imports. The others create it first, and then start a process.
    start = asked if way == "command" else record.create_timestamp.replace(tzinfo=UTC).timestamp()
    return {"seconds": record.end_time - start}


def _command(server: Server) -> dg.DagsterRun:
    return server.run(server.orders("run", "--promote")["dagster_run_id"])


def _button(server: Server) -> dg.DagsterRun:
    """Sends the request that the button sends, as a browser would take a core from the run."""
    return server.ended(server.launch("Mozilla/5.0 AppleWebKit", DRAFT_ONLY_MODE=False))


def _sensor(server: Server) -> dg.DagsterRun:
    now = datetime.now(UTC)
    server.switch("Sensor", "order_files", on=True)
    return server.first_ended({"dagster/sensor_name": "order_files"}, now)


def _backfill(server: Server) -> dg.DagsterRun:
    plan = server.orders("backfill", "create", "--from", DAY, "--to", DAY, "--promote")
    return server.new_run(lambda: server.orders("backfill", "run", plan["id"]))


WAYS = {"command": _command, "button": _button, "sensor": _sensor, "backfill": _backfill}
