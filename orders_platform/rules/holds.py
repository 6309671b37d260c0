"""When a later record of an order is a correction, and when it is held because it could destroy money.

This is plain Python for one order at a time, as each verdict depends on the one before. `hold_candidates` picks the
few orders that need it.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from msgspec import Struct, structs

from orders_platform.model.versions import DELETION, FORCED, PART, TAKE_OUT, UPDATE

SET_PREFIX = "set id_prefix in its feed if two senders use the same ids"
# In a folder's name: a zip's whole name, a partition's key, or a date.
NO_ORIGIN = re.compile(r".*\.zip$|.*=|20[0-9]{2}[-_]?[01][0-9][-_:T0-9]*", re.IGNORECASE)


class Version(Struct):
    """A record of the batch, or the order as it stands, with what is known of its file.

    An order that updates have changed has the rank and the file of the record that they changed.
    """

    rank: str
    kind: str
    is_new: bool  # a record of the batch
    path: str
    file_time: int | None
    updated: int | None
    time: int | None
    customer: str | None
    currency: str | None
    total: Decimal | None
    is_refund: bool | None  # by its status; None if it has none
    is_separate_reversal: bool
    values: list[str | None]  # all that would be published
    is_accepted: bool  # a person has accepted a record with these values
    passed_before: bool  # it was neither held nor rejected when the same bytes were promoted
    left_out_before: bool  # it was one of those then
    is_summed: bool  # from line items, with no stated total
    feed: str | None
    sender: str | None
    guests: list[str]
    reversals: str | None
    updates: str | None
    split_orders: str | None
    copy_of: int | None  # the file time of the same bytes under their first name
    is_refiled: bool | None  # it is such a copy, and another feed reads it than read the first

    @property
    def is_order(self) -> bool:
        return self.kind not in TAKE_OUT and (self.kind != UPDATE or None not in (self.customer, self.time))

    @property
    def is_negative(self) -> bool:
        return self.total is not None and self.total < 0

    @property
    def delivery(self) -> tuple[str, int | None]:
        return self.path, self.file_time


class Hold(NamedTuple):
    code: str
    reason: str


def holds(standing: Version | None, records: list[Version], guarded: bool = True) -> Iterator[tuple[Version, Hold]]:
    """Compares each record with the last version that was not held, and yields those that are.

    Unless `guarded`, only updates that have no order to change are.
    """
    records = sorted(records, key=lambda record: record.rank)
    last_in_file = {record.delivery: record for record in sorted(records, key=lambda record: record.updated or 0)}
    is_shared = False  # another order has this id too
    for record in _in_turn(standing, records):
        after = _applied(standing, record)
        hold = _accepted_before(record) or _early_update(standing, record)
        if guarded and not hold:
            hold = _foreign_deletion(standing, record, is_shared) or _conflict(standing, record, after)
            hold = hold or _old_copy(standing, record, last_in_file[record.delivery])
        if hold:
            is_shared |= hold.code == "held_other_order"
            yield record, hold
        elif _wins(record, standing):
            standing = after


def _in_turn(standing: Version | None, records: list[Version]) -> list[Version]:
    """In rank order, but first the standing record if it is read again, or else a sale if nothing stands."""
    if standing and standing.is_order:
        first = [record for record in records if _is_read_again(record, standing)]
    else:
        orders = [record for record in records if record.is_order and _wins(record, standing)]
        first = sorted(orders, key=lambda record: record.is_negative or bool(record.is_refund))[:1]
    ranks = {record.rank for record in first}
    return first + [record for record in records if record.rank not in ranks]


def _is_read_again(record: Version, standing: Version) -> bool:
    return record.passed_before and record.delivery == standing.delivery


def _wins(record: Version, standing: Version | None) -> bool:
    if not standing or _is_read_again(record, standing):
        return True
    if standing.kind == FORCED and record.rank < standing.rank:
        return False
    if record.updated and standing.updated and record.updated != standing.updated and record.kind not in (PART, FORCED):
        return record.updated > standing.updated
    return record.rank > standing.rank


def _applied(standing: Version | None, record: Version) -> Version:
    """The order as it would be after this record."""
    if record.kind != UPDATE or not standing or not standing.is_order:
        return record
    fields = ("updated", "time", "customer", "currency", "total", "is_refund")
    kept = {name: getattr(standing, name) for name in fields if getattr(record, name) is None}
    kept |= {name: getattr(standing, name) for name in ("rank", "path", "file_time", "feed", "sender", "copy_of")}
    values = [old if new is None else new for new, old in zip(record.values, standing.values, strict=True)]
    return structs.replace(record, values=values, **kept)


def _old_copy(standing: Version | None, record: Version, last_in_file: Version) -> Hold | None:
    if not standing and record.is_refiled and not record.passed_before:
        return Hold("held_old_copy", "its file was loaded before under another name and feed, so it could count twice")
    if not standing or record.delivery == standing.delivery:
        return None
    if record.copy_of is not None and record.kind == PART and not record.passed_before:
        return Hold("held_old_copy", "its file was loaded before under another name, so it would add twice: dismiss it")
    if record.copy_of is not None and record.kind != PART and _wins(record, standing):
        after = _applied(standing, last_in_file)
        if after.is_order != standing.is_order or after.values != standing.values:
            return Hold("held_old_copy", "its file was loaded before under another name, and it would change the order")
    # The copy came first, and this correction would be stale behind it.
    is_behind_copy = standing.copy_of is not None and standing.copy_of < (record.file_time or 0)
    if is_behind_copy and not (_wins(record, standing) or record.passed_before or record.values == standing.values):
        return Hold("held_old_copy", f"it differs from {standing.path}, which is newer but a copy of an older file")
    return None


def _accepted_before(record: Version) -> Hold | None:
    """Only the acceptance counts, so that reverting it takes the record out again."""
    if record.is_accepted and record.left_out_before:
        return Hold("held_accepted", "it was accepted when its file was read before")
    return None


def _early_update(standing: Version | None, record: Version) -> Hold | None:
    if record.kind != UPDATE or record.is_order or record.passed_before:
        return None
    if not (standing and standing.is_order):
        return Hold("unknown_order", "it updates an order that does not exist: accept it when that order has arrived")
    is_newer = bool(record.updated and standing.updated and record.updated > standing.updated)
    if record.rank < standing.rank and (record.left_out_before or is_newer):
        return Hold("unknown_order", "it came before its order, whose file is newer: accept it if it still applies")
    return None


def _foreign_deletion(standing: Version | None, record: Version, is_shared: bool) -> Hold | None:
    """Holds a deletion that may be about another order, or the order that such a deletion would keep out."""
    if not standing or record.is_accepted or record.passed_before:
        return None
    wins = _wins(record, standing)
    if record.kind == DELETION and standing.is_order and wins and (doubt := _doubt(record, standing, is_shared)):
        reason = (
            f"it would delete the order in {standing.path}, but {doubt}: accept it if that is right, or {SET_PREFIX}"
        )
        return Hold("held_other_order", reason)
    is_kept_out = standing.kind == DELETION and record.is_order and not wins and record.copy_of is None
    if is_kept_out and (doubt := _doubt(standing, record, is_shared)):
        reason = f"{standing.path} has deleted this id, but {doubt}: dismiss it if that is right, or {SET_PREFIX}"
        return Hold("held_other_order", reason)
    return None


def _doubt(deletion: Version, order: Version, is_shared: bool) -> str | None:
    """Why the deletion may be about another order than this one."""
    if order.feed not in (None, deletion.feed) or order.sender not in (None, deletion.sender):
        return "they are from different feeds"
    # A feed fills in its guest and its currency, so these say less than the deletion's own values.
    known = structs.replace(deletion, customer=None) if deletion.customer in deletion.guests else deletion
    has_other_values = _differ(order, known, "customer") or _differ(order, known, "currency")
    if _other_order(order, known) or (has_other_values and not order.feed):
        return "they differ in customer, time or currency"
    if (deletion.customer, deletion.time) == (order.customer, order.time):
        return None
    if deletion.feed != order.feed:
        return "no feed matches both files"
    if not order.feed and len({_own_folder(order.path), _own_folder(deletion.path)} - {None}) > 1:
        return "they are from different folders, which no feed joins"
    return "two orders have this id" if is_shared else None


def _own_folder(path: str) -> str | None:
    """The first folder that is more than a date or a number, such as `uk` in `2024/03/05/uk/a.csv`."""
    names = (NO_ORIGIN.sub("", folder) for folder in path.split("/")[:-1])
    return next((name for name in names if any(map(str.isalpha, name))), None)


def _conflict(standing: Version | None, record: Version, after: Version) -> Hold | None:
    wins = _wins(record, standing)
    if not standing or record.is_accepted or _is_read_again(record, standing):
        return None
    if not standing.is_order:
        if record.kind == PART and standing.kind in TAKE_OUT and wins and not record.passed_before:
            return Hold("held_split_order", "its order was taken out, and this may be only a part of it")
        return None
    if record.kind == DELETION:
        return None
    if record.passed_before and (record.kind == UPDATE or not wins):
        return None
    if hold := _reversal(standing, after if wins else record) or _other_order(standing, after):
        return hold
    if wins or record.kind == PART:
        return _lost_total(standing, after) or _split_order(standing, after)
    # Had the two come together, the standing one would have been held. This one must not pass for stale.
    later = structs.replace(
        standing,
        reversals=standing.reversals or record.reversals,
        split_orders=standing.split_orders or record.split_orders,
        is_separate_reversal=False,
    )
    if hold := _reversal(record, later) or _lost_total(record, later) or _split_order(record, later):
        return Hold(hold.code, f"a newer record of the order, in {later.path}, came first, and {hold.reason}")
    return None


def _reversal(old: Version, new: Version) -> Hold | None:
    if new.total is None or new.total == old.total:
        return None
    if new.is_separate_reversal and new.path != old.path:
        return Hold(
            "held_reversal_differs", f"{old.path} has {old.total} for the same refund, and this has {new.total}"
        )
    is_partial_refund = new.is_refund and new.total > 0 and old.total is not None
    if new.reversals != "replace" and (new.is_negative != old.is_negative or is_partial_refund):
        advice = 'set reversals = "separate" if refunds are rows of their own, or "replace"'
        if new.reversals == "separate":
            advice = 'reversals = "separate" needs refunds below zero, so give total_amount a sign in the feed'
        return Hold(
            "held_reversal",
            f"its total {new.total} and the order's {old.total} look like a sale and its refund: {advice}",
        )
    return None


def _lost_total(old: Version, new: Version) -> Hold | None:
    if new.total is None and old.total is not None and new.kind != UPDATE and new.updates != "whole":
        advice = 'set updates = "partial" if its feed sends only what changed, or "whole"'
        return Hold("held_no_total", f"it has no total, and would erase the order's {old.total}: {advice}")
    return None


def _differ(one: Version, other: Version, name: str) -> bool:
    """Whether both have this value, and it is not the same."""
    values = getattr(one, name), getattr(other, name)
    return None not in values and values[0] != values[1]


def _other_order(old: Version, new: Version) -> Hold | None:
    differs = partial(_differ, old, new)
    same_customer = new.customer == old.customer and new.customer not in (*new.guests, *old.guests)
    other_origin = differs("currency") or differs("feed") or differs("sender")
    other_buyer = differs("customer") and (differs("currency") or differs("feed"))  # times may be whole days
    if (differs("time") and (other_origin or not same_customer)) or other_buyer:
        reason = f"it looks like another order than the one of this id in {old.path}: {SET_PREFIX}"
        return Hold("held_other_order", reason)
    return None


def _split_order(old: Version, new: Version) -> Hold | None:
    if new.path == old.path or not new.is_summed:
        return None
    if new.kind == PART and new.currency != old.currency:
        return Hold("held_split_order", f"its lines are in another currency than the order's in {old.path}")
    if new.split_orders is None and new.total != old.total:
        advice = 'set split_orders = "add" if an order can be cut over files, or "replace"'
        return Hold(
            "held_split_order", f"its lines come to {new.total} and the order in {old.path} to {old.total}: {advice}"
        )
    return None
