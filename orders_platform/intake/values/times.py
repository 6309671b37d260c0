"""Times as people write them, respelled as ISO-8601."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal

from orders_platform.intake.values.errors import Ambiguous, Unreadable
from orders_platform.intake.values.months import is_weekday, month_number
from orders_platform.intake.values.zones import offset_text

# What both engines read alike, so it passes unchanged.
PLAIN_CLOCK = r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,9})?"
ISO = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([T ]{PLAIN_CLOCK}(Z|[+-](0[0-9]|1[0-4]):?[0-5][0-9])?)?"
# Twelve digits that start with 20 are more likely YYYYMMDDhhmm than milliseconds in 1976.
DIGITS = r"[0-9]{8,10}|[0-9]{13}|(?:[013-9][0-9]|2[1-9])[0-9]{10}|[1-4][0-9]{15}"
NUMERIC_DATE = r"^(?:[A-Za-z]+,? )?(?P<date>[0-9]{1,2}[./-] ?[0-9]{1,2}[./-] ?[0-9]{4})"

WORD = r"[^\W\d_]"
WEEKDAY = rf"(?:(?P<weekday>{WORD}[-\w]*)\.?,? )?"
MONTH = rf"(?P<month>{WORD}{{3,}})\.?"
YEAR = r"(?P<year>\d{4}|(?<=-)\d\d)"
CLOCK = (
    r"(?P<hour>\d\d?)(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]))"
    r"(?: ?(?P<half>[ap])\.? ?m\.?| uhr)?"
    r"(?: ?(?P<zone>(?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?|z|[a-z]{3,4}))?(?: \([a-z ]+\))?"
)
DATES = (
    r"(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<next>\d\d?)(?P=mark) ?(?P<year>\d{4})",
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=mark)(?P<day>\d\d?)",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.| de)?[ /-]?{MONTH}(?:,| de)?[ /-]?{YEAR}",
    rf"{MONTH}[ -](?P<day>\d\d?)(?:st|nd|rd|th)?,?[ -]{YEAR}",
)
SPELLINGS = [re.compile(rf"{WEEKDAY}{date}(?:(?:t|,? | (?:at|um|à|-) ){CLOCK})?") for date in DATES]
# Forms that need only their marks changed to be one of those.
REWRITES = [
    (re.compile(r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)"), r"\1-\2-\3t\4:\5:\6"),
    (re.compile(r"^((?:19|20)\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$"), r"\1-\2-\3t\4:\5:\6"),
    (re.compile(r"^(\d{4})(\d\d)(\d\d)\.0+$"), r"\1-\2-\3"),
    (re.compile(r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일](?: ?(?=\d)|$)"), r"\1-\2-\3 "),
    (re.compile(r"(\d\d?)[時时](\d\d)分(?:(\d\d)秒)?$"), lambda match: ":".join(filter(None, match.groups()))),
]
DOT_NET = re.compile(r"\\?/Date\((-?[0-9]{1,15})(?:[+-][0-9]{4})?\)\\?/")  # the number is UTC whatever the offset
EPOCH = re.compile(r"([0-9]{9,10}|[0-9]{13})\.[0-9]{1,9}|([1-4][0-9]{18})")
MICROSECONDS_PER_UNIT = {9: "1e6", 10: "1e6", 13: "1000", 19: "0.001"}  # by the number of whole digits
SERIAL_DAYS = re.compile(r"[0-9]{3,6}(?:[.,][0-9]{1,20})?")
NEVER = re.compile(r"0000-00-00.*|0001-01-01[ T]00:00:00.*|null|none|nat|n/a|\\n|-", re.IGNORECASE)
CLOCK_PATTERN = re.compile(r"[ T]%[HI][^dmYybB]*$")
NOT_A_TIME = "is not a date or time that can be read without timestamp_format"
NOT_REAL = "is not a real date or time"


def respell(text: str, shown: str | None, pattern: str | None = None, zone: str | None = None) -> str:
    """The time in ISO-8601. `pattern` and `zone` are the feed's.

    `shown` is all the `evidence` in the value's file, or None until that is gathered.
    """
    if pattern:
        return _by_pattern(text, pattern, zone)
    if moment := _from_epoch(text):
        return moment
    parts = _parts(text)
    if "first" in parts:
        if not (order := _order(parts) or _order_in_file(parts, shown)):
            fault = "could be day/month or month/day, and its file does not settle it: set timestamp_format"
            raise Ambiguous(fault, "ambiguous_date")
        parts["day"], parts["month"] = (parts["first"], parts["next"])[:: 1 if order == "day" else -1]
    local = _local_time(parts)
    if not parts["hour"]:
        return local.date().isoformat()
    return local.isoformat() + (offset_text(parts["zone"], local, zone) if parts["zone"] else "")


def respell_optional(text: str, shown: str | None, pattern: str | None = None, zone: str | None = None) -> str | None:
    """As `respell`, for a time that may be absent, and that the feed's pattern was perhaps not written for."""
    if NEVER.fullmatch(text):
        return None
    if pattern:
        with suppress(Unreadable):
            return _by_pattern(text, pattern, zone)
    return text if re.fullmatch(f"{ISO}|{DIGITS}", text) else respell(text, shown, None, zone)


