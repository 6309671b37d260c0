"""Closes rejects and refused files that a person has looked at and wants left out."""

from collections.abc import Sequence
from decimal import Decimal

import msgspec
from pyspark.sql import functions as F

from orders_platform.lakehouse.ledger import History, new_action, record_event
from orders_platform.lakehouse.typed_ids import as_stored
from orders_platform.lakehouse.warehouse import Warehouse
from orders_platform.pipeline.batch_checkpoints import mint
from orders_platform.pipeline.decisions import record_decisions
from orders_platform.pipeline.open_rejects import chosen, open_rejects
from orders_platform.rules import fingerprints


class Dismissed(msgspec.Struct):
    job_run_id: str  # of the decision, in the ledger
    records: int = 0
    refused_files: int = 0
    money: dict[str, Decimal] = {}  # their net amount, by currency


def dismiss(warehouse: Warehouse, order_ids: Sequence[str], file: str | None, dry_run: bool) -> Dismissed:
    """The rows stay in the quarantine. The same records are not raised again, whichever file brings them."""
    history, order_ids = History(warehouse), as_stored(warehouse, order_ids)
    rejects = chosen(open_rejects(warehouse, history, repeats=bool(file)), order_ids, file, "reject")
    action = new_action(warehouse, *mint(warehouse, history), "dismissed")
    result = Dismissed(action.job_run_id)
    totals = rejects.groupBy("currency").agg(F.count("*"), F.count("record_number"), F.sum("net_amount"))
    for currency, rows, records, amount in totals.orderBy("currency").collect():
        result.records += records
        result.refused_files += rows - records
        result.money |= {} if amount is None else {currency or "": amount}
    if not dry_run:
        decisions = rejects.withColumns(
            {"decision": F.lit("dismissed"), "fingerprint": fingerprints.of_quarantine_row()}
        )
        record_decisions(warehouse, action.job_run_id, decisions)
        record_event(warehouse, action, "dismissed", result, "USER")
    return result
