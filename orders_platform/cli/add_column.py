"""`orders tables add-column`."""

from typing import Annotated, Any

import typer

from orders_platform.cli.common import Call, DryRun, Yes, command, print_table, progress, require_yes, say

app = typer.Typer()


@command(app, "add-column")
def add_column(
    call: Call,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A column that `extra_columns` declares.")],
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Add a declared extra column to the draft and the destination."""
    require_yes(dry_run, yes)
    from orders_platform.operations import add_column as operation

    with progress():
        result = operation.add_column(call.settings, name, dry_run)

    def show(_: Any) -> None:
        steps = {
            "add": f"{'would get' if dry_run else 'got'} {name} {result.type}, null in its existing rows",
            "present": f"already has {name}",
            "no_table": f"does not exist yet; a run that declares {name} creates it with that column",
        }
        print_table(["Table", "Change"], [(table, steps[step]) for table, step in result.tables.items()])
        for blocker in result.blockers:
            say(f"Blocked: {blocker}", "red")
        if result.added:
            first = "Release the setting, then fill" if name not in call.settings.extra_columns else "Fill"
            say(f"{first} it for the orders already published: {call.command_line('run --reprocess')}")
        elif "add" in result.tables.values() and not result.blockers:
            say(f"Dry run: nothing changed. Next: {call.command_line(f'tables add-column {name} --yes')}")

    call.finish(result, show, 1 if result.blockers else 0)
