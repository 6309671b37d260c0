"""The commands of the person on call."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

import typer

from orders_platform.cli import runs
from orders_platform.cli.common import Call, command, print_table, say, warn
from orders_platform.cli.status import show_status
from orders_platform.cli.times import clock

app = typer.Typer()
app.add_typer(runs.app, name="runs")

FileState = Literal["pending", "drafted", "blocked", "promoted", "refused", "reverted", "unread"]


@command(app)
def init(call: Call) -> None:
    """Set up a project here: orders.toml, what the UI needs, and the source folder. Overwrites nothing."""
    from orders_platform.operations.project import initialize

    setup = initialize(call.config, call.space, call.source, call.warehouse)
    if (call.source or call.warehouse) and not setup.wrote_settings:
        warn("the settings file exists, so --source and --warehouse were not written to it")

    def show(_: Any) -> None:
        for path in setup.created:
            say(f"Created  {path}")
        for path in setup.kept:
            say(f"Kept     {path}")
        say(f"Next: put order files in {setup.source}, then: {call.command_line('run')}")

    call.finish(setup, show)


@command(app)
def ui(call: Call, port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 3000) -> None:
    """Start Dagster: the UI, the sensors and the schedules. Ctrl-C stops it."""
    settings = call.settings
    from orders_platform.operations.ui import prepare, serve

    launch = prepare(settings, port)
    call.finish({"url": launch.url}, lambda _: say(f"Starting Dagster at {launch.url} (Ctrl-C stops it)", "bold"))
    serve(settings, launch, log_to_stderr=call.as_json)


@command(app)
def status(call: Call) -> None:
    """Pending files, drafts awaiting review, open rejects, the last success, and each feed's last delivery."""
    settings = call.settings
    from orders_platform import api

    call.finish(api.status(settings), lambda found: show_status(call, found))


@command(app)
def files(
    call: Call,
    match: Annotated[str, typer.Argument(help="Part of the path, such as 2024/03/05; * matches anything.")] = "",
    state: Annotated[FileState | None, typer.Option(help="`pending` is all that the next run picks.")] = None,
    feed: Annotated[str | None, typer.Option(help="Only this feed's files.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="At most this many, newest first.")] = 50,
) -> None:
    """Each file's state, and what became of its records."""
    settings = call.settings
    from orders_platform.errors import SettingsError
    from orders_platform.lakehouse.ledger import History
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.files import file_statuses

    if feed and feed not in (feeds := [known.label for known in settings.all_feeds]):
        raise SettingsError(f"There is no feed {feed!r}.", f"The feeds are: {', '.join(feeds)}.")
    with open_warehouse(settings) as warehouse:
        found = [
            file
            for file in file_statuses(warehouse, History(warehouse))
            if (match in file.file or fnmatchcase(file.file, f"*{match}*"))
            and feed in (None, file.feed)
            and (state in (None, file.state) or (state == "pending" and file.pending))
        ]
    shown, left_out = found[:limit], max(len(found) - limit, 0)
    call.finish({"files": shown, "left_out": left_out}, lambda _: _show_files(shown, left_out))


def _show_files(shown: list[Any], left_out: int) -> None:
    if not shown:
        say("No files match.")
        return
    counts = ["read", "drafted", "superseded", "quarantined"]
    rows = [
        [
            file.file,
            file.state + ("" if file.in_source else " (gone)"),
            *(file.records and f"{getattr(file.records, name):,}" for name in counts),
            clock(file.modified),
            file.job_run_id,
        ]
        for file in shown
    ]
    print_table(["file", "state", *counts, "modified (UTC)", "batch"], rows, left_out)
    for file in shown:
        if file.note:
            say(f"{file.file}: {file.note}")
