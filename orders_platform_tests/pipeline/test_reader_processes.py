"""Large batches are read in processes of their own."""

import os
import signal
import subprocess
import time

import psutil
import pyarrow as pa
import pytest

from orders_platform.intake.discovery import list_source
from orders_platform.intake.reader import BATCH_RECORDS, COST_OF_OPENING, Assignment, How, read_files
from orders_platform.intake.reader_process import WORTH_A_PROCESS, processes_for, read_files_in_process
from orders_platform.model.files import Found
from orders_platform.settings.feeds import DEFAULT_FEED, Feed
from orders_platform_tests.project import ORDERS, order, sheet


def work(project, feed=0):
    files = sorted(list_source(str(project.source)).files)
    return str(project.source), [Assignment(n, found, feed) for n, found in enumerate(files)], How([DEFAULT_FEED])


def readers(pid=None):
    children = (
        process for process in psutil.process_iter(["ppid", "cmdline"]) if process.info["ppid"] == (pid or os.getpid())
    )
    return [child for child in children if "orders_platform.intake.reader_main" in (child.info["cmdline"] or [])]


def heed_sigint():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def started(project):
    for number in range(4):
        project.drop(f"{number}.jsonl", order("A", total_amount=1) * BATCH_RECORDS)
    batches = read_files_in_process(*work(project))
    next(batches)
    return batches


def test_it_gives_the_same_rows_and_runs_no_code_from_the_working_directory(project):
    (project.folder / "pyarrow.py").write_text("raise SystemExit(9)")
    project.drop("a.csv", sheet(A=1, B="x"))
    project.drop("b.jsonl", order("C", items=[{"quantity": 2, "unit_price": 0.5}]) + "{")
    project.drop("c.csv", b"\xff")
    apart, here = (pa.Table.from_batches(read(*work(project))) for read in (read_files_in_process, read_files))
    assert len(apart) == 4 + 3
    assert apart == here


def test_reader_processes_fit_in_half_of_memory_gb():
    def processes(name, megabytes, memory_gb, feed=DEFAULT_FEED):
        files = [Assignment(n, Found(name, 0, megabytes << 20, 0), 0) for n in range(8)]
        return processes_for(files, [feed], 8, memory_gb)

    assert [processes("a.csv", 400, memory_gb) for memory_gb in (0.5, 1, 16)] == [1, 2, 8]
    assert [processes("a.json", 400, memory_gb) for memory_gb in (1, 16)] == [0, 5]
    assert processes("a.csv", 400, 16, Feed(match="*", grain="line_item")) == 5


def test_a_reader_that_fails_says_why(project):
    project.drop("a.csv", sheet(A=1))
    with pytest.raises(ChildProcessError, match="IndexError"):
        list(read_files_in_process(*work(project, feed=7)))


def test_a_killed_reader_does_not_pass_for_a_finished_one(project):
    batches = started(project)
    readers()[0].kill()
    with pytest.raises(ChildProcessError, match="out of memory"):
        list(batches)


def test_no_reader_outlives_a_query_that_stops_early(project):
    batches = started(project)
    assert len(readers()) == 1
    batches.close()
    assert not readers()


@pytest.mark.parametrize(("victim", "message"), [("run", "Interrupted."), ("reader", "ChildProcessError: A reader")])
@pytest.mark.slow
def test_a_large_batch_that_is_broken_off_while_it_is_read_loads_whole_the_next_time(project, victim, message):
    count = 2 * WORTH_A_PROCESS // COST_OF_OPENING + 1
    for number in range(count):
        project.drop(f"{number}.csv", sheet(**{f"A{number}": number, "AGAIN": number}))
    # A script's background job ignores SIGINT, and so would its children.
    with subprocess.Popen(
        [ORDERS, "run", "--promote"], stderr=subprocess.PIPE, text=True, preexec_fn=heed_sigint, process_group=0
    ) as run:
        try:
            while not (found := readers(run.pid)):
                assert run.poll() is None
                time.sleep(0.02)
            os.killpg(run.pid, signal.SIGINT) if victim == "run" else found[0].kill()  # Ctrl-C goes to the group
            said = run.communicate(timeout=60)[1]
            assert f"error: {message}" in said
            assert victim == "reader" or "Traceback" not in said
        finally:
            run.kill()
    assert (run.returncode, project.rows()) == (1, [])
    project.run()
    assert project.totals() == {f"A{n}": f"{n}.00" for n in range(count)} | {"AGAIN": f"{count - 1}.00"}
