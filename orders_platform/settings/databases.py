"""The `[databases.NAME]`, `[syncs.NAME]` and `[parameters]` sections."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal
from urllib.parse import quote

from msgspec import Meta

from orders_platform.settings.feeds import Feed
from orders_platform.settings.section import Section

PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
URL = re.compile(r"(postgresql|mysql|mariadb|sqlite)(\+\w+)?://")
PASSWORD = re.compile(r"://[^/:]*:(?![0-9]+/)(.*)@|[?&]\w*(?:password|passwd|pwd)=([^&]*)", re.IGNORECASE)
QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|(?:--|(?<!\S)#(?![>-]))[^\n]*|/\*.*?\*/""", re.DOTALL)
SYNC_FOLDER = "syncs"  # below the source
LANDED_BY_A_SPACE = re.compile(rf"{SYNC_FOLDER}/[^/]+/\.?\d{{8}}-\d{{6}}-\d{{6}}-\d+(\.[^/]+\.parquet)")

SyncName = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*\Z")]


class Database(Section, frozen=True):
    url: str

    def __post_init__(self) -> None:
        if not URL.match(self.url) and not PLACEHOLDER.fullmatch(self.url):
            raise ValueError("url must start with postgresql://, mysql://, mariadb:// or sqlite://")
        passwords = [password for found in PASSWORD.findall(self.url) for password in found if password]
        if not all(PLACEHOLDER.fullmatch(password.removesuffix("@")) for password in passwords):
            raise ValueError("url must not hold a password; write ${VARIABLE} in its place")


class Sync(Feed, frozen=True, kw_only=True):
    """Rows into the source (`from_table` or `query`), or published orders out (`to_table`).

    A sync in also takes the settings of a feed, for the files that it lands.
    """

    database: str
    from_table: str | None = None
    query: str | None = None
    cursor: str | None = None
    look_back: Annotated[int, Meta(ge=0, le=10**9)] = 300  # seconds, or for a cursor that is a number, its units
    split_column: str | None = None
    to_table: str | None = None
    view: str | None = None  # what a sync out sends instead of the published orders
    key: Annotated[tuple[str, ...], Meta(min_length=1)] = ("order_id",)  # identifies a row that is sent
    cron: str | None = None
    match: str = ""
    # A table's row is its order as it stands now.
    reversals: Literal["separate", "replace"] | None = "replace"
    updates: Literal["partial", "whole"] | None = "whole"
    decimal_separator: Literal[".", ","] | None = "."

    def __post_init__(self) -> None:
        super().__post_init__()
        if [self.from_table, self.query, self.to_table].count(None) != 2:
            raise ValueError("a sync needs exactly one of from_table, query and to_table")
        if self.to_table and (self.cursor or self.split_column or self.columns):
            raise ValueError("cursor, split_column and columns are for a sync in, not for one with to_table")
        if not self.to_table and (self.view or not self.cursor):
            raise ValueError("a sync in needs a cursor, and takes no view")
        if self.match or self.name:
            raise ValueError("a sync takes no match or name: its files and its feed are named after it")
        if self.grain == "line_item":
            raise ValueError("a sync would land only the lines that changed; sum them by order in `query`")


def with_sync_feeds(feeds: tuple[Feed, ...], syncs: Mapping[str, Sync]) -> tuple[Feed, ...]:
    """These feeds, led by one for the files of each sync in that has none yet."""
    added = []
    for name, sync in syncs.items():
        match = f"{SYNC_FOLDER}/{name}/*"
        if not sync.to_table and all(feed.match != match for feed in feeds):
            values: dict[str, Any] = {field: getattr(sync, field) for field in Feed.__struct_fields__}
            values.update(match=match, name=name, grain="order")
            added.append(Feed(**values))
    return (*added, *feeds)


def landed_ending(space: str | None) -> str:
    """How the names of the files that this space's syncs land end."""
    return f".{quote(space, safe='')}.parquet" if space else ".parquet"


def is_another_spaces(relative_path: str, space: str | None) -> bool:
    """Whether a sync of another space has landed this file. Spaces may share a source, and read different databases."""
    match = LANDED_BY_A_SPACE.fullmatch(relative_path)
    return bool(match and match[1] != landed_ending(space))


def check_parameters(parameters: Mapping[str, Any], syncs: Mapping[str, Sync]) -> None:
    for name, value in parameters.items():
        if not isinstance(value, str | int | float | date):
            raise ValueError(f"parameters: `{name}` must be text, a number, a boolean or a date")
    for name, sync in syncs.items():
        if any(PLACEHOLDER.search(text) for text in QUOTED_OR_COMMENT.findall(sync.query or "")):
            raise ValueError(f"sync {name}: a ${{parameter}} is a value, so it cannot stand in quotes or in a comment")
        if unknown := sorted(set(PLACEHOLDER.findall(sync.query or "")) - set(parameters)):
            raise ValueError(f"sync {name} uses ${{{unknown[0]}}}, which is not under [parameters]")
