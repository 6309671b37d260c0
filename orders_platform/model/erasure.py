"""What is kept of an erased customer id: enough to know it again, and not the id."""

import hashlib
import re
import unicodedata
from typing import Literal

from msgspec import Struct

TOKEN_PREFIX, DIGITS = "erased-", 20
SHOWN = 40  # messages cut a value to this many characters
LONG = 5

# The kind of an id says where an equal text is surely that id. See docs/erasure.md.
Kind = Literal["address", "distinctive", "long", "short"]


class Erasure(Struct, frozen=True):
    token: str
    salt: str  # the same for all erasures of a warehouse
    kind: Kind
    lengths: tuple[int, ...]  # macOS writes an accent and its letter as two characters
    as_shown: tuple[str, ...]  # digests of the id in lower case, whole and as messages cut it
    other_tokens: tuple[str, ...] = ()  # what its other spelling would get, for an engine that cannot compose accents


def new_erasure(customer_id: str, salt: str) -> Erasure:
    spellings = sorted({customer_id, unicodedata.normalize("NFD", customer_id)})
    as_shown = sorted({digest(text.lower(), salt) for whole in spellings for text in (whole, whole[:SHOWN])})
    others = tuple(token_of(text, salt) for text in spellings if text != customer_id)
    lengths = tuple(map(len, spellings))
    return Erasure(token_of(customer_id, salt), salt, _kind(customer_id), lengths, tuple(as_shown), others)


def token_of(customer_id: str, salt: str) -> str:
    """An e-mail address is the same in any case. Other ids that differ in case are different customers."""
    return TOKEN_PREFIX + digest(customer_id.lower() if "@" in customer_id else customer_id, salt)


def digest(text: str, salt: str) -> str:
    return hashlib.sha256((salt + text).encode(errors="replace")).hexdigest()[:DIGITS]


def _kind(customer_id: str) -> Kind:
    if "@" in customer_id:
        return "address"
    if len(customer_id) < LONG:
        return "short"
    is_mixed = re.search("[A-Za-z]", customer_id) and re.search("[0-9]", customer_id)
    return "distinctive" if is_mixed else "long"
