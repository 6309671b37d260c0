"""The `[automation]` section: sensor, schedule, backfills and trigger sources."""

import re
from datetime import date
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta

Seconds = Annotated[float, Meta(ge=0, le=10**7)]


class Automation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    promote: bool = False
    sensor: bool = True
    sensor_interval_seconds: Annotated[int, Meta(ge=1)] = 30
    settle_seconds: Seconds = 30
    max_files: Annotated[int, Meta(ge=1)] = 1000
    retries: Annotated[int, Meta(ge=0, le=20)] = 3
    retry_seconds: Seconds = 60
    cron: str | None = None
    timezone: str = "UTC"
    backfill_from: date = date(2020, 1, 1)
    freshness_hours: Annotated[float, Meta(ge=0.1, le=10**5)] = 26
    pycarol_agents: str = "pycarol"
    user_agents: str = r"^Mozilla/.*(Gecko|AppleWebKit)"

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (LookupError, OSError) as error:
            raise ValueError(f"timezone: {error}") from error
        for name in ("pycarol_agents", "user_agents"):
            try:
                re.compile(getattr(self, name))
            except re.error as error:
                raise ValueError(f"{name} is not a regular expression: {error}") from error
