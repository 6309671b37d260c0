"""Tells whether a column of an existing table holds values as they are. A database says nothing as it rounds them."""

import re

import pyarrow as pa

TEXT = re.compile(r".*(TEXT|CHAR).*|")
DECIMAL = re.compile(r"(?:NUMERIC|DECIMAL)\(\d+, *(\d+)\).*|NUMERIC")
DOUBLE = re.compile(r"DOUBLE( PRECISION)?")
INEXACT = re.compile(r"REAL|FLOAT|DOUBLE")
MICROSECONDS = re.compile(r"(TIMESTAMP|DATETIME)\(6\).*|TIMESTAMP WITH.*")  # only PostgreSQL's default has them
NOT_TEXT = re.compile(r"(TINY|SMALL|MEDIUM|BIG)?INT|NUMERIC|DECIMAL|REAL|FLOAT|DOUBLE|BOOL|DATE|TIME")


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def keeps(column_type: str, values: pa.DataType) -> bool:
    name = column_type.upper()
    if TEXT.fullmatch(name):
        return True
    if pa.types.is_decimal(values):
        exact = DECIMAL.fullmatch(name)
        return bool(exact and int(exact[1] or values.scale) >= values.scale)
    if pa.types.is_floating(values):
        return bool(DOUBLE.fullmatch(name))
    if pa.types.is_integer(values):
        return not INEXACT.match(name)
    if pa.types.is_timestamp(values):
        return bool(MICROSECONDS.fullmatch(name))
    return not (is_text(values) and NOT_TEXT.match(name))  # it would take `007` for 7
