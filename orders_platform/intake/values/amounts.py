"""Amounts as people write them, respelled as `-1234.50`."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.values.errors import Ambiguous, Unreadable

# What needs no respelling, by decimal separator. Where that is unknown, 1.234 could have thousands or decimals.
PLAIN = {
    ".": r"^-?[0-9]{1,30}(\.[0-9]{1,40})?$",
    ",": r"^-?[0-9]{1,30}$",
    None: r"^-?([0-9]{1,30}(\.([0-9]{1,2}|[0-9]{4,40}))?|(0[0-9]{0,2}|[0-9]{4,30})\.[0-9]{3})$",
}
PLAIN_LENGTH = 30  # no number of up to this many characters is too long to be plain

ABSENT = {"NULL", "N/A"}
CURRENCY = r"(?:[A-Z]{3}|(?:[A-Z]{1,2}|US |AU |C )?¤|kr|zł|Kč|Rs|円|元|원)"
DRESSED = re.compile(
    rf"(?P<before>[-+]?) ?(?:{CURRENCY} ?)?(?P<inside>[-+(]?) ?(?P<body>[0-9.,' ]*[0-9][.,]?)"
    rf"(?:[eE](?P<exponent>[-+]?[0-9]{{1,3}}))?(?P<closed>\)?) ?(?P<after>-?) ?{CURRENCY}?(?P<last>-?)"
)
BODY = {
    point: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{group}' ])(?:[0-9]{{3}}(?P=group))*[0-9]{{3}}"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?:[{point}](?P<fraction>[0-9]*))?"
    )
    for point, group in (".,", ",.")
}
# Letters after a number that scale or sign it, and so are not a currency.
NOT_CURRENCIES = re.compile(r"MIO|MLN|MRD|MIL|BLN|TSD|THS|NEG|¢")
DOTTED_SIGN = re.compile(r"(?:Rs|kr|Fr)\.")  # its dot is no decimal point
GERMAN_WHOLE = re.compile(r"(?<=[0-9][.,])--?")  # `12,-` is twelve, not minus
ACCOUNTING_ZERO = re.compile(r"¤ *-|- *¤")

FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: " "}
LOOKALIKES = str.maketrans("\u2212\u2012\u2013\u2014\u2010\u2011\u00a0\u202f\u2009\u2019", "------   '")


def respell(text: str, point: str | None) -> str | None:
    """`point` is the feed's decimal separator. Raises Ambiguous where there is none and the value needs one."""
    readings = _readings(text)
    if readings is None:
        return None
    if point and point in readings:
        return readings[point]
    if point and readings:
        raise Unreadable(f"is not an amount with decimal_separator {point!r}", "ambiguous_amount")
    if not readings:
        raise Unreadable("is not an amount", "bad_amount")
    if len(set(readings.values())) > 1:
        raise Ambiguous(
            "could have decimals or thousands, and its file does not settle it: set decimal_separator",
            "ambiguous_amount",
        )
    return next(iter(readings.values()))


def settled_separator(text: str, shown: Collection[str], decimals: int | None) -> str | None:
    """The decimal separator for a value such as `12.990`, or None if nothing settles it.

    `shown` are the separators that its file's other values prove, and `decimals` are those of its currency.
    """
    if len(shown) == 1:
        return next(iter(shown))
    own, other = (",", ".") if "," in unicodedata.normalize("NFKC", text) else (".", ",")
    if decimals in (0, 3):
        return own if decimals else other
    # Files that use the comma for decimals show it: by their other values, or by semicolons between their cells.
    return "." if own == "," and not shown else None


def point_moved_left(plain: pa.Array, places: int) -> pa.Array:
    """Divides plain amounts by a power of ten, as text, so that no digit is lost."""
    padded = pc.replace_substring_regex(plain, "^(-?)", r"\1" + "0" * (places + 1), max_replacements=1)
    return pc.replace_substring_regex(padded, rf"^(-?)0*([0-9]+)([0-9]{{{places}}})(?:\.([0-9]*))?$", r"\1\2.\3\4")


def is_amount(text: str) -> bool:
    return bool(_readings(text))


def evidence(text: str) -> str | None:
    """The decimal separator, if the value can be read with one only."""
    readings = _readings(text) or {}
    return next(iter(readings)) if len(readings) == 1 else None


@lru_cache(maxsize=1 << 16)
def _readings(text: str) -> dict[str, str] | None:
    """The value under each decimal separator that it allows; None if it means that there is no amount."""
    if text.upper() in ABSENT:
        return None
    if len(text) > 100 or NOT_CURRENCIES.search(text):
        return {}
    if not text.isascii():
        text = "".join("¤" if unicodedata.category(c) == "Sc" else c for c in text.translate(LOOKALIKES | FULL_WIDTH))
    text = GERMAN_WHOLE.sub("", DOTTED_SIGN.sub("¤", text).replace("$", "¤"))
    if ACCOUNTING_ZERO.fullmatch(text):
        return dict.fromkeys(BODY, "0")
    if not text:
        return {}
    bracketed = text[0] == "(" and text[-1] == ")"
    match = DRESSED.fullmatch(text[1:-1].strip() if bracketed else text)
    if not match or (match["inside"] == "(") != bool(match["closed"]):
        return {}
    signs = "(" * bracketed + "".join(match.group("before", "inside", "after", "last"))
    if len(signs) > 1:
        return {}
    readings = {}
    for point, pattern in BODY.items():
        body = pattern.fullmatch(match["body"].strip())
        if body and point not in body["whole"] and not (match["exponent"] and body["group"]):
            whole = body["whole"] if body["whole"].isdigit() else re.sub("[^0-9]", "", body["whole"]) or "0"
            number = f"{'-' if signs in ('-', '(') else ''}{whole}.{body['fraction'] or 0}"
            readings[point] = f"{Decimal(number + 'e' + match['exponent']):f}"[:100] if match["exponent"] else number
    if match["exponent"] and readings:  # no thousands here, so either mark is the decimal one
        return dict.fromkeys(BODY, next(iter(readings.values())))
    return readings
