"""The commands that read the tables."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from orders_platform.cli import tables
from orders_platform.cli.answers import show_reconciliation, show_rows, show_trace
from orders_platform.cli.batches import DAY
from orders_platform.cli.common import Call, command, progress, say, warn

app = typer.Typer()
app.add_typer(tables.app, name="tables")

ROWS_SHOWN, ROWS_WRITTEN = 100, 1_000_000
TableFile = Annotated[Path | None, typer.Option("--output", dir_okay=False, help="Write a .csv or .parquet file.")]


def moment(text: str) -> datetime:
    """A day stands for its end."""
    time = datetime.fromisoformat(text)
    if len(text) <= len("2024-03-31"):
        time += timedelta(days=1) - timedelta.resolution
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


@command(app)
def reconcile(
    call: Call,
    first: Annotated[datetime | None, typer.Option("--from", formats=DAY, help="The first order date.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=DAY, help="The last order date.")] = None,
    as_of: Annotated[
        datetime | None,
        typer.Option(parser=moment, metavar="TIME", help="As things stood at this ISO time, or this UTC day's end."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most orders and files to name.")] = 20,
    output: TableFile = None,
) -> None:
    """Month-end: what the files held, by feed and currency, and where all of it went."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations import reconcile as books
    from orders_platform.operations.output import check_output, write_table

    if output:
        check_output(call.settings, output)
    with progress(), open_warehouse(call.settings) as warehouse:
        result = books.reconcile(
            warehouse, first.date() if first else None, last.date() if last else None, as_of, limit
        )
    if output:
        write_table(books.as_rows(result), output)
    for difference in result.differences:
        warn(difference)
    call.finish(result, lambda _: show_reconciliation(result, output), 3 if result.differences else 0)


@command(app)
def trace(
    call: Call,
    order_id: Annotated[str, typer.Argument(metavar="ORDER_ID")],
    limit: Annotated[int, typer.Option(min=1, help="The most versions to show.")] = 50,
) -> None:
    """Every version of an order, and why the published one won."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.trace import trace as trace_order

    with progress(), open_warehouse(call.settings) as warehouse:
        result = trace_order(warehouse, order_id, limit)
    call.finish(result, show_trace)


@command(app)
def report(
    call: Call,
    batch_id: Annotated[str | None, typer.Argument(metavar="[JOB_RUN_ID]", help="By default the newest.")] = None,
    output: Annotated[Path | None, typer.Option(dir_okay=False, help="By default report-JOB_RUN_ID.html.")] = None,
) -> None:
    """Write one HTML page for the reviewer of a draft."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.output import check_output
    from orders_platform.operations.report import gather_report
    from orders_platform.operations.report_page import render_report

    if output:
        check_output(call.settings, output, (".html", ".htm"))
    with progress(), open_warehouse(call.settings) as warehouse:
        facts = gather_report(warehouse, batch_id)
    batch_id = facts.batch.job_run_id
    path = (output or Path(f"report-{batch_id}.html")).absolute()
    path.write_text(render_report(facts, call.command_line(f"promote {batch_id}")), "utf-8")
    text = f"The report on batch {batch_id} ({facts.last_event.event}) is at {path.as_uri()}"
    call.finish({"job_run_id": batch_id, "path": str(path)}, lambda _: say(text))


@command(app)
def sql(
    call: Call,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT in Spark SQL; see `orders tables list`.")],
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"The most rows: {ROWS_SHOWN}, or {ROWS_WRITTEN:,} with --output."),
    ] = None,
    output: TableFile = None,
) -> None:
    """Run one read-only query over the platform's tables."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.output import check_output, write_table
    from orders_platform.operations.query import python_rows, run_query

    if output:
        check_output(call.settings, output)
    limit = limit or (ROWS_WRITTEN if output else ROWS_SHOWN)
    with progress(), open_warehouse(call.settings) as warehouse:
        found, truncated = run_query(warehouse, query, limit)
    data = {"columns": found.column_names, "row_count": len(found), "limit": limit, "truncated": truncated}
    if output:
        write_table(found, output)
    if truncated:
        warn(f"the result was cut at {limit:,} row(s); raise --limit to get the rest")

    def show(shown: dict[str, Any]) -> None:
        if not output:
            show_rows(found.column_names, shown["rows"])
        say(f"{len(found):,} row(s){f' written to {output}' if output else ''}; the limit is {limit:,}.")

    call.finish(data | ({"path": str(output.absolute())} if output else {"rows": python_rows(found)}), show)
