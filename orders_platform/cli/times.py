"""Times for a person: always in UTC."""

from datetime import UTC, datetime


def clock(time: datetime | None) -> str | None:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if time else None


def ago(time: datetime) -> str:
    minutes = int((datetime.now(UTC) - time).total_seconds() / 60)
    if minutes < 0:
        age = "in the future"
    elif minutes < 120:
        age = f"{minutes} min ago" if minutes else "just now"
    else:
        age = f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // (24 * 60):,} days ago"
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC ({age})"
