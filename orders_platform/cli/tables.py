"""`orders tables`: find tables, their columns and their commits."""

import typer

app = typer.Typer(help="Find tables, their columns and their commits.", no_args_is_help=True)
