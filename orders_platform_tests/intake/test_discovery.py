import gc
import json

import pyarrow as pa

from orders_platform.intake.discovery import list_source, look_up
from orders_platform.intake.reader import Assignment, How, read_files
from orders_platform.settings.feeds import DEFAULT_FEED
from orders_platform_tests.project import sheet


def test_lists_order_files_at_any_depth_and_counts_the_rest(project):
    for name in ["a.csv", "2024/03/05/_b[1].JSONL.gz", ".hidden.csv", ".sync/c.csv", "notes.docx", "d.csv.part"]:
        project.drop(name, "")
    (project.source / "2024/loop").symlink_to(project.source)
    listing = list_source(str(project.source))
    assert sorted(file.relative_path for file in listing.files) == ["2024/03/05/_b[1].JSONL.gz", "a.csv"]
    assert sorted(listing.unread) == ["d.csv.part", "notes.docx"]


def test_reading_rejects_leaves_no_batch_for_the_garbage_collector(project):
    project.drop("a.csv", sheet(A="x", B="1.234"))
    assignments = [Assignment(0, look_up(str(project.source), "a.csv"), 0)]
    gc.collect()
    gc.disable()
    try:
        before = pa.total_allocated_bytes()
        assert sum(map(len, read_files(str(project.source), assignments, How([DEFAULT_FEED])))) == 3
        assert pa.total_allocated_bytes() == before
    finally:
        gc.enable()


def test_a_file_that_changes_or_vanishes_after_listing_is_deferred(project):
    names, source = ["changed.csv", "gone.csv", "still.csv"], str(project.source)
    paths = [project.drop(name, sheet(A=1)) for name in names]
    assignments = [Assignment(number, look_up(source, name), 0) for number, name in enumerate(names)]
    project.drop("changed.csv", sheet(A=2))
    paths[1].unlink()
    summaries = list(read_files(source, assignments, How([DEFAULT_FEED])))[-1]["summary"].to_pylist()
    assert [json.loads(summary)["outcome"] for summary in summaries] == ["deferred", "deferred", "read"]
