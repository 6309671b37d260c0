"""A reconciliation, a trace and a query's rows, for a person."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from orders_platform.cli.common import out, print_table, say

if TYPE_CHECKING:
    from orders_platform.operations.reconcile import Line, Reconciliation
    from orders_platform.operations.trace import Trace

TIME = "%Y-%m-%d %H:%M:%S"


def show_reconciliation(result: Reconciliation, output: Path | None) -> None:
    period = f"{result.from_date or 'the first'} to {result.to_date or 'the last'}"
    say(f"Order dates {period}" + (f", as of {result.as_of:{TIME}} UTC" if result.as_of else ""), "bold")
    if result.lines:
        rows = [row for line in result.lines for row in _line_rows(line)]
        print_table(*_figures_to_the_right(["Feed", "Currency", "", "Records", "Total", "Net", ""], rows, (3, 4, 5)))
    else:
        say("No record was read.")
    say()
    if gone := sum(line.gone_from_file.records for line in result.lines):
        say(f"{gone:,} published order(s) are gone from their file; `orders retract` removes them:")
        named = [(o.order_id, o.file, _money(o.net_amount, o.currency)) for o in result.gone_from_file]
        print_table(["Order", "File", "Net"], named, gone - len(named))
        say()
    for note in _notes(result):
        say(note)
    if output:
        say(f"Written to {output}.")


def show_trace(result: Trace) -> None:
    if order := result.published:
        net, total = (_money(order[name], order["currency"]) for name in ("net_amount", "total_amount"))
        say(f"Order {result.order_id} is published: net {net}, total {total}", "bold")
        shown = ("customer_id", "order_timestamp", "status", "discount_amount", "tax_amount", "derived_total_amount")
        say("  " + ", ".join(f"{name} {order[name]}" for name in shown if order[name] is not None))
    else:
        say(f"Order {result.order_id} is not published", "bold")
    say(f"  {result.why}")
    for version in result.versions:
        say()
        net, total = _money(version.net_amount, version.currency), _money(version.total_amount, version.currency)
        facts = [f"net {net}", f"total {total}", *(str(fact) for fact in (version.order_date, version.status) if fact)]
        say(f"{version.outcome:<11} {', '.join(facts)}", "bold" if version.outcome == "published" else None)
        record = f", record {version.record_number}" if version.record_number is not None else ""
        time = f", file time {version.file_time:{TIME}} UTC" if version.file_time else ""
        trigger = f", trigger {version.trigger_source}" if version.trigger_source else ""
        for line in filter(
            None, (f"{version.file}{record}{time}", f"batch {version.job_run_id}{trigger}", version.why)
        ):
            say(f"{'':<11} {line}")
    if result.truncated:
        say("… and lower-ranked versions; raise --limit to see them.")


def show_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Row by row where a table would not fit the terminal."""
    width = sum(max(len(str(cell)) for cell in column) + 2 for column in zip(columns, *rows, strict=True))
    if not out.is_terminal or width - 2 <= out.width:
        print_table(columns, rows)
        return
    for number, row in enumerate(rows, 1):
        print_table([f"Row {number}", ""], zip(columns, row, strict=True))
        say()


def _money(amount: Decimal | None, currency: str | None) -> str:
    return "unknown" if amount is None else f"{amount:,} {currency or ''}".strip()


def _line_rows(line: Line) -> Iterator[list[str]]:
    parts = {f"  {name}": part for name, part in line.outcomes.items() if part.records or name == "published"}
    for name, part in ({"read": line.read} | parts).items():
        whose = [line.feed, line.currency or "none"] if name == "read" else ["", ""]
        note = f"{part.without_amount:,} without amount" if part.without_amount and name != "read" else ""
        yield [*whose, name, f"{part.records:,}", f"{part.total_amount:,}", f"{part.net_amount:,}", note]


def _figures_to_the_right(
    head: list[str], rows: list[list[str]], figures: Sequence[int]
) -> tuple[list[str], list[list[str]]]:
    widths = {n: max(len(row[n]) for row in (head, *rows)) for n in figures}
    head, *rows = ([cell.rjust(widths.get(n, 0)) for n, cell in enumerate(row)] for row in (head, *rows))
    return head, rows


def _notes(result: Reconciliation) -> Iterator[str]:
    for currency, part in sorted(result.undated_rejects.items()):
        net = _money(part.net_amount if part.records > part.without_amount else None, currency)
        yield f"In no period: {part.records:,} rejected record(s) without a readable date, net {net}."
    if count := result.refused_file_count:
        more = ", …" * (count > len(result.refused_files))
        yield f"In no period: {count:,} refused file(s): {', '.join(result.refused_files)}{more}"
    for currency, part in sorted(result.other_jobs.items()):
        yield f"Other jobs published {part.records:,} more row(s), net {_money(part.net_amount, currency)}."
    if result.differences:
        yield "Tables and ledger disagree: a run is writing or was interrupted, or something else changed a table."
    elif result.compared_with:
        yield f"Every record is accounted for, and the published figures match {result.compared_with}."
    else:
        why = "it shows only the present" if result.as_of else "it lacks the date, currency or amount columns"
        yield f"Every record is accounted for. Not compared with the destination: {why}."
