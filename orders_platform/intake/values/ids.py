"""Ids and codes that an export has damaged. Left alone, different orders would merge under one of them."""

import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.values.respelling import all_bytes, any_has

NULL_WORDS = r"(?i:null|#?n/a)|\\N|NaN|nan"
ROUNDED = r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+"  # what a spreadsheet makes of a long number
KEPT_AS_TEXT = r'="(.+)"'  # how exports stop a spreadsheet from doing so

# These patterns mean the same in Arrow and on both engines, which clean the ids that are already stored.
INVISIBLE = (
    r"[\x{1}-\x{8}\x{E}-\x{1F}\x{7F}\x{AD}\x{34F}\x{61C}\x{115F}\x{1160}\x{180E}\x{200B}-\x{200F}\x{202A}-\x{202E}"
    r"\x{2060}-\x{206F}\x{3164}\x{FE00}-\x{FE0F}\x{FEFF}\x{FFA0}]"
)
OTHER_SPACES = r"[\x{A0}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}]"
POINT_ZERO = r"([^.])(?:\.00?)+\z"  # left by a pass through floating point; `.000` could be thousands
CLEANING = ((INVISIBLE, ""), (OTHER_SPACES, " "), (r"\A +| +\z", ""), (POINT_ZERO, r"\1"))
SUSPECT = rf"{NULL_WORDS}|{ROUNDED}|{KEPT_AS_TEXT}|[^ -~]|\.0"  # values without these need no mending


def mended(values: pa.Array, is_order_id: bool) -> tuple[pa.Array, list[int]]:
    """The cleaned values, with null for the words that mean it, and the positions of those that have lost digits."""
    if not any_has(values, SUSPECT):
        return values, []
    values = pc.replace_substring_regex(values, f"^{KEPT_AS_TEXT}$", r"\1")
    for pattern, replacement in CLEANING if is_order_id else CLEANING[:-1]:  # other ids keep their `.0`
        values = pc.replace_substring_regex(values, pattern, replacement)
    if is_order_id:
        values = composed(values)
    return pc.if_else(_is(values, f"{NULL_WORDS}|"), None, values), pc.indices_nonzero(_is(values, ROUNDED)).to_pylist()


def composed(values: pa.Array) -> pa.Array:
    """The values with each accent and its letter as one character. macOS writes them as two."""
    return values if all_bytes(values).isascii() else pc.utf8_normalize(values, "NFC")


def _is(values: pa.Array, pattern: str) -> pa.BooleanArray:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")
