"""The commands that write: run, promote, revert, retract, maintain."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

import typer

from orders_platform.cli.common import Call, DryRun, Yes, command, progress, require_yes, say
from orders_platform.cli.summary import finish_run, money_change

app = typer.Typer()

BatchId = Annotated[
    str, typer.Argument(metavar="JOB_RUN_ID", help="The batch, as `orders run` printed it, or `latest`.")
]
DAY = ["%Y-%m-%d"]


@command(app)
def run(
    call: Call,
    promote: Annotated[bool, typer.Option("--promote", help="Also publish: DRAFT_ONLY_MODE is false.")] = False,
    reprocess: Annotated[
        bool, typer.Option("--reprocess", help="Read files again although the state has them.")
    ] = False,
    first: Annotated[datetime | None, typer.Option("--from", formats=DAY, help="The first day's folder.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=DAY, help="The last day's folder.")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Submit to the running Dagster, and return.")] = False,
) -> None:
    """Read the pending files into a checked draft."""
    if detach:
        from orders_platform.cli.runs import submit_run

        submit_run(call, promote, reprocess, first, last)
        return
    settings = call.settings
    with progress():
        from orders_platform import api

        result = api.run(
            settings,
            promote=promote,
            reprocess=reprocess,
            from_date=first.date() if first else None,
            to_date=last.date() if last else None,
        )
    finish_run(call, result)


@command(app)
def promote(call: Call, batch_id: BatchId, dry_run: DryRun = False) -> None:
    """Publish exactly the draft that you reviewed."""
    settings = call.settings
    with progress():
        from orders_platform import api

        result = api.promote(batch_id, settings, dry_run=dry_run)
    finish_run(call, result, of_files=False)


@command(app)
def revert(call: Call, batch_id: BatchId, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Undo a promotion: its orders return to their best other version, and its files become pending."""
    require_yes(dry_run, yes)
    from orders_platform.pipeline import take_back

    _take_back(call, dry_run, lambda warehouse: take_back.revert(warehouse, batch_id, dry_run))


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

    _take_back(call, dry_run, lambda warehouse: take_back.retract(warehouse, order_ids, dry_run))


@command(app)
def maintain(call: Call) -> None:
    """Compact small files, vacuum, and drop scratch data. No rows change."""
    settings = call.settings
    with progress():
        from orders_platform.operations.instance import execute

        done = execute(settings, "upkeep_job").output_for_node("maintain_tables")
    compacted, vacuumed = sum(done.files_compacted.values()), sum(done.files_vacuumed.values())
    text = (
        f"Compacted {compacted} file(s), vacuumed {vacuumed}, dropped the scratch of {done.scratch_dropped} batch(es)."
    )
    call.finish(done, lambda _: say(text))


def _take_back(call: Call, dry_run: bool, action: Callable[[Any], Any]) -> None:
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.pipeline.writer import writing

    with progress(), open_warehouse(call.settings) as warehouse, writing(warehouse):
        result = action(warehouse)

    def show(_: Any) -> None:
        say("Dry run: nothing changed. With --yes:" if dry_run else "Done.", "bold")
        say(f"  Orders      {result.restored:,} back to an earlier version, {result.removed:,} removed")
        say(f"  Net change  {money_change(result.net_change)}")
        if result.files:
            say(f"  Files       {result.files:,} pending again")

    call.finish(result, show)
