"""Records as lines of CSV or JSON, built a column at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.workload import CURRENCIES, ID_PREFIX, MAX_ITEMS, Fault, Format, Numbers, Records, scramble

FIRST_SECOND = 1_672_531_200  # 2023-01-01
SECONDS_PER_RECORD = 2
STATUSES = ("paid", "shipped", "delivered", "pending", "cancelled")
MONEY = ("total_amount", "discount_amount", "tax_amount")
FIELDS = ("order_id", "customer_id", "order_ts", "status", "currency", *MONEY)
ITEM_FIELDS = ("sku", "quantity", "unit_price")
EXTRA_FIELDS = tuple(f"attribute_{n:02}" for n in range(40))
CUT_OFF_AT = 30


def csv_header(style: str) -> str:
    extra = {"wide": EXTRA_FIELDS, "line-items": ITEM_FIELDS}.get(style, ())
    return _separator(style).join(FIELDS + extra) + "\n"


def render(records: Records, file_format: Format, style: str) -> pa.Array:
    """One string per record, ending in a newline."""
    lines = _csv(records, style) if file_format == "csv" else _json(records, style)
    lines = pc.if_else(
        records.fault == Fault.CUT_OFF_LINE, pc.binary_replace_slice(lines, CUT_OFF_AT, 2**30, ""), lines
    )
    return concat(lines, "\n")


def _csv(records: Records, style: str) -> pa.Array:
    separator = _separator(style)
    row = pc.binary_join_element_wise(*_fields(records, style, "csv").values(), separator)
    if style != "line-items":
        return row
    return join_items(records, [pc.binary_join_element_wise(row, *item, separator) for item in _items(records)], "\n")


def _json(records: Records, style: str) -> pa.Array:
    members: list[pa.Array | str] = []
    for name, value in _fields(records, style, "jsonl").items():
        is_number = name in MONEY and style != "text-amounts"
        token = value if is_number else concat('"', value, '"')
        if (name, style) == ("order_ts", "mixed-times"):
            is_epoch = (scramble(records.index, 99) % 2 == 0) & (records.fault != Fault.IMPOSSIBLE_DATE)
            token = pc.if_else(is_epoch, digits(FIRST_SECOND + records.index * SECONDS_PER_RECORD), token)
        members += [f'"{name}":', token, ","]
    quote = '"' if style == "text-amounts" else ""
    items = [
        concat('{"sku":"', sku, '","quantity":', quantity, f',"unit_price":{quote}', price, quote + "}")
        for sku, quantity, price in _items(records)
    ]
    return concat("{", *members, '"items":[', join_items(records, items, ","), "]}")


def _fields(records: Records, style: str, file_format: Format) -> dict[str, pa.Array]:
    def spoil(fault: Fault, bad: pa.Array | str, good: pa.Array) -> pa.Array:
        return pc.if_else(records.fault == fault, bad, good)

    point = "," if (style, file_format) == ("decimal-commas", "csv") else "."
    moments = pa.array(FIRST_SECOND + records.index * SECONDS_PER_RECORD, pa.timestamp("s")).cast(pa.string())
    moments = concat(pc.binary_replace_slice(moments, 10, 11, "T"), "Z")
    total = money(records.total, point)
    total = spoil(Fault.NEGATIVE_TOTAL, concat("-", total), total)
    values = [
        code(ID_PREFIX, records.id, 9),
        spoil(Fault.NO_CUSTOMER, "", code("C", records.customer, 6)),
        spoil(Fault.IMPOSSIBLE_DATE, "2023-02-30T10:00:00Z", moments),
        pa.array(STATUSES).take(records.status % len(STATUSES)),
        spoil(Fault.LONG_CURRENCY, "EURO", pa.array(CURRENCIES).take(records.currency)),
        spoil(
            Fault.UNREADABLE_AMOUNT,
            "#VALUE!" if file_format == "csv" or style == "text-amounts" else '"#VALUE!"',
            total,
        ),
        money(records.discount, point),
        money(records.tax, point),
    ]
    fields = dict(zip(FIELDS, values, strict=True))
    if style == "wide":
        fields |= {name: code("v", scramble(records.index, 100 + n) % 10**5, 5) for n, name in enumerate(EXTRA_FIELDS)}
    return fields


def _items(records: Records) -> list[tuple[pa.Array, pa.Array, pa.Array]]:
    return [
        (code("SKU-", records.sku[n], 5), digits(records.quantity[n]), money(records.price[n], "."))
        for n in range(MAX_ITEMS)
    ]


def join_items(records: Records, items: list[pa.Array], separator: str) -> pa.Array:
    present = [pc.if_else(n < records.item_count, item, None) for n, item in enumerate(items)]
    return pc.binary_join_element_wise(*present, separator, null_handling="skip")


def _separator(style: str) -> str:
    return ";" if style == "decimal-commas" else ","


def money(cents: Numbers, point: str) -> pa.Array:
    units, fraction = np.divmod(cents, 100)
    return concat(digits(units), code(point, fraction, 2))


def code(prefix: str, numbers: Numbers, width: int) -> pa.Array:
    return concat(prefix, pc.ascii_lpad(digits(numbers), width, "0"))


def digits(numbers: Numbers) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def concat(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
