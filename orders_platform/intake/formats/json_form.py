"""The form of a JSON order: its keys in their order, and which of its values are in quotes.

Programs write most of their records in one form. Cut at its quotes, each such record has its values in the same pieces:

    {"order_id":"A1","total_amount":9.50}     0 `order_id`   1 `:`   2 `A1`   3 `,`   4 `total_amount`   5 `:9.50}`
"""

import re
from typing import Any, NamedTuple

from orders_platform.intake.column_mapping import Layout
from orders_platform.intake.formats.json_values import descend, routes_of
from orders_platform.model.fields import ITEM_FIELDS

SPACE = r"[ \t\r\n]*"
COMMA = f"{SPACE},{SPACE}"
NUMBER = r"(?:0|-?[1-9][0-9]*)(?:\.[0-9]+)?|-0\.[0-9]+"
PLAIN = r'[^"\\\x00-\x1f]'
ESCAPE = r"\\[\\/bfnrt]|\\u[0-9a-fA-F]{4}"  # not that of a quote, at which the record would be cut
PLAIN_KEY = re.compile(f"{PLAIN}*")
MOST_PIECES, DEEPEST = 1000, 8


class Place(NamedTuple):
    name: str  # its key, or its dotted path
    piece: int
    is_text: bool  # or else it is a number, true, false or null


class ItemsForm(NamedTuple):
    start: int  # the first piece of the first item
    pieces: int  # of each item
    places: dict[str, Place]  # by field, counted from an item's start


class Form(NamedTuple):
    pattern: str  # matches the valid JSON texts that have this form, with any number of items
    pieces: int  # of a record without items
    places: dict[str, Place]  # by field, in a record without items
    items: ItemsForm | None


class _Irregular(Exception):
    """The order has something that only its decoded form can show."""


def form_of(order: dict, layout: Layout) -> Form | None:
    try:
        return _Writer(layout).form(order, of_item=False)
    except _Irregular:
        return None


class _Writer:
    """Writes the pattern of one object, and counts its pieces on the way."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.pieces = layout, 0
        self.places: dict[str, Place] = {}
        self.items: ItemsForm | None = None

    def form(self, value: dict, of_item: bool) -> Form:
        read: dict[tuple[str, ...], list[str]] = {}
        for key in value:
            for field, path in routes_of(key, self.layout):
                if field in ITEM_FIELDS or not of_item:
                    read.setdefault((key, *_as_spelled(value[key], path)), []).append(field)
        fields = [field for some in read.values() for field in some]
        if len(set(fields)) < len(fields):
            raise _Irregular
        return Form(self._pattern(value, (), read), self.pieces, self.places, self.items)

    def _pattern(self, value: Any, path: tuple[str, ...], read: dict[tuple[str, ...], list[str]]) -> str:
        if self.pieces > MOST_PIECES or len(path) > DEEPEST:
            raise _Irregular
        if fields := read.get(path):
            return self._items(value) if fields == ["items"] else self._value_of(fields, value, path)
        if type(value) is str:
            self.pieces += 2
            return f'"(?:{PLAIN}|{ESCAPE})*"'
        if isinstance(value, list):
            entries = [self._pattern(entry, (*path, "[]"), {}) for entry in value[:DEEPEST]]
            return rf"\[{SPACE}{COMMA.join(entries)}{SPACE}\]"
        if isinstance(value, dict):
            members = [self._key(key) + self._pattern(inner, (*path, key), read) for key, inner in value.items()]
            return rf"\{{{SPACE}{COMMA.join(members)}{SPACE}\}}"
        return f"(?:{NUMBER}|true|false|null)"

    def _key(self, key: str) -> str:
        if not PLAIN_KEY.fullmatch(key):
            raise _Irregular
        self.pieces += 2
        return f'"{re.escape(key)}"{SPACE}:{SPACE}'

    def _value_of(self, fields: list[str], value: Any, path: tuple[str, ...]) -> str:
        if isinstance(value, dict | list) or "items" in fields:
            raise _Irregular
        is_text = type(value) is str
        self.places |= dict.fromkeys(
            fields, Place(".".join(path), self.pieces if is_text else self.pieces - 1, is_text)
        )
        if is_text:
            self.pieces += 2
            return f'"{PLAIN}*"'
        booleans = "|true|false" if all(map(self.layout.takes_booleans, fields)) else ""
        return f"(?:{NUMBER}|null{booleans})"

    def _items(self, value: Any) -> str:
        if type(value) is not list or not value or type(value[0]) is not dict or not value[0]:
            raise _Irregular
        item = _Writer(self.layout).form(value[0], of_item=True)
        self.items = ItemsForm(self.pieces, item.pieces, item.places)
        return rf"\[{SPACE}(?:{item.pattern}(?:{COMMA}{item.pattern})*{SPACE})?\]"


def _as_spelled(value: Any, path: list[str]) -> list[str]:
    """A path to a value, as this object spells its keys. It goes on where the object has no such key."""
    steps = []
    for step in path:
        keys = {key: key for key in value} if type(value) is dict else {}
        steps.append(key := descend(keys, [step]) or step)
        value = descend(value, [key])
    return steps
