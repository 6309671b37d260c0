"""Real services, each started on first use and shared by the tests. Run `.ci/install-services` first."""

import sysconfig
import venv
from pathlib import Path

import pytest

from . import spark_servers, unity_server
from .installed import is_installed
from .s3_server import S3Server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def worker_environment(tmp_path_factory):
    """A Python with our dependencies but, as a nested .pth file is not followed, without the platform itself."""
    folder = tmp_path_factory.mktemp("worker-python")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return {"PYSPARK_PYTHON": str(folder / "bin/python"), "PYTHONPATH": ""}


@pytest.fixture
def spark_cluster(tmp_path_factory, worker_environment):
    with spark_servers.spark_cluster(tmp_path_factory.mktemp("cluster"), worker_environment) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def spark_connect_url(tmp_path_factory, s3, worker_environment):
    folder, environment = tmp_path_factory.mktemp("connect"), s3.client_environment | worker_environment
    with spark_servers.spark_connect_server(folder, {}, environment) as url:
        yield url


@pytest.fixture(scope="session")
def unity_catalog(tmp_path_factory):
    with unity_server.unity_catalog(tmp_path_factory.mktemp("unity")) as catalog:
        yield catalog


@pytest.fixture(scope="session")
def unity_connect_url(request, tmp_path_factory, worker_environment):
    """A Spark Connect server whose catalog `main` is Unity Catalog."""
    if not is_installed("unity-connector"):
        pytest.skip("Unity Catalog's Spark connector is not installed; see the output of .ci/install-services")
    settings = request.getfixturevalue("unity_catalog").spark_settings
    folder = tmp_path_factory.mktemp("unity-connect")
    with spark_servers.spark_connect_server(folder, settings, worker_environment) as url:
        yield url
