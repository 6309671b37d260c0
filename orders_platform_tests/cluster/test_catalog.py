"""Tables by name, over Spark Connect."""

import os
from functools import partial

import pytest

from orders_platform.errors import SettingsError
from orders_platform_tests.project import BASE_TIME, sheet

from .command import configure, orders
from .s3_server import BUCKET
from .spark_servers import connect_session


def use_catalog(project, url, catalog, prefix, **settings):
    names = {key: f"{catalog}.commerce.{prefix}_{key}" for key in ("fact", "draft", "quarantine", "state")}
    spark = {"url": url, "reader_tasks": 2} | settings.pop("spark", {})
    scratch = {"scratch_schema": f"{catalog}.scratch", "generated_columns": settings.pop("generated", [])}
    configure(project, engine="spark", spark=spark, catalog=scratch, tables=names, **settings)
    return names


def sql(url, *statements):
    with connect_session(url) as spark:
        return [[tuple(row) for row in spark.sql(statement).collect()] for statement in statements][-1]


def totals(url, table):
    return sorted(sql(url, f"SELECT order_id, string(total_amount) FROM {table}"))


@pytest.mark.parametrize(("server", "catalog"), [("spark_connect_url", "spark_catalog"), ("unity_connect_url", "main")])
def test_load_correct_and_maintain(project, request, server, catalog):
    url = request.getfixturevalue(server)
    tables = use_catalog(project, url, catalog, "own")
    # An earlier job recorded this file as Databricks spells it: a URI, and a time in milliseconds.
    done = project.drop("done before.csv", sheet(old=1))
    os.utime(done, ns=(BASE_TIME * 10**9 + 123_456_000,) * 2)
    sql(
        url,
        f"CREATE SCHEMA IF NOT EXISTS {catalog}.commerce",
        f"CREATE TABLE {tables['state']} "
        "(job_name string, job_start_time timestamp, file_path string, file_last_modified timestamp) USING delta",
        f"INSERT INTO {tables['state']} VALUES "
        f"('orders', now(), 'dbfs:{str(done).replace(' ', '%20')}', timestamp_millis({BASE_TIME}123))",
    )
    project.drop("a.csv", sheet(A=1, B=2, C="x"))
    assert orders(project, "run", "--promote")["records"]["quarantined"] == 1

    project.drop("b.csv", sheet(B=5, D=6))
    effect = orders(project, "run", "--promote")["effect"]
    assert (effect["new"], effect["replaced"]) == (1, 1)
    assert orders(project, "run", "--promote")["status"] == "no_files"

    commits = orders(project, "tables", "history", tables["fact"])["commits"]
    assert [commit["version"] for commit in commits] == [2, 1, 0] and commits[0]["operation"] == "MERGE"
    use_catalog(project, url, catalog, "own", extra_columns={"channel": "string"})
    orders(project, "tables", "add-column", "channel", "--yes")
    assert sql(url, f"SELECT count(channel) FROM {tables['fact']}") == [(0,)]

    compacted = orders(project, "maintain")["files_compacted"]
    assert compacted[tables["draft"]] == 0 if catalog == "main" else compacted[tables["draft"]] >= 2
    assert totals(url, tables["fact"]) == [("A", "1.00"), ("B", "5.00"), ("D", "6.00")]
    assert sql(url, f"SHOW TABLES IN {catalog}.scratch") == []
    assert not list(project.folder.rglob("_delta_log"))
    if catalog == "main":
        assert (
            request.getfixturevalue("unity_catalog").request("GET", f"tables/{tables['fact']}")["table_type"]
            == "MANAGED"
        )


def test_a_users_table_and_a_source_that_only_the_cluster_can_see(project, spark_connect_url, s3):
    url, source = spark_connect_url, f"s3://{BUCKET}/cluster-side"
    # The server has the bucket's address and keys; the command has neither.
    use = partial(use_catalog, project, url, "spark_catalog", "theirs", source=source, spark={"list_on_worker": True})
    fact = use()["fact"]
    s3.put("cluster-side/_a.csv", sheet(A=1))
    sql(
        url,
        "CREATE SCHEMA IF NOT EXISTS spark_catalog.commerce",
        f"CREATE TABLE {fact} (Order_ID string NOT NULL, total_amount decimal(20,4), ingestion_file_path string, "
        "ingestion_file_modified_ts timestamp, job_run_id string, "
        "doubled double GENERATED ALWAYS AS (double(total_amount * 2))) USING delta "
        "TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.columnMapping.mode = 'name')",
    )
    before = sql(url, f"SHOW TBLPROPERTIES {fact}")

    assert [check["status"] for check in orders(project, "doctor")["checks"]] == ["ok"] * 6
    batch = orders(project, "run")["job_run_id"]
    assert "generated_columns" in orders(project, "promote", batch, code=1)["hint"]
    use(generated=["doubled"])
    orders(project, "promote", batch)
    assert sql(url, f"SELECT order_id, doubled FROM {fact}") == [("A", 2.0)]
    assert sql(url, f"SHOW TBLPROPERTIES {fact}") == before


def test_doctor_names_what_the_cluster_lacks(project, spark_connect_url):
    use_catalog(project, spark_connect_url, "nowhere", "x", source="/Volumes/main/commerce/raw/orders/")
    message = orders(project, "doctor", code=1)["message"]
    assert "On the cluster: The source folder /Volumes/main/commerce/raw/orders does not exist" in message
    assert "Spark has no catalog `nowhere`" in message


def test_a_lent_session_is_given_back_as_it_was(project, spark_connect_url):
    configure(project, engine="spark", spark={"url": "existing"})
    with connect_session(spark_connect_url) as spark:
        spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
        for _ in range(2):
            with project.warehouse() as warehouse:
                assert warehouse.spark.sql("SELECT current_timezone()").first()[0] == "UTC"
        assert spark.sql("SELECT current_timezone()").first()[0] == "Asia/Tokyo"

        configure(project, engine="spark")
        with project.warehouse() as warehouse, pytest.raises(SettingsError, match="existing"):
            warehouse.spark.range(1)
