"""The services themselves work, so a failure in another cluster test points at the product."""

import pytest
import requests
from botocore.exceptions import BotoCoreError

from .s3_server import BUCKET
from .spark_servers import connect_session


def test_s3_needs_credentials_and_keeps_objects_through_an_outage(s3):
    kept = {"Bucket": BUCKET, "Key": "services/kept"}
    s3.client.put_object(**kept, Body=b"kept")
    assert requests.get(f"{s3.endpoint}/{BUCKET}/services/kept", timeout=30).status_code == 403
    with s3.outage(), pytest.raises(BotoCoreError):
        s3.client.get_object(**kept)
    assert s3.client.get_object(**kept)["Body"].read() == b"kept"


def test_cluster_loses_a_worker_and_gets_it_back(spark_cluster):
    with spark_cluster.worker_lost():
        assert spark_cluster.live_workers() == 1
    assert spark_cluster.live_workers() == 2


def test_spark_connect_writes_delta_to_s3(spark_connect_url):
    table = f"s3://{BUCKET}/services/table"
    with connect_session(spark_connect_url) as spark:
        spark.range(3).write.format("delta").save(table)
        assert spark.read.format("delta").load(table).count() == 3


def test_unity_catalog_has_the_schemas(unity_catalog):
    schemas = unity_catalog.request("GET", "schemas", params={"catalog_name": "main"})["schemas"]
    assert {schema["name"] for schema in schemas} == {"commerce", "default", "scratch"}


def test_spark_creates_managed_tables(unity_connect_url, unity_catalog):
    with connect_session(unity_connect_url) as spark:
        spark.range(3).write.format("delta").saveAsTable("main.scratch.services")
        assert spark.table("main.scratch.services").count() == 3
    assert unity_catalog.request("GET", "tables/main.scratch.services")["table_type"] == "MANAGED"
