"""The open-source Unity Catalog server, with managed tables in a local folder."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from .installed import installed
from .process import LOOPBACK, QUICK_JVM, Server, free_ports, is_listening

CATALOG = "main"
SCHEMAS = ("commerce", "default", "scratch")
LAUNCHER = Path(__file__).with_name("LoopbackUnityCatalog.java")
SERVER_PROPERTIES = """\
server.env=dev
server.authorization=disable
server.managed-table.enabled=true
"""
DATABASE_PROPERTIES = """\
hibernate.connection.driver_class=org.h2.Driver
hibernate.connection.url=jdbc:h2:mem:catalog;DB_CLOSE_DELAY=-1
hibernate.hbm2ddl.auto=update
"""


@dataclass
class UnityCatalog:
    url: str

    @property
    def spark_settings(self):
        return {
            f"spark.sql.catalog.{CATALOG}": "io.unitycatalog.spark.UCSingleCatalog",
            f"spark.sql.catalog.{CATALOG}.uri": self.url,
            f"spark.sql.catalog.{CATALOG}.token": "",
        }

    def request(self, method, path, **arguments):
        response = requests.request(method, f"{self.url}/api/2.1/unity-catalog/{path}", timeout=60, **arguments)
        response.raise_for_status()
        return response.json()


@contextmanager
def unity_catalog(folder):
    (port,) = free_ports(1)
    configuration = folder / "etc/conf"
    configuration.mkdir(parents=True)
    (configuration / "server.properties").write_text(SERVER_PROPERTIES)
    (configuration / "hibernate.properties").write_text(DATABASE_PROPERTIES)
    command = ["java", *QUICK_JVM, "-Xmx512m", "-cp", installed("unity-server") / "*", LAUNCHER, port]
    with Server(command, folder, lambda: is_listening(port), {"AWS_EC2_METADATA_DISABLED": "true"}):
        catalog = UnityCatalog(f"http://{LOOPBACK}:{port}")
        catalog.request("POST", "catalogs", json={"name": CATALOG, "storage_root": (folder / "tables").as_uri()})
        for schema in SCHEMAS:
            catalog.request("POST", "schemas", json={"name": schema, "catalog_name": CATALOG})
        yield catalog
