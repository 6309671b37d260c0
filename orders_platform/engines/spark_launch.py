"""Starts a driver JVM on this machine, for local Spark or a master URL."""

import os
import shlex
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path

import psutil
from pyspark.sql import SparkSession

from orders_platform.engines.engine import SessionFactory, local_cores
from orders_platform.errors import OrdersError
from orders_platform.settings import Settings
from orders_platform.settings.folders import cache_folder

LAUNCH_ID = "spark.orders.launchId"
SUBMIT_ARGUMENTS = "PYSPARK_SUBMIT_ARGS"
DELTA_JARS = "io.delta:delta-spark_4.2_2.13:4.4.1"
S3_JARS = "org.apache.hadoop:hadoop-aws:3.5.0"  # must match the Hadoop inside pyspark
IN_SPARK_ALREADY = (
    "org.apache.hadoop:hadoop-client-runtime",
    "org.apache.parquet:parquet-hadoop",
    "org.apache.logging.log4j:log4j-slf4j2-impl",
    "com.fasterxml.jackson.core:jackson-databind",
)
DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
S3_CREDENTIALS = (
    "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider",
    "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider",
)


def launch(settings: Settings, factory: SessionFactory) -> SparkSession:
    if not os.environ.get("JAVA_HOME") and not shutil.which("java"):
        raise OrdersError("Apache Spark needs Java, and there is none.", 'Install Java 25, or set engine = "embedded".')
    config = launch_config(settings)
    # PySpark takes the workers' Python from this variable only.
    if python := config.get("spark.pyspark.python"):
        os.environ["PYSPARK_PYTHON"] = python
    os.environ.pop("SPARK_CONNECT_MODE_ENABLED", None)  # left by any Spark Connect session of a parent process
    log = cache_folder() / "spark.log"
    try:
        with _children_writing_to(log):
            return _start(config, settings.spark.expanded_conf().keys(), factory)
    except Exception as error:
        cause = str(error).strip().splitlines()[:2]
        raise OrdersError(f"Apache Spark did not start: {' '.join(cause)}", f"Its log is {log}.") from error


def _start(config: dict[str, str], private: Set[str], factory: SessionFactory) -> SparkSession:
    """Starts the session. PySpark would put the `private` settings on a command line, which every user can read."""
    if not private:
        return factory(config)
    launch_id = uuid.uuid4().hex
    with _properties_file({key: config[key] for key in private} | {LAUNCH_ID: launch_id}):
        spark = factory({key: value for key, value in config.items() if key not in private})
    if spark.conf.get(LAUNCH_ID, None) == launch_id:
        return spark
    spark.stop()  # this process had a JVM already, so no file was read, and no command line is made
    return factory(config)


@contextmanager
def _properties_file(config: dict[str, str]) -> Iterator[None]:
    """Has the next JVM that PySpark launches read these settings from a file that only this user can open."""

    def escaped(text: str) -> str:
        return "".join(f"\\u{unit}" for unit in text.encode("utf-16-be").hex(" ", 2).split())

    before = os.environ.get(SUBMIT_ARGUMENTS, "pyspark-shell")
    with tempfile.TemporaryDirectory(prefix="orders-") as folder:
        file = Path(folder, "spark.properties")
        file.write_text("".join(f"{escaped(key)}={escaped(value)}\n" for key, value in config.items()))
        os.environ[SUBMIT_ARGUMENTS] = f"--properties-file {shlex.quote(str(file))} --load-spark-defaults {before}"
        try:
            yield
        finally:
            os.environ[SUBMIT_ARGUMENTS] = before


def launch_config(settings: Settings) -> dict[str, str]:
    own, on_s3 = settings.spark.expanded_conf(), settings.warehouse.startswith(("s3://", "s3a://"))
    config = DELTA | {
        "spark.master": settings.spark.expanded_url(),
        "spark.app.name": settings.job_name,
        "spark.ui.enabled": "false",  # it has no authentication
        "spark.ui.showConsoleProgress": "false",
    }
    config |= (_local(settings) if settings.spark.is_local else {}) | (_s3() if on_s3 else {})
    if not settings.spark.fetch_jars:
        return config | own
    packages = [DELTA_JARS, S3_JARS if on_s3 else "", own.get("spark.jars.packages")]
    config |= {
        "spark.jars.ivy": str(cache_folder() / "jars"),
        "spark.jars.ivySettings": str(Path(__file__).with_name("ivysettings.xml")),
        "spark.jars.excludes": ",".join(IN_SPARK_ALREADY),
    }
    return config | own | {"spark.jars.packages": ",".join(filter(None, packages))}


def _local(settings: Settings) -> dict[str, str]:
    memory = settings.memory_gb * 2**30 if settings.memory_gb else psutil.virtual_memory().total / 4
    cores = str(local_cores())
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{max(int(memory) >> 20, 512)}m",
        # A run ends before the optimizing compiler has paid for itself.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseParallelGC",
        "spark.pyspark.python": sys.executable,
        "spark.sql.shuffle.partitions": cores,
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": cores,
        "spark.databricks.delta.snapshotPartitions": "1",
    }


def _s3() -> dict[str, str]:
    """Hadoop does not read the variables that every other S3 client does."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL")
    options = {
        "s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "s3a.aws.credentials.provider": ",".join(S3_CREDENTIALS),
        "s3a.endpoint": endpoint,
        "s3a.path.style.access": endpoint and "true",
        "s3a.endpoint.region": os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
        # By default each call waits out an outage for minutes.
        "s3a.attempts.maximum": "3",
        "s3a.retry.limit": "3",
    }
    return {f"spark.hadoop.fs.{key}": value for key, value in options.items() if value}


@contextmanager
def _children_writing_to(log: Path) -> Iterator[None]:
    """The JVM keeps the descriptors it is started with, and its chatter would corrupt `--json`."""
    log.parent.mkdir(parents=True, exist_ok=True)
    sys.stdout.flush()
    sys.stderr.flush()
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with log.open("a") as file:
            file.truncate(0)
            for descriptor in originals:
                os.dup2(file.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)
