"""The queries that read a table's new and changed rows."""

import re
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from orders_platform.errors import SettingsError
from orders_platform.settings.databases import Sync
from orders_platform.sync.drivers.connection import Connection, Parameters
from orders_platform.sync.drivers.sqlite import Sqlite

RECENT = "_in_look_back"  # 1 for a row that the next run will read again
PARTS = 4
ENDING = re.compile(r";[;\s]*(--[^\n']*\s*)?\Z")  # which a subquery cannot have
Position = int | datetime | None  # a time here is marked as UTC, whatever the column means


class Reading(NamedTuple):
    queries: list[str]  # one for each part
    cursor: Position  # from which the next run looks back


def plan_reading(connection: Connection, sync: Sync, parameters: Parameters, last: Position) -> Reading:
    """The new cursor is taken before any row is read, so what is written meanwhile is read again next time."""
    source = connection.table(sync.from_table) if sync.from_table else f"({ENDING.sub('', str(sync.query))}\n)"
    relation, cursor = f"{source} AS src", f"src.{connection.quoted(str(sync.cursor))}"

    def ask(select: str, where: str) -> list[Any]:
        return connection.first_row(f"SELECT {select} FROM {relation} WHERE {where}", parameters) or []

    if isinstance(connection, Sqlite):  # its times are text in many forms, which do not sort alike
        as_time = f"strftime('%Y-%m-%d %H:%M:%f', {cursor})"
        cursor = as_time if isinstance(last, datetime) or isinstance(ask(f"max({cursor})", "1")[0], str) else cursor
    wanted = _from(connection, cursor, last, sync)
    finite = f"{wanted} AND {connection.IS_FINITE.format(column=cursor)}"
    (greatest,) = ask(f"max({cursor})", finite)
    position = _position(greatest, connection, sync)
    if isinstance(position, datetime) and position > (now := _now(greatest, sync)):
        # A row dated in the future must not take the cursor past all that is yet to come.
        position = _position(ask(f"max({cursor})", f"{finite} AND {cursor} <= {_literal(now)}")[0], connection, sync)
    # It never goes back: the rows before the last look-back were not read now, so they would all count as new.
    position = max((p for p in (position, last) if p is not None), default=None)

    parts = ["1 = 1"]
    if sync.split_column and connection.READS_IN_PARALLEL:
        column = f"src.{connection.quoted(sync.split_column)}"
        parts = _ranges(column, *ask(f"min({column}) AS low, max({column}) AS high", wanted))
    recent = f"CASE WHEN {_from(connection, cursor, position, sync)} THEN 1 ELSE 0 END AS {RECENT}"
    select = f"SELECT {connection.all_columns(relation, parameters)}, {recent} FROM {relation}"
    return Reading([f"{select} WHERE {wanted} AND {part}" for part in parts], position)


def _from(connection: Connection, cursor: str, position: Position, sync: Sync) -> str:
    """The condition for the rows from `look_back` before the position. A row without a cursor always meets it."""
    if position is None:
        return "1 = 1"
    if isinstance(position, int):
        return f"({cursor} >= {position - sync.look_back} OR {cursor} IS NULL)"
    floor = _literal(_earliest_clock_time(position, sync))
    return f"({cursor} >= {floor} OR {connection.HAS_NO_TIME.format(column=cursor)})"


def _earliest_clock_time(position: datetime, sync: Sync) -> datetime:
    """`look_back` before the position, and further if the clocks of the sync's zone are changed about then."""
    zone, floor = ZoneInfo(sync.timezone or "UTC"), position - timedelta(seconds=sync.look_back + 1)
    offsets = [
        t.replace(tzinfo=zone, fold=fold).utcoffset() or timedelta() for t in (floor, position) for fold in (0, 1)
    ]
    return floor - (max(offsets) - min(offsets))


def _position(value: Any, connection: Connection, sync: Sync) -> Position:
    if isinstance(value, str) and isinstance(connection, Sqlite):
        value = datetime.fromisoformat(value)
    if isinstance(value, date):
        return (value if isinstance(value, datetime) else datetime.combine(value, time.min)).replace(tzinfo=UTC)
    if value is None or type(value) is int:
        return value
    raise SettingsError(f"The cursor {sync.cursor} is not a time, a date or an integer.", "Cast it in a `query`.")


def _now(sample: Any, sync: Sync) -> datetime:
    """The time as the cursor's column would have it."""
    zone = "UTC" if getattr(sample, "tzinfo", None) else sync.timezone or "UTC"
    return datetime.now(ZoneInfo(zone)).replace(tzinfo=UTC)


def _literal(position: datetime) -> str:
    """Of our own values only. Unlike a bound value, it lets PostgreSQL send the rows by COPY."""
    return f"'{position.replace(tzinfo=None).isoformat(' ', 'seconds')}'"


def _ranges(column: str, low: Any, high: Any) -> list[str]:
    """Conditions that between them take every row once, also one outside `low` to `high`."""
    if low is None:
        return ["1 = 1"]
    if type(low) is not int or type(high) is not int:
        raise SettingsError(
            "The split_column is not an integer.", "Choose one that is and never changes, such as an id."
        )
    cuts = sorted({low + (high - low + 1) * part // PARTS for part in range(1, PARTS)})
    between = [f"{column} >= {start} AND {column} < {end}" for start, end in pairwise(cuts)]
    return [f"({column} < {cuts[0]} OR {column} IS NULL)", *between, f"{column} >= {cuts[-1]}"]
