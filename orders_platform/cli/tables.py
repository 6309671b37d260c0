"""`orders tables`: find tables, their columns and their commits."""

from typing import Annotated, Any

import typer

from orders_platform.cli import add_column
from orders_platform.cli.common import Call, command, print_table, say

app = typer.Typer(help="Find tables, their columns and their commits.", no_args_is_help=True)
app.add_typer(add_column.app)

TableName = Annotated[str, typer.Argument(metavar="TABLE", help="Its full or last name, such as fact_orders.")]


@command(app, "list")
def list_(call: Call) -> None:
    """The platform's tables, and what a row of each is."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.tables import list_tables

    with open_warehouse(call.settings) as warehouse:
        tables = list_tables(warehouse)
    rows = [(t.name, "not created" if t.rows is None else f"{t.rows:,}", t.one_row_is) for t in tables]
    call.finish({"tables": tables}, lambda _: print_table(["Table", "Rows", "One row is"], rows))


@command(app)
def describe(call: Call, name: TableName) -> None:
    """A table's columns and properties."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.tables import describe_table

    with open_warehouse(call.settings) as warehouse:
        table = describe_table(warehouse, name)

    def show(_: Any) -> None:
        say(f"{table.name}: {table.rows:,} row(s), each {table.one_row_is}", "bold")
        print_table(["Column", "Type"], [(c.name, c.type + ("" if c.nullable else " not null")) for c in table.columns])
        if table.properties:
            say()
            print_table(["Property", "Value"], sorted(table.properties.items()))

    call.finish(table, show)


@command(app)
def history(
    call: Call, name: TableName, limit: Annotated[int, typer.Option(min=1, help="The most commits to show.")] = 20
) -> None:
    """A table's Delta commits, newest first."""
    from orders_platform.lakehouse.warehouse import open_warehouse
    from orders_platform.operations.tables import table_history

    with open_warehouse(call.settings) as warehouse:
        found = table_history(warehouse, name, limit)

    def show(_: Any) -> None:
        say(found.name, "bold")
        rows = [(c["version"], f"{c['time']:%Y-%m-%d %H:%M:%S}", c["operation"]) for c in found.commits]
        print_table(["Version", "Time (UTC)", "Operation"], rows)
        if found.truncated:
            say("… and older ones; raise --limit to see them.")

    call.finish(found, show)
