"""Looking into a file, and into what was rejected."""

from pathlib import Path
from typing import Annotated, Any

import typer

from orders_platform.cli.common import Call, command, print_table, progress, say, warn
from orders_platform.cli.summary import finish_run

app = typer.Typer()
quarantine = typer.Typer(help="List, export and replay the rejects that are still open.")
app.add_typer(quarantine, name="quarantine")

Limit = Annotated[int, typer.Option(min=1, help="The most rows to show.")]


@command(app)
def inspect(
    call: Call, file: Annotated[str, typer.Argument(help="An order file, anywhere.")], limit: Limit = 5
) -> None:
    """Show how a file would be read, and the feed settings it needs. Writes nothing."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.inspect import inspect_file

    with open_warehouse(call.settings) as warehouse:
        found = inspect_file(warehouse, file, limit)
    call.finish(found, _show_inspection, 3 if found.refusal or 0 < found.records == found.rejected else 0)


@command(quarantine, "list")
def list_rejects(call: Call, limit: Limit = 30) -> None:
    """Open rejects, by reason and file."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.quarantine import reject_groups

    with open_warehouse(call.settings) as warehouse:
        found = reject_groups(warehouse, limit)

    def show(_: Any) -> None:
        say(f"{found.open_rejects:,} open reject(s)", "bold")
        if found.groups:
            rows = ((g["records"], g["file"], g["first_record"], g["example"]) for g in found.groups)
            print_table(["Records", "File", "First", "Reason, by an example"], rows, found.groups_left_out)
            say(f"Mend the files and run again, or mend the settings and: {call.command_line('quarantine replay')}")

    call.finish(found, show)


@command(quarantine)
def export(
    call: Call, output: Annotated[Path, typer.Argument(help="The CSV file to write.")] = Path("rejects.csv")
) -> None:
    """Write the open rejects as CSV that is safe to open in a spreadsheet."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.quarantine import export_rejects

    with open_warehouse(call.settings) as warehouse:
        rows = export_rejects(warehouse, output)
    call.finish({"path": str(output), "rows": rows}, lambda _: say(f"Wrote {rows:,} open reject(s) to {output}."))


@command(quarantine)
def replay(call: Call, promote: Annotated[bool, typer.Option("--promote", help="Also publish.")] = False) -> None:
    """Read the files that have open rejects again, under today's settings, into a draft."""
    from orders_platform import api
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.quarantine import files_with_rejects

    with progress():
        with open_warehouse(call.settings) as warehouse:
            files = files_with_rejects(warehouse)
        result = api.run(call.settings, promote=promote, reprocess=True, files=files)
    if gone := len(files) - result.files["picked"]:
        warn(f"{gone} file(s) with open rejects are no longer in the source")
    finish_run(call, result)


def _show_inspection(found: Any) -> None:
    say(found.file, "bold")
    say(f"  Feed      {found.feed}")
    say("  Dialect   " + ", ".join(f"{key.replace('_', ' ')} {value!r}" for key, value in found.dialect.items()))
    say(
        "  Columns   " + (", ".join(f if f == name else f"{f} ← {name}" for f, name in found.mapping.items()) or "none")
    )
    if found.unread_columns:
        say("  Not read  " + ", ".join(found.unread_columns))
    if found.refusal:
        say(f"  Refused   {found.refusal}", "red")
    else:
        say(f"  Records   {found.records:,} read, {found.rejected:,} rejected")
    if found.orders:
        say()
        shown = [c for c in found.orders[0] if c != "order_date" and any(o[c] is not None for o in found.orders)]
        more = found.records - found.rejected - len(found.orders)
        print_table(shown, ([order[column] for column in shown] for order in found.orders), more)
    if found.rejects:
        say()
        print_table(
            ["Record", "Order", "Rejected because"], ((r.record_number, r.order_id, r.reason) for r in found.rejects)
        )
        if found.rejected > len(found.rejects):
            say(f"… and {found.rejected - len(found.rejects):,} more.")
    if found.suggested_feed:
        say("\nThis feed is a guess. Check it, add it to orders.toml, and inspect the file again:\n", "bold")
        say(found.suggested_feed)
