import json
import os
import sys
import time
from types import SimpleNamespace

import pytest

from orders_platform.cli.main import run
from orders_platform.engines.choice import engine_for
from orders_platform.engines.engine import SESSION_CONFIG, plain_session
from orders_platform.settings import Settings
from orders_platform_tests.project import Project


def pytest_collection_modifyitems(items):
    """On the JVM, leaves out the tests that could start the embedded engine: one process cannot have both."""
    if os.environ.get("TEST_ENGINE") == "jvm":
        items[:] = [item for item in items if "spark" in item.fixturenames and "project" not in item.fixturenames]


def pytest_runtest_setup(item):
    """Skips a test once the time that `.ci/run` allows is up."""
    if time.time() > float(os.environ.get("TESTS_DEADLINE", "inf")):
        pytest.skip(f"no time is left for {item.nodeid}")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, which is also the working directory."""
    for name in [name for name in os.environ if name.startswith("ORDERS_") or name == "DAGSTER_HOME"]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture
def cli(project, capsys):
    """Runs `orders` in this process. With --json, the result has `data` or `error`."""

    def call(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        reply = json.loads(out or err.splitlines()[-1]) if "--json" in arguments else {}
        return SimpleNamespace(code=code, out=out, err=err, data=reply.get("data"), error=reply.get("error"))

    return call


@pytest.fixture(scope="module")
def spark():
    """The embedded engine, or with TEST_ENGINE=jvm, Apache Spark."""
    if os.environ.get("TEST_ENGINE") != "jvm":
        with engine_for(Settings()).session(plain_session) as session:
            yield session
        return
    os.environ["PYSPARK_PYTHON"] = sys.executable
    local = {"spark.master": "local[2]", "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
    local |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    session = plain_session(SESSION_CONFIG | local)
    yield session
    session.stop()
