"""Finds the Dagster that is running for this project. No port is guessed: it could be another project's."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
import psutil

from orders_platform.errors import NotFound, SettingsError
from orders_platform.operations.instance import dagster_home
from orders_platform.settings import Settings

USER_AGENT = "orders-cli"


class Server(NamedTuple):
    url: str
    pid: int
    command: list[str]  # tells the server from a later process with the same pid


def announce(settings: Settings, url: str, command: list[str]) -> None:
    """Records that this process is about to become the server."""
    _record(settings).write_bytes(msgspec.json.encode(Server(url, os.getpid(), command)))


def local_server(settings: Settings) -> Server | None:
    """The one that `orders ui` started, if it is still running."""
    try:
        server = msgspec.json.decode(_record(settings).read_bytes(), type=Server)
        return server if psutil.Process(server.pid).cmdline()[1:] == server.command[1:] else None
    except (FileNotFoundError, msgspec.DecodeError, psutil.Error):
        return None


def find_url(settings: Settings) -> str | None:
    """DAGSTER_URL names a Dagster that was started in another way, on the same DAGSTER_HOME."""
    if named := os.environ.get("DAGSTER_URL"):
        parts = urlsplit(named)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise SettingsError("DAGSTER_URL is not a plain address.", "Write it like http://127.0.0.1:3000.")
        return named.rstrip("/")
    server = local_server(settings)
    return server.url if server else None


def require_url(settings: Settings) -> str:
    if url := find_url(settings):
        return url
    raise NotFound(
        "Dagster is not running for this project.",
        "Start it with `orders ui`, or set DAGSTER_URL if it was started in another way. Nothing was submitted.",
    )


def _record(settings: Settings) -> Path:
    return dagster_home(settings) / "server.json"
