"""Finds the stored spelling of order ids that a person has typed."""

from collections.abc import Sequence
from unicodedata import normalize

from orders_platform.lakehouse.warehouse import Warehouse


def as_stored(warehouse: Warehouse, order_ids: Sequence[str]) -> list[str]:
    """Each id as it was typed, unless only its other Unicode form is stored. The two look the same."""
    forms = {one: [one, normalize("NFC", one), normalize("NFD", one)] for one in order_ids if not one.isascii()}
    if not forms:
        return list(order_ids)
    wanted, tables, stored = [form for own in forms.values() for form in own], warehouse.tables, set()
    for rows in map(warehouse.read, (tables.fact, tables.draft, tables.quarantine)):
        stored |= {row[0] for row in rows.where(rows["order_id"].isin(wanted)).select("order_id").distinct().collect()}
    return [next((form for form in forms.get(one, ()) if form in stored), one) for one in order_ids]
