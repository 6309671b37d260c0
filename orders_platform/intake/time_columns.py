"""Respells the time columns of a set of records, and completes them from `order_time` and `order_timezone`."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.record_set import RecordSet
from orders_platform.intake.values import times
from orders_platform.intake.values.errors import Unreadable
from orders_platform.intake.values.respelling import Reject, respelled
from orders_platform.intake.values.zones import offset_text
from orders_platform.model.fields import TIME_FIELDS, fields_of_kind

NO_TEXT = pa.scalar(None, pa.string())
MIDNIGHT = r"^([0-9]{4})-?([0-9]{2})-?([0-9]{2})(?:[T ]00:00:00(?:\.0+)?(?:Z|[+-][0-9:]+)?)?$"
OFFSET = r"(?P<offset>[+-][0-9]{2}:?[0-9]{2})$"
ROUND_EPOCH = r"^[0-9]{7,14}00$"
LOCAL_TIME = r"^[0-9-]{10}[T ][0-9:.]+$"
STAND_INS = ("47:53", "47")  # for minutes with seconds, and without
WORTH_STAND_INS = 200  # values
MINUTES_AT = len("2024-03-05T10:")


def time_columns(records: RecordSet, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """The columns that hold times, each as ISO-8601 or as digits."""
    extras, typed = records.layout.extra_columns, records.chunks[0].plain
    fields = [field for field in fields_of_kind(extras, "date", "timestamp") if field in columns]
    result = {
        field: columns[field] if field in typed else _respelled(records, field, columns[field]) for field in fields
    }
    parts = {name: column for name, column in columns.items() if name not in extras}
    zones = parts.get("order_timezone")
    if "order_ts" in result and "order_time" in parts:
        days = _epoch_days(result["order_ts"], parts["order_time"])
        result["order_ts"], named = _with_clock(records, days, parts["order_time"])
        offsets = _offsets(days)
        named = pc.coalesce(named, offsets if zones is None else pc.if_else(pc.is_null(zones), offsets, NO_TEXT))
        if named.null_count < len(named):
            result["order_ts"] = _with_zone(records, "order_ts", result["order_ts"], named)
    if zones is not None:
        for field in (field for field in TIME_FIELDS if field in result and extras.get(field) != "date"):
            result[field] = _with_zone(records, field, result[field], zones)
    return result


def _respelled(records: RecordSet, field: str, values: pa.Array) -> pa.Array:
    pattern = records.feed.timestamp_format
    plain = pc.is_null(values) if pattern else pc.match_substring_regex(values, f"^({times.ISO}|{times.DIGITS})$")
    respell = times.respell
    if field != "order_ts" and field in TIME_FIELDS:
        respell, plain = times.respell_optional, pc.and_not(plain, pc.starts_with(values, "000"))  # type: ignore[assignment]
    read = partial(
        respelled,
        respell=partial(respell, pattern=pattern, zone=records.feed.timezone),
        convention_at=lambda row, _: records.file_of(row).date_order,
    )
    for stand_in in STAND_INS:
        if plain.false_count >= WORTH_STAND_INS:
            is_left_out = pc.or_(plain, pc.starts_with(values, "000"))  # midnight of the year 1 can mean never
            done = _by_the_hour(pc.if_else(is_left_out, NO_TEXT, values), stand_in, read)
            values, plain = pc.coalesce(done, values), pc.or_(plain, pc.is_valid(done))
    return read(values, plain, reject=_rejecting(records, field))


def _by_the_hour(values: pa.Array, stand_in: str, read: Callable[..., pa.Array]) -> pa.Array:
    """Respells times with Python's work done once for each hour. Gives null for those that must be read by themselves.

    The stand-in takes the place of each time's minutes, which are put back where it turns up in the result.
    """
    minutes = ":".join("[0-5][0-9]" for _ in stand_in.split(":"))
    parts = pc.extract_regex(values, rf"^(?P<before>.*[ T][0-9][0-9]?:)(?P<minutes>{minutes})(?P<after>[^:0-9].*|)$")
    before, own, after = parts.flatten()
    hours = pc.binary_join_element_wise(before, stand_in, after, "")
    hours = read(hours, pc.is_null(hours), reject=lambda *_: None)
    start, end = MINUTES_AT, MINUTES_AT + len(stand_in)
    before, found, after = (pc.utf8_slice_codeunits(hours, *span) for span in ((0, start), (start, end), (end, 100)))
    return pc.if_else(pc.equal(found, stand_in), pc.binary_join_element_wise(before, own, after, ""), NO_TEXT)


def _epoch_days(moments: pa.Array, clocks: pa.Array) -> pa.Array:
    """Writes as a date each epoch that is a midnight in UTC and has a time of day beside it."""
    is_round = pc.and_(pc.is_valid(clocks), pc.match_substring_regex(moments, ROUND_EPOCH))
    if not is_round.true_count:
        return moments
    epochs = pc.if_else(is_round, moments, NO_TEXT)
    digits, numbers = pc.binary_length(epochs), epochs.cast(pa.int64())
    per_day = pc.multiply(86_400, pc.if_else(pc.less(digits, 11), 1, pc.if_else(pc.less(digits, 14), 10**3, 10**6)))
    days = pc.divide(numbers, per_day)
    dates = days.cast(pa.int32()).cast(pa.date32()).cast(pa.string())
    return pc.coalesce(pc.if_else(pc.equal(pc.multiply(days, per_day), numbers), dates, NO_TEXT), moments)


def _offsets(moments: pa.Array) -> pa.Array:
    """Each time's offset. UTC counts as none, since programs write plain dates as midnight UTC."""
    if not pc.any(pc.greater(pc.binary_length(moments), len("2024-03-05T00:00:00Z"))).as_py():
        return pa.nulls(len(moments), pa.string())
    offsets = pc.struct_field(pc.extract_regex(moments, OFFSET), "offset")
    return pc.if_else(pc.match_substring_regex(offsets, "[1-9]"), offsets, NO_TEXT)


