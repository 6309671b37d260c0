from concurrent.futures import ThreadPoolExecutor

import pytest

from orders_platform.intake.discovery import list_source
from orders_platform.intake.reader import Assignment, How, read_files
from orders_platform.lakehouse.ledger import History
from orders_platform.lakehouse.state import pending
from orders_platform_tests.project import sheet

from .command import configure, finish, orders, start
from .process import wait_for
from .s3_server import BUCKET
from .spark_servers import SPARK_ENVIRONMENT, spark_settings


@pytest.fixture(autouse=True)
def credentials(s3, monkeypatch):
    for name, value in s3.client_environment.items():
        monkeypatch.setenv(name, value)


def use_s3(project, prefix, **settings):
    configure(project, source=f"s3://{BUCKET}/{prefix}/raw/", warehouse=f"s3://{BUCKET}/{prefix}/tables", **settings)


def totals(project):
    with project.warehouse() as warehouse:
        rows = warehouse.fetch(warehouse.tables.fact, ["order_id", "total_amount"], {}).to_pylist()
    return sorted((row["order_id"], row["total_amount"]) for row in rows)


def test_more_than_a_page_of_keys_through_an_outage(project, s3):
    use_s3(project, "many")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: s3.put(f"many/raw/2024/03/05/{n}.csv", sheet(**{f"O{n:04}": n})), range(1050)))

    run = start(project, "run", "--promote")
    wait_for(lambda: s3.client.list_objects_v2(Bucket=BUCKET, Prefix="many/tables/_orders/").get("Contents"), run)
    with s3.outage():
        error = finish(run, code=1)
    assert orders(project, "run", "--promote")["files"]["read"] == 1050
    assert totals(project) == [(f"O{n:04}", n) for n in range(1050)]

    kept = str(error).encode() + b"".join(file.read_bytes() for file in project.folder.rglob("*") if file.is_file())
    assert s3.secret_key.encode() not in kept and s3.access_key.encode() not in kept


def test_a_rewrite_within_one_second_is_seen_and_spark_continues(project, s3):
    use_s3(project, "same", spark={"fetch_jars": False, "conf": spark_settings()})
    settings = project.settings

    def put(total):
        s3.put("same/raw/a b+é.csv", sheet(A=total))
        return list_source(settings.source).files[0]

    while (first := put(1)).modified != put(2).modified:
        pass
    *_, stale = read_files(settings.source, [Assignment(0, first, 0)], How(settings.all_feeds))
    assert "changed while it was read" in stale["summary"][0].as_py()
    orders(project, "run", "--promote")
    with project.warehouse() as warehouse:
        assert pending(warehouse, History(warehouse), [first, *warehouse.list_source().files]) == [first]

    put(3)
    assert orders(project, "run", "--promote", env=SPARK_ENVIRONMENT | {"ORDERS_ENGINE": "spark"})["effect"]["replaced"]
    assert totals(project) == [("A", 3)]


def test_a_wrong_bucket_or_key_is_an_error_and_an_empty_prefix_is_not(project):
    use_s3(project, "empty")
    assert orders(project, "run")["status"] == "no_files"
    for option in ("--source", "--warehouse"):
        assert "does not exist" in orders(project, "run", option, "s3://no-such-bucket/x", code=1)["message"]
    error = orders(project, "doctor", env={"AWS_SECRET_ACCESS_KEY": "not-the-key"}, code=1)
    assert "Cannot list" in error["message"] and "not-the-key" not in str(error)
