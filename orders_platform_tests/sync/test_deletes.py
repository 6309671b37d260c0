"""Records that a replication tool or a feed marks as deleted."""

import json

import pytest

from orders_platform_tests.project import HEAD, TS, order, sheet
from orders_platform_tests.sync.shop import SYNC_IN


def event(op, before=None, after=None):
    return {"op": op, "before": before, "after": after, "source": {"table": "orders"}, "ts_ms": 1}


def with_schema(payload):
    fields = [
        {"field": "total_amount", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
        {"field": "order_ts", "name": "io.debezium.time.MicroTimestamp"},
    ]
    return {"schema": {"fields": [{"field": "after", "fields": fields}]}, "payload": payload}


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


@pytest.mark.slow
def test_each_tools_marker_retracts_its_order_through_the_draft(project, cli):
    project.configure('[[feeds]]\nmatch = "own/*"\ncolumns = { deleted = "removed" }')
    gone, own = ["airbyte", "raw", "fivetran", "flat", "envelope"], ["own", "both", "own_event"]
    project.drop("first.csv", sheet(**dict.fromkeys([*gone, "live", "unclear", "unmapped"], "1.00")))
    project.drop("own/first.csv", sheet(**dict.fromkeys(own, "1.00")))
    project.run()
    before = project.totals()

    marked = HEAD.replace("\n", ",{}\n")
    rows = f"fivetran,C1,{TS},1.00,true\nlive,C1,{TS},2.00,false\nunclear,C1,{TS},1.00,maybe\n"
    project.drop("fivetran.csv", marked.format("_FIVETRAN_DELETED") + rows)
    project.drop("unmapped.csv", marked.format("deleted") + f"unmapped,C1,{TS},1.00,true\n")
    project.drop("own/a.csv", "order_id,Re-moved\nown,1\nnever_seen,1\n")
    project.drop("own/c.csv", "order_id,removed,_fivetran_deleted\nboth,0,true\n")
    project.drop("own/d.jsonl", lines(event("d", before=json.loads(order("own_event", total_amount=1, removed=False)))))
    nevers = ("0001-01-01T00:00:00Z", "1970-01-01 00:00:00", "9999-12-31")
    project.drop("own/b.csv", marked.format("removed") + "".join(f"{t[:4]},C1,{TS},3.00,{t}\n" for t in nevers))
    project.drop("airbyte.jsonl", order("airbyte", total_amount=1, _ab_cdc_deleted_at=TS))
    project.drop("raw.jsonl", lines({"_airbyte_data": {"order_id": "raw", "_ab_cdc_deleted_at": TS}}))
    project.drop("flat.jsonl", lines({"order_id": "flat", "__deleted": "true"}))
    created = {"order_id": "new", "customer_id": "C1", "order_ts": 1709632800_000000, "total_amount": "MDk="}
    key_only = {"order_id": "envelope", "customer_id": "", "order_ts": 0, "total_amount": 0}
    events = [with_schema(event("c", after=created)), event("d", before=key_only), {"schema": None, "payload": None}]
    project.drop("debezium.jsonl", lines(*events))

    draft = project.run(promote=False)
    assert [reject.order_id for reject in draft.rejects] == ["unclear"] and project.totals() == before
    assert draft.effect.removed == len(gone + own)
    assert cli("promote", draft.job_run_id).code == 0
    never_deleted = {never[:4]: "3.00" for never in nevers}
    assert project.totals() == {"live": "2.00", "unclear": "1.00", "unmapped": "1.00", "new": "123.45"} | never_deleted
    assert cli("reconcile").code == 0
    assert cli("revert", draft.job_run_id, "--yes").code == 0
    assert project.totals() == before


@pytest.mark.slow
def test_a_sync_takes_a_soft_delete_and_its_undoing(shop):
    shop.sql("ALTER TABLE orders ADD COLUMN deleted_at text")
    shop.configure(SYNC_IN + 'columns = { deleted = "deleted_at" }')
    shop.sql("INSERT INTO orders (order_id, customer_id, order_ts, total_amount) VALUES (1, 'C1', '2024-03-05', 1)")
    for deleted_at, totals in [(None, {"1": "1.00"}), ("2024-03-06 10:00:00", {}), (None, {"1": "1.00"})]:
        shop.sql("UPDATE orders SET deleted_at = :time", time=deleted_at)
        shop.sync()
        shop.project.run()
        assert shop.project.totals() == totals
