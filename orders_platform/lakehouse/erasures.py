"""What the ledger says about erased customers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from orders_platform.errors import Blocked
from orders_platform.model.erasure import DIGITS, TOKEN_PREFIX, Erasure

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from orders_platform.intake.erasing.rows import Eraser
    from orders_platform.lakehouse.ledger import History
    from orders_platform.lakehouse.warehouse import Warehouse


def recorded_erasures(warehouse: Warehouse) -> dict[str, Erasure]:
    """Every erasure that was begun, by its id in the ledger."""
    rows = warehouse.fetch(warehouse.tables.batches, ["job_run_id", "details"], {"event": "erasing"}).to_pylist()
    return {row["job_run_id"]: msgspec.json.decode(row["details"], type=Erasure) for row in rows}


def eraser_for(warehouse: Warehouse) -> Eraser | None:
    """Keeps erased ids out of the records that are read. None if nobody has been erased."""
    if not (erasures := list(recorded_erasures(warehouse).values())):
        return None
    from orders_platform.intake.erasing.rows import Eraser

    return Eraser(erasures, warehouse.settings)


def require_erasures_finished(warehouse: Warehouse, history: History) -> None:
    """Stops a writer while some tables have the token and others the id."""
    if unfinished := history.at("erasing"):
        token = recorded_erasures(warehouse)[min(unfinished)].token
        raise Blocked("An erasure was interrupted.", f"`orders erase {token} --yes` finishes it.")


def stored_rows(warehouse: Warehouse, table: str) -> DataFrame:
    """A table in its own columns, with tokens also where the erasure could not write them."""
    info, rows = warehouse.describe(table), warehouse.store.read(table)
    return with_tokens(warehouse, rows) if info and info.append_only else rows


def with_tokens(warehouse: Warehouse, rows: DataFrame) -> DataFrame:
    """Hides the erased customers of an append-only table, so that nothing copies them from there or holds on them."""
    spelled = {name.lower(): name for name in rows.columns}
    if "customer_id" not in spelled or not (erasures := list(recorded_erasures(warehouse).values())):
        return rows
    from pyspark.sql import Column
    from pyspark.sql import functions as F

    from orders_platform.rules.ids import clean_id

    def token(name: str) -> Column:
        value = F.when(F.col(name).contains("@"), F.lower(clean_id(F.col(name)))).otherwise(clean_id(F.col(name)))
        digest = F.sha2(F.concat(F.lit(erasures[0].salt), value), 256)
        found = as_spelled = F.concat(F.lit(TOKEN_PREFIX), F.substring(digest, 1, DIGITS))
        for erasure in (erasure for erasure in erasures if erasure.other_tokens):
            found = F.when(as_spelled.isin(*erasure.other_tokens), erasure.token).otherwise(found)
        return found

    def hidden(name: str) -> Column:
        anywhere = [erasure.token for erasure in erasures if erasure.kind in ("address", "distinctive")]
        is_customer = token(name).isin([erasure.token for erasure in erasures]) & (token(name) == token("customer_id"))
        return F.when(is_customer | token(name).isin(*anywhere, ""), token(name)).otherwise(F.col(name))

    extras = [name for name, kind in warehouse.settings.extra_columns.items() if kind == "string"]
    return rows.withColumns({spelled[name]: hidden(name) for name in ("customer_id", *extras) if name in spelled})
