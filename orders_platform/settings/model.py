"""Every setting, with its default and its valid values."""

import io
import re
from datetime import datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta

from orders_platform.settings.automation import Automation
from orders_platform.settings.cluster import Catalog, Spark

MANDATORY_FIELDS = ("order_id", "customer_id", "order_ts")
AMOUNT_FIELDS = ("total_amount", "discount_amount", "tax_amount")
ORDER_FIELDS = (*MANDATORY_FIELDS, "status", "currency", *AMOUNT_FIELDS)
ITEM_FIELDS = ("quantity", "unit_price", "line_amount", "line_discount", "line_discount_rate")

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w-]*\Z")]
TableName = Annotated[str, Meta(pattern=r"(?a)^\w+\.\w+\.\w+\Z")]
ColumnName = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*\Z")]
ExtraType = Literal["string", "integer", "money", "boolean", "date", "timestamp"]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Rules(Section, frozen=True):
    tax_included: bool = True
    discount_included: bool = False
    tolerance: Decimal = Decimal("0.01")
    max_reject_ratio: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_null_ratio: Annotated[float, Meta(ge=0, le=1)] = 0.5
    corrections: Literal["replace", "append"] | None = None
    reversal_statuses: tuple[str, ...] = (
        "refund", "refunded", "reversal", "reversed", "return", "returned", "chargeback",
    )  # fmt: skip
    min_year: Annotated[int, Meta(ge=1, le=9999)] = 1900
    max_year: Annotated[int, Meta(ge=1, le=9999)] = 2099
    currency_table: TableName | None = None

    def __post_init__(self) -> None:
        if not self.tolerance.is_finite() or self.tolerance < 0:
            raise ValueError("tolerance must be zero or more")
        if self.min_year > self.max_year:
            raise ValueError("min_year is after max_year")


class Feed(Section, frozen=True):
    """How one sender's files differ."""

    match: str
    name: str | None = None
    grain: Literal["order", "line_item"] | None = None
    encoding: str = "utf-8"
    timestamp_format: str | None = None
    timezone: str | None = None
    decimal_separator: Literal[".", ","] | None = None
    currency: Annotated[str, Meta(pattern=r"^[A-Za-z]{3}\Z")] | None = None
    records: str | None = None
    id_prefix: str = ""
    tax_included: bool | None = None
    discount_included: bool | None = None
    guest_customer_id: Annotated[str, Meta(min_length=1)] | None = None
    negative_is_reversal: bool = False
    columns: dict[str, str] = {}

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
            ZoneInfo(self.timezone or "UTC")
        except (LookupError, OSError) as error:
            raise ValueError(f"encoding or timezone: {error}") from error
        if pattern := self.timestamp_format:
            sample = datetime(2024, 11, 25, tzinfo=ZoneInfo("UTC"))
            try:
                whole = datetime.strptime(sample.strftime(pattern), pattern).date() == sample.date()
            except (ValueError, re.error):
                whole = False
            if not whole:
                raise ValueError(f"timestamp_format {pattern!r} is not a strptime pattern with year, month and day")

    @property
    def label(self) -> str:
        return self.name or self.match


DEFAULT_FEED = Feed(match="*", name="default")


class Tables(Section, frozen=True):
    fact: TableName = "main.commerce.fact_orders"
    draft: TableName = "main.commerce.fact_orders_osmos_ai_draft"
    quarantine: TableName = "main.commerce.fact_orders_quarantine"
    state: TableName = "main.default.osmos_engineer_job_state"

    def __post_init__(self) -> None:
        if len({name.lower() for name in self.all()}) < len(self.all()):
            raise ValueError("two tables have the same name")

    @property
    def current(self) -> str:
        return f"{self.fact}_current"

    @property
    def superseded(self) -> str:
        return f"{self.fact}_superseded"

    @property
    def replaced(self) -> str:
        return f"{self.fact}_replaced"

    @property
    def files(self) -> str:
        return f"{self.fact}_files"

    @property
    def batches(self) -> str:
        return f"{self.fact}_batches"

    def all(self) -> list[str]:
        ledgers = [self.current, self.superseded, self.replaced, self.files, self.batches]
        return [self.fact, self.draft, self.quarantine, self.state, *ledgers]


class Origin(Section, frozen=True):
    """How the settings were asked for, so that another process can load the same ones."""

    project: str = "."
    config: str | None = None
    space: str | None = None
    source: str | None = None
    warehouse: str | None = None


class Settings(Section, frozen=True):
    source: str = "data/raw/orders"
    warehouse: str = "data/warehouse"
    job_name: Name = "orders"
    engine: Literal["embedded", "spark"] = "embedded"
    memory_gb: Annotated[float, Meta(gt=0)] | None = None
    lock_wait_seconds: Annotated[float, Meta(ge=0)] = 600
    protected: bool = False
    spark: Spark = msgspec.field(default_factory=Spark)
    catalog: Catalog | None = None  # with it, tables go by name and only through Spark
    tables: Tables = Tables()
    rules: Rules = Rules()
    feeds: tuple[Feed, ...] = ()
    extra_columns: dict[ColumnName, ExtraType] = {}
    automation: Automation = Automation()
    origin: Origin = Origin()
    release: int | None = None  # in a protected space, the release that these settings come from

    def __post_init__(self) -> None:
        from orders_platform.rules.columns import RESERVED_NAMES

        if self.catalog and self.engine != "spark":
            raise ValueError('[catalog] needs engine = "spark"')
        if any(re.search(r"://[^/]*:.*@", place) for place in (self.source, self.warehouse)):
            raise ValueError("source and warehouse must not hold credentials; those come from the environment")
        if taken := sorted(set(self.extra_columns) & RESERVED_NAMES):
            raise ValueError(f"extra_columns: `{taken[0]}` is a column of the platform")
        fields = [*ORDER_FIELDS, "items", *ITEM_FIELDS, *self.extra_columns]
        for feed in self.feeds:
            if unknown := sorted(set(feed.columns) - set(fields)):
                raise ValueError(f"feed {feed.label!r} maps `{unknown[0]}`, which is none of {', '.join(fields)}")

    @property
    def project(self) -> Path:
        return Path(self.origin.project)

    @property
    def all_feeds(self) -> tuple[Feed, ...]:
        return (*self.feeds, DEFAULT_FEED)

    def feed_index(self, relative_path: str) -> int:
        """The first feed that matches. `*/shop.csv` also matches a file at the top of the source."""
        spellings = (relative_path.lower(), "/" + relative_path.lower())
        for index, feed in enumerate(self.feeds):
            if any(fnmatchcase(path, feed.match.lower()) for path in spellings):
                return index
        return len(self.feeds)
