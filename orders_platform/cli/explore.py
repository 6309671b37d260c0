"""The commands that read the tables."""

import typer

from orders_platform.cli import tables

app = typer.Typer()
app.add_typer(tables.app, name="tables")
