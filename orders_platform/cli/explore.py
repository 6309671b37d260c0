"""The commands that read the tables."""

import typer

app = typer.Typer()
