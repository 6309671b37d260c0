"""Large batches are read in processes of their own."""

import psutil
import pyarrow as pa
import pytest

from orders_platform.intake.apart import WORTH_A_PROCESS, read_files_apart
from orders_platform.intake.discovery import list_source
from orders_platform.intake.reader import BATCH_RECORDS, COST_OF_OPENING, Assignment, read_files
from orders_platform.settings.model import DEFAULT_FEED
from orders_platform_tests.project import order, sheet


def work(project, feed=0):
    files = sorted(list_source(str(project.source)).files)
    return str(project.source), [Assignment(n, found, feed) for n, found in enumerate(files)], [DEFAULT_FEED], {}


def readers():
    return [child for child in psutil.Process().children() if "orders_platform.intake.apart" in child.cmdline()]


def started(project):
    for number in range(4):
        project.drop(f"{number}.jsonl", order("A", total_amount=1) * BATCH_RECORDS)
    batches = read_files_apart(*work(project))
    next(batches)
    return batches


def test_it_gives_the_same_rows_and_runs_no_code_from_the_working_directory(project):
    (project.folder / "pyarrow.py").write_text("raise SystemExit(9)")
    project.drop("a.csv", sheet(A=1, B="x"))
    project.drop("b.jsonl", order("C", items=[{"quantity": 2, "unit_price": 0.5}]) + "{")
    project.drop("c.csv", b"\xff")
    apart, here = (pa.Table.from_batches(read(*work(project))) for read in (read_files_apart, read_files))
    assert len(apart) == 4 + 3
    assert apart == here


def test_a_reader_that_fails_says_why(project):
    project.drop("a.csv", sheet(A=1))
    with pytest.raises(ChildProcessError, match="IndexError"):
        list(read_files_apart(*work(project, feed=7)))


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


def test_a_large_batch_loads_whole(project):
    count = 2 * WORTH_A_PROCESS // COST_OF_OPENING + 1
    for number in range(count):
        project.drop(f"{number}.csv", sheet(**{f"A{number}": number, "AGAIN": number}))
    project.run()
    assert project.totals() == {f"A{n}": f"{n}.00" for n in range(count)} | {"AGAIN": f"{count - 1}.00"}
