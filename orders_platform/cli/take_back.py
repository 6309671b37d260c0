"""`orders revert` and `orders retract`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from orders_platform.cli.common import (
    BatchId,
    Call,
    DryRun,
    Yes,
    command,
    progress,
    require_yes,
    say,
)
from orders_platform.cli.run_summary import money_change

app = typer.Typer()


@command(app)
def revert(call: Call, batch_id: BatchId, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Undo a promotion: its orders return to their best other version, and its files become pending."""
    require_yes(dry_run, yes)
    from orders_platform.pipeline import take_back

    _take_back(
        call, dry_run, f"Reverted batch {batch_id}.", lambda warehouse: take_back.revert(warehouse, batch_id, dry_run)
    )


@command(app)
def retract(
    call: Call,
    order_ids: Annotated[list[str], typer.Argument(metavar="ORDER_ID...")],
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Remove published orders. Only a later file brings them back."""
    require_yes(dry_run, yes)
    from orders_platform.pipeline import take_back

    _take_back(
        call,
        dry_run,
        f"Retracted {len(order_ids):,} order(s).",
        lambda warehouse: take_back.retract(warehouse, order_ids, dry_run),
    )


def _take_back(call: Call, dry_run: bool, change: str, action: Callable[[Any], Any]) -> None:
    from orders_platform.control.table_changes import report_table_change
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.pipeline.writer import writing

    with progress(), open_warehouse(call.settings) as warehouse, writing(warehouse):
        result = action(warehouse)
        if not dry_run and not result.was_done_before:
            report_table_change(warehouse, change, result.net_change, restored=result.restored, removed=result.removed)

    def show(_: Any) -> None:
        if result.was_done_before:
            say(f"Batch {result.job_run_id} is reverted already. Nothing changed.", "bold")
            return
        say("Dry run: nothing changed. With --yes:" if dry_run else "Done.", "bold")
        say(f"  Orders      {result.restored:,} back to an earlier version, {result.removed:,} removed")
        say(f"  Net change  {money_change(result.net_change)}")
        if result.files:
            say(f"  Files       {result.files:,} pending again")

    call.finish(result, show)
