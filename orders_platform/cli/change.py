"""Spaces and releases."""

import typer

app = typer.Typer()
