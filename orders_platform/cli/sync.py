"""`orders sync`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from orders_platform.cli.common import Call, DryRun, command, print_table, progress, say

if TYPE_CHECKING:
    from orders_platform.settings import Settings
    from orders_platform.sync.progress import SyncResult

app = typer.Typer()
group = typer.Typer(help="Move rows from a database into the source, or published orders into a database.")
app.add_typer(group, name="sync")

Name = Annotated[str, typer.Argument(metavar="SYNC", help="Its name under [syncs].")]
Full = Annotated[bool, typer.Option("--full", help="Land or send every row, also those that have not changed.")]


@command(group, "list")
def list_syncs(call: Call) -> None:
    """List the syncs, and when each last succeeded."""
    syncs = [_facts(call.settings, name) for name in call.settings.syncs]

    def show(_: Any) -> None:
        if not syncs:
            say("This project has no syncs. docs/databases.md shows how to add one.")
            return
        print_table(
            ["Sync", "Direction", "Database", "Table", "Runs", "Last success"],
            [(s["name"], s["direction"], s["database"], s["table"], _timing(s), _when(s["last_run"])) for s in syncs],
        )

    call.finish({"syncs": syncs}, show)


@command(group, "show")
def show_sync(call: Call, name: Name) -> None:
    """Show a sync's settings and its last successful run."""
    facts = _facts(call.settings, name)

    def show(_: Any) -> None:
        for label, value in facts.items():
            if value is not None and label != "last_run":
                say(f"{label}: {value}")
        last = facts["last_run"]
        say(f"last success: {_when(last)}" + (f". {_summary(last, facts['direction'])}" if last else ""))

    call.finish(facts, show)


@command(group)
def run(call: Call, name: Name, dry_run: DryRun = False, full: Full = False) -> None:
    """Run a sync. Rows that it lands are pending files, which `orders run` or the sensor loads."""
    from orders_platform.sync.run import find_sync, run_sync

    direction = "out" if find_sync(call.settings, name).to_table else "in"
    with progress():
        if dry_run:
            result = run_sync(call.settings, name, dry_run=True, full=full)
        else:
            from orders_platform.control.syncs import execute_sync

            result = execute_sync(call.settings, name, full)
    call.finish(result, lambda _: say(_summary(result, direction)))


def _facts(settings: Settings, name: str) -> dict[str, Any]:
    from orders_platform.sync.progress import last_result
    from orders_platform.sync.run import find_sync

    sync = find_sync(settings, name)
    return {
        "name": name,
        "direction": "out" if sync.to_table else "in",
        "database": sync.database,
        "table": sync.to_table or sync.from_table,
        **{setting: getattr(sync, setting) for setting in ("query", "cursor", "split_column", "view", "cron")},
        "look_back": None if sync.to_table else sync.look_back,
        "last_run": last_result(settings, name),
    }


def _timing(facts: dict[str, Any]) -> str:
    return facts["cron"] or ("after each change" if facts["direction"] == "out" else "by hand")


def _when(result: SyncResult | None) -> str:
    return f"{result.time:%Y-%m-%d %H:%M} UTC" if result else "never"


def _summary(result: SyncResult, direction: str) -> str:
    if direction == "out":
        sent, deleted = ("Would send", "delete") if result.dry_run else ("Sent", "deleted")
        return f"{sent} {result.rows:,} new or changed row(s), and {deleted} {result.deleted:,}."
    if result.dry_run:
        return f"Would land {result.rows:,} new or changed row(s)."
    cursor = f" The cursor is at {result.cursor}." if result.cursor else ""
    return f"Landed {result.rows:,} new or changed row(s) in {len(result.files):,} file(s).{cursor}"
