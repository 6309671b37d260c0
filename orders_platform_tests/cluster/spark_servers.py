"""Apache Spark with Delta Lake: a standalone cluster, and a Spark Connect server."""

import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyspark
import requests
from pyspark.sql import SparkSession

from .installed import spark_class_path
from .process import LOOPBACK, QUICK_JVM, Server, free_ports, is_listening

SPARK_HOME = Path(pyspark.__file__).parent
SPARK_ENVIRONMENT = {
    "SPARK_HOME": str(SPARK_HOME),
    "SPARK_LOCAL_IP": LOOPBACK,
    "PYSPARK_PYTHON": sys.executable,
    "AWS_EC2_METADATA_DISABLED": "true",
}
DAEMON_ENVIRONMENT = SPARK_ENVIRONMENT | {
    "SPARK_DAEMON_MEMORY": "256m",
    "SPARK_DAEMON_JAVA_OPTS": " ".join([*QUICK_JVM, "-Dspark.master.rest.enabled=false"]),
}


def spark_settings():
    """For a driver on loopback that has Delta and s3a, tuned for tiny jobs."""
    return {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.extraClassPath": spark_class_path(),
        "spark.executor.extraClassPath": spark_class_path(),
        "spark.driver.extraJavaOptions": " ".join(QUICK_JVM),
        "spark.executor.extraJavaOptions": " ".join(QUICK_JVM),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.shuffle.partitions": "2",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


@dataclass
class SparkCluster:
    url: str
    workers: list


@contextmanager
def spark_cluster(folder, environment=None):
    """A master and two one-core workers. Executors inherit `environment`."""
    port, status_port = free_ports(2)
    cluster = SparkCluster(f"spark://{LOOPBACK}:{port}", [])
    master = _daemon("master.Master", "--port", port, "--webui-port", status_port)
    with ExitStack() as running:
        running.enter_context(Server(master, folder / "master", lambda: is_listening(status_port), DAEMON_ENVIRONMENT))
        for name in ("worker-1", "worker-2"):
            cluster.workers.append(running.enter_context(_worker(cluster, folder / name, environment or {})))
        yield cluster


@contextmanager
def spark_connect_server(folder, settings=None, environment=None):
    """Yields the sc:// URL of a two-core server."""
    (port,) = free_ports(1)
    binding = {"spark.connect.grpc.binding.address": LOOPBACK, "spark.connect.grpc.binding.port": port}
    command = [SPARK_HOME / "bin/spark-submit", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    for key, value in (
        {"spark.master": "local[2]", "spark.driver.memory": "2g"} | spark_settings() | binding | (settings or {})
    ).items():
        command += ["--conf", f"{key}={value}"]
    with Server(command, folder, lambda: is_listening(port), SPARK_ENVIRONMENT | (environment or {})):
        yield f"sc://{LOOPBACK}:{port}"


@contextmanager
def connect_session(url):
    """A session left open after its server stops holds up Python's exit for ten minutes of retries."""
    spark = SparkSession.builder.remote(url).create()
    try:
        yield spark
    finally:
        spark.stop()


def _daemon(name, *arguments):
    return [SPARK_HOME / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", LOOPBACK, *arguments]


def _worker(cluster, folder, environment):
    (status_port,) = free_ports(1)
    size = ["--cores", 1, "--memory", "2g"]
    command = _daemon("worker.Worker", *size, "--webui-port", status_port, "--work-dir", folder, cluster.url)

    def has_joined():
        status_url = f"http://{LOOPBACK}:{status_port}/json/"
        if not is_listening(status_port):
            return False
        status = requests.get(status_url, timeout=30)
        return status.ok and bool(status.json()["masterurl"])

    scratch = {"SPARK_LOCAL_DIRS": str(folder)}
    return Server(command, folder, has_joined, DAEMON_ENVIRONMENT | scratch | environment)