def _with_clock(records: RecordSet, moments: pa.Array, clocks: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Puts the time of day on the dates that have none. Also returns the zone that each such time names."""
    clocks = pc.if_else(pc.match_substring_regex(moments, MIDNIGHT), clocks, NO_TEXT)
    plain = pc.match_substring_regex(clocks, f"^{times.PLAIN_CLOCK}$")
    clocks = respelled(
        clocks, plain, lambda text, _: " ".join(times.split_clock(text)), _rejecting(records, "order_time")
    )
    zones = pa.nulls(len(clocks), pa.string())
    if plain.false_count:
        parts = pc.extract_regex(clocks, r"^(?P<clock>\S+) ?(?P<zone>.*)$")
        clocks, zones = pc.struct_field(parts, "clock"), pc.struct_field(parts, "zone")
        zones = pc.if_else(pc.equal(zones, ""), NO_TEXT, zones)
    is_dashed = pc.all(pc.equal(pc.binary_length(moments), 10)).as_py()
    days = moments if is_dashed else pc.replace_substring_regex(moments, MIDNIGHT, r"\1-\2-\3")
    return pc.coalesce(pc.binary_join_element_wise(days, clocks, "T"), moments), zones


def _with_zone(records: RecordSet, field: str, moments: pa.Array, zones: pa.Array) -> pa.Array:
    """Adds its zone's offset to each time that has none. Python works it out once for each hour and zone."""
    zones = pc.if_else(pc.match_substring_regex(moments, LOCAL_TIME), zones, NO_TEXT)
    keys = pc.binary_join_element_wise(pc.utf8_slice_codeunits(moments, 0, 13), zones, " ")

    def offset(key: str, _: None) -> str:
        try:
            end_of_hour = datetime.fromisoformat(f"{key[:13]}:59")  # some places change their clocks within an hour
        except ValueError:
            return ""  # no such day, for which the record is rejected later
        return offset_text(key[14:], end_of_hour, records.feed.timezone)

    def reject(row: int, key: str, error: Unreadable) -> None:
        records.reject_value(row, field, f"{moments[row]} {key[14:]}", str(error), error.code)

    offsets = respelled(keys, pc.is_null(keys), offset, reject)
    return pc.coalesce(pc.binary_join_element_wise(moments, offsets, ""), moments)


def _rejecting(records: RecordSet, field: str) -> Reject:
    return lambda row, text, error: records.reject_value(row, field, text, str(error), error.code)
