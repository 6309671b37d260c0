"""The `[spark]` and `[catalog]` sections."""

import os
import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from orders_platform.errors import SettingsError

SPARK_URL = re.compile(r"local(\[.+\])?|yarn|existing|databricks|(spark|k8s)://.+|sc://[^/;@]+(/.*)?")
SECRET_NAME = re.compile(r"(secret|password|token|\.key)\Z|\.account\.key\.", re.IGNORECASE)
VARIABLE = re.compile(r"\$\{(\w+)\}")


class Spark(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    url: str = "local[*]"
    reader_tasks: Annotated[int, Meta(ge=1)] | None = None
    list_on_worker: bool = False
    fetch_jars: bool = True
    conf: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if not SPARK_URL.fullmatch(VARIABLE.sub("x", self.url)):
            raise ValueError(
                "url is none of local[N], spark://, k8s://, yarn, sc://HOST/;OPTIONS, existing, databricks"
            )
        parameters = re.findall(r";(\w+)=([^;]*)", self.url)
        for key, value in [*_flat(self.conf), *parameters]:
            if SECRET_NAME.search(key) and value and not VARIABLE.fullmatch(value):
                raise ValueError(f"`{key}` is a secret: put it in a variable, and write ${{ITS_NAME}} here")
        for key, _ in _flat(self.conf):
            if not key.startswith("spark.") or key in ("spark.master", "spark.remote"):
                raise ValueError(f"conf: `{key}` must start with `spark.`, and the cluster's address belongs in `url`")

    @property
    def is_local(self) -> bool:
        return self.url.startswith("local")

    @property
    def is_launched(self) -> bool:
        """Whether the platform starts the driver, and so chooses its jars and settings."""
        return not self.url.startswith(("sc://", "existing", "databricks"))

    def expanded_url(self) -> str:
        return _expanded(self.url)

    def expanded_conf(self) -> dict[str, str]:
        return {key: _expanded(value) for key, value in _flat(self.conf)}


class Catalog(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    scratch_schema: Annotated[str, Meta(pattern=r"(?a)^\w+\.\w+\Z")]
    generated_columns: tuple[str, ...] = ()  # Spark does not tell which of a Delta table's columns these are


def _flat(conf: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML turns a dotted key without quotes into nested tables."""
    for key, value in conf.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)


def _expanded(text: str) -> str:
    try:
        return VARIABLE.sub(lambda name: os.environ[name[1]], text)
    except KeyError as error:
        raise SettingsError(f"[spark] names the variable {error.args[0]}, which is not set.", "Set it.") from None