def split_clock(text: str) -> tuple[str, str]:
    """A time of day that stands by itself, as `HH:MM:SS`, and the zone that it names, if any."""
    # A spreadsheet or database that has no type for it puts it on its own first day.
    tidy = re.sub(r"^(?:1899-12-3[01]|1900-01-01|1970-01-01)[t ]", "", _tidy(text))
    if not (match := re.fullmatch(CLOCK, tidy)):
        raise Unreadable("is not a time of day", "bad_time")
    try:
        return _clock(match.groupdict("")).isoformat(), match["zone"] or ""
    except ValueError:
        raise Unreadable("is not a time of day", "bad_time") from None


def evidence(text: str) -> str | None:
    """Such as `/day`: its mark and which part comes first, if the value shows that."""
    with suppress(Unreadable):
        parts = _parts(text)
        if "first" in parts and (order := _order(parts)):
            respell(text, None)
            return parts["mark"] + order
    return None


def _by_pattern(text: str, pattern: str, zone: str | None) -> str:
    if pattern == "excel":
        if SERIAL_DAYS.fullmatch(text):
            return _from_serial(Decimal(text.replace(",", ".")))
    elif "%Z" in pattern and (named := re.search(r"\b[A-Z]{3,4}\b(?!.*\b[A-Z]{3,4}\b)", text)):
        # strptime knows only this machine's own abbreviations, and drops their offset.
        if local := _strptime(text[: named.start()] + "Z" + text[named.end() :], pattern.replace("%Z", "Z")):
            return local.isoformat() + ("" if local.tzinfo else offset_text(named[0], local, zone))
    else:
        # Spreadsheets leave midnight out, and write the year in full.
        for whole in dict.fromkeys((pattern, pattern.replace("%y", "%Y"))):
            for attempt in (whole, CLOCK_PATTERN.sub("", whole)):
                if moment := _strptime(text, attempt):
                    return moment.isoformat() if re.search("%[HIXc]", attempt) else moment.date().isoformat()
    if re.fullmatch(ISO, with_seconds := re.sub(r"^(.{11}\d\d:\d\d)(?!:)", r"\1:00", text)):
        return with_seconds
    raise Unreadable(f"does not match timestamp_format {pattern!r}", "bad_time")


def _strptime(text: str, pattern: str) -> datetime | None:
    try:
        return datetime.strptime(text, pattern)
    except ValueError:
        return None


def _from_serial(days: Decimal) -> str:
    """A spreadsheet's count of days. Exports cut the fraction short, so it is rounded to a second."""
    moment = datetime(1899, 12, 30) + timedelta(seconds=round(days * 86_400))
    return moment.isoformat() if days % 1 else moment.date().isoformat()


def _from_epoch(text: str) -> str | None:
    if match := DOT_NET.fullmatch(text):
        microseconds = int(match[1]) * 1000
    elif match := EPOCH.fullmatch(text):
        microseconds = int(Decimal(text) * Decimal(MICROSECONDS_PER_UNIT[len(match[1] or match[2])]))
    else:
        return None
    try:
        return (datetime(1970, 1, 1) + timedelta(microseconds=microseconds)).isoformat() + "Z"
    except OverflowError:
        raise Unreadable(NOT_REAL, "bad_time") from None


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text[:100]).lower().split())


def _parts(text: str) -> dict[str, str]:
    tidy = _tidy(text)
    for form, replacement in REWRITES:
        tidy = form.sub(replacement, tidy)  # type: ignore[call-overload]
    for spelling in SPELLINGS:
        if (match := spelling.fullmatch(tidy.rstrip())) and (not match["weekday"] or is_weekday(match["weekday"])):
            return match.groupdict("")
    hint = ' = "excel"' if SERIAL_DAYS.fullmatch(text) and 30_000 < float(text.replace(",", ".")) < 70_000 else ""
    raise Unreadable(NOT_A_TIME + hint, "bad_time")


def _order(parts: dict[str, str]) -> str | None:
    return "day" if int(parts["first"]) > 12 else "month" if int(parts["next"]) > 12 else None


def _order_in_file(parts: dict[str, str], shown: str | None) -> str | None:
    """Only dates with the same mark count: a dotted date says nothing of one with slashes."""
    if int(parts["first"]) == int(parts["next"]):
        return "day"
    if shown is None:
        return None
    orders = [order for order in ("day", "month") if parts["mark"] + order in shown]
    if not orders and parts["mark"] == ".":
        return "day"
    return orders[0] if len(orders) == 1 else None


def _local_time(parts: dict[str, str]) -> datetime:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    month = int(parts["month"]) if parts["month"].isdigit() else month_number(parts["month"])
    if month is None:
        raise Unreadable(NOT_A_TIME, "bad_time")
    try:
        return datetime.combine(datetime(year, month, int(parts["day"])), _clock(parts))
    except ValueError:
        raise Unreadable(NOT_REAL, "bad_time") from None


def _clock(parts: dict[str, str]) -> time:
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        if hour > 12:
            raise ValueError
        hour = hour % 12 + 12 * (parts["half"] == "p")
    return time(hour, int(parts["minute"] or 0), int(parts["second"] or 0), int(parts["fraction"][:6].ljust(6, "0")))
