"""Writes Arrow's typed columns as the text that a clean CSV file would have."""

import pyarrow as pa
import pyarrow.compute as pc

from orders_platform.intake.chunks import Refused
from orders_platform.intake.column_mapping import SOURCE, Layout
from orders_platform.intake.formats.text import record_too_long
from orders_platform.intake.limits import RECORD_CHARS
from orders_platform.intake.values import ids
from orders_platform.intake.values.respelling import all_bytes, any_has
from orders_platform.model.fields import ITEM_FIELDS

TEXT = pa.string()


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_plain(field: str, kind: pa.DataType, text: pa.Array, layout: Layout) -> bool:
    """Whether the text made of a column of this kind is in its final spelling, so that nothing need look at it."""
    if field in layout.times:
        return pa.types.is_timestamp(kind) or pa.types.is_date(kind)
    if _is_amount(field, layout):
        return is_number(kind) and not _has_letters(text)
    if field in ("order_id", "customer_id", "status", "currency"):
        return pa.types.is_integer(kind) or _is_tidy(text)
    return False


def as_text(name: str, column: pa.Array, fields: list[str], layout: Layout, keep_zone: bool = False) -> pa.Array:
    """The text of the column `name`, which holds these fields. With `keep_zone`, a zone's midnight stays a midnight."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_timestamp(kind) and keep_zone and kind.tz not in (None, "UTC"):
        return column.cast(TEXT)
    if pa.types.is_timestamp(kind):
        local = column.cast(pa.timestamp(kind.unit)).cast(TEXT)  # far quicker than with a zone, and it is UTC's clock
        return pc.binary_join_element_wise(local, "Z", "") if kind.tz else local
    if is_number(kind):
        text = _float_text(column) if pa.types.is_floating(kind) else column.cast(TEXT)
        if pa.types.is_decimal(kind) and not all(_is_amount(field, layout) for field in fields):
            text = pc.replace_substring_regex(text, r"\.0+$", "")  # it may be an id
        if any(field.startswith(SOURCE) for field in fields):
            # An exponent tells a formula that the point is a decimal one.
            text = pc.replace_substring_regex(text, r"^(-?[0-9]+\.[0-9]+)$", r"\1e0")
        return text
    if kind == pa.uuid():
        return pa.array([value and str(value) for value in column.to_pylist()], TEXT)
    try:
        text = (column.storage if isinstance(column, pa.ExtensionArray) else column).cast(TEXT)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise Refused(f"its column {name[:60]!r} holds {kind}, which is no text, number or time") from None
    if not all_bytes(text).isascii():
        text.validate(full=True)  # nothing has checked that what Parquet calls text is UTF-8
    if text.nbytes > RECORD_CHARS and pc.max(pc.utf8_length(text)).as_py() > RECORD_CHARS:
        raise record_too_long()
    return text


def _float_text(column: pa.Array) -> pa.Array:
    """The shortest digits that give each number back."""
    if not _has_letters(text := column.cast(TEXT)):
        return text
    text = pc.if_else(pc.is_nan(column), None, text)  # how pandas writes a missing number
    # Arrow gives long numbers an exponent, which in an id means lost digits. Below 2**53 none are lost.
    if column.type == pa.float64():
        is_exact = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        return pc.coalesce(pc.if_else(is_exact, column, None).cast(pa.int64()).cast(TEXT), text)
    return text


def _has_letters(numbers: pa.Array) -> bool:
    """Whether some number has an exponent, or is `inf` or `nan`."""
    data = all_bytes(numbers)
    return b"e" in data or b"E" in data or b"n" in data


def _is_tidy(text: pa.Array) -> bool:
    """Whether no value is empty, or has anything that trimming or the cleaning of ids could change."""
    return pc.min(pc.binary_length(text)).as_py() != 0 and not any_has(text, f"{ids.SUSPECT}| ")


def _is_amount(field: str, layout: Layout) -> bool:
    return field in layout.amounts or field in ITEM_FIELDS
