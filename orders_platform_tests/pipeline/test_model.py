"""The platform against a plain model of its promise, over random drops, batches, failures and reverts."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.warehouse import open_warehouse
from orders_platform.pipeline import promote, take_back
from orders_platform.pipeline.dedupe import dedupe_batch
from orders_platform.pipeline.draft import draft_batch
from orders_platform.pipeline.pick import Selection, pick
from orders_platform.pipeline.read import read_batch
from orders_platform.pipeline.writer import writing
from orders_platform_tests.pipeline.interrupting import after_commit
from orders_platform_tests.project import HEAD, TS, Project

NAMES = ["a.csv", "b.csv", "c.csv"]
RECORDS = st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from(["1", "2", "33", "bad"])), min_size=1, max_size=4)
ROUND = st.fixed_dictionaries({
    "drops": st.dictionaries(st.sampled_from(NAMES), st.tuples(st.none() | RECORDS, st.integers(1, 4)), min_size=1),
    "only": st.none() | st.sets(st.sampled_from(NAMES)),
    "fail_after": st.sampled_from([0, 0, 0, 3, 5, 6, 7, 8]),
    "revert": st.sampled_from([False, False, True]),
})  # fmt: skip


class Crash(Exception):
    pass


def crash():
    raise Crash


def content(records):
    return HEAD + "".join(f"{order_id},C1,{TS},{total}\n" for order_id, total in records)


class Model:
    def __init__(self):
        self.disk, self.last, self.promotions = {}, {}, []

    def promote(self, only):
        versions = []
        for name, (records, time) in self.disk.items():
            seen = (time, len(content(records)))
            last = self.last.get(name, {"seen": None, "records": None, "read_in": None})
            counts = self.counts(last)
            if not self.is_pending(name, only):
                continue
            same = last["records"] == records
            rank = last["rank"] if same else time
            self.last[name] = {
                "seen": seen,
                "records": records,
                "rank": rank,
                "read_in": last["read_in"] if same and counts else versions,
            }
            if not (same and counts):
                versions.append((rank, name, records))
        self.promotions.append(versions)

    def drafted_only(self, only):
        """Bytes that come back after a draft saw others are a new version."""
        for name, last in self.last.items():
            if self.is_pending(name, only) and self.disk[name][0] != last["records"]:
                last["records"] = None

    def is_pending(self, name, only):
        (records, time), last = self.disk[name], self.last.get(name)
        is_known = last and last["seen"] == (time, len(content(records))) and self.counts(last)
        return (only is None or name in only) and not is_known

    def counts(self, last):
        return any(last["read_in"] is promotion for promotion in self.promotions)

    def table(self):
        ranked = sorted(
            (rank, name, batch, position, order_id, total)
            for batch, versions in enumerate(self.promotions)
            for rank, name, records in versions
            for position, (order_id, total) in enumerate(records)
            if total != "bad"
        )
        return {order_id: f"{total}.00" for *_, order_id, total in ranked}


def run(warehouse, only, fail_after):
    """The batch's id if it ends up promoted, by itself or when the next writer settles it."""
    with pytest.MonkeyPatch.context() as patch, suppress(Crash), writing(warehouse):
        after_commit(fail_after, crash, patch.setattr)
        batch = pick(warehouse, Selection(paths=only), "USER")
        if batch.files:
            read_batch(warehouse, batch)
            dedupe_batch(warehouse, batch)
            promote.promote(warehouse, batch, promote.prepare(warehouse, batch, draft_batch(warehouse, batch)), "USER")
    with writing(warehouse):
        return batch.job_run_id if batch.job_run_id in History(warehouse).at("promoted") else None


@settings(
    max_examples=12,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(ROUND, min_size=4, max_size=5), st.sampled_from(["replace", "replace", "append"]))
def test_the_table_has_the_best_promoted_version_of_each_order(rounds, corrections):
    with tempfile.TemporaryDirectory() as folder:
        project, model = Project(Path(folder)), Model()
        project.configure(f'[rules]\ncorrections = "{corrections}"\n')
        with open_warehouse(project.settings) as warehouse:
            for step in [*rounds, {"drops": {}, "only": None, "fail_after": 0, "revert": False}]:
                for name, (records, time) in step["drops"].items():
                    model.disk[name] = (records or model.disk.get(name, [[]])[0], time)  # None is a touch
                    project.drop(name, content(model.disk[name][0]), at=time)
                promoted = run(warehouse, step["only"], step["fail_after"])
                if promoted or not step["fail_after"]:
                    model.promote(step["only"])
                else:
                    model.drafted_only(step["only"])
                if promoted and step["revert"] and corrections == "replace":
                    with writing(warehouse):
                        take_back.revert(warehouse, promoted, dry_run=False)
                    model.promotions.pop()
                assert project.totals("fact" if corrections == "replace" else "current") == model.table()
