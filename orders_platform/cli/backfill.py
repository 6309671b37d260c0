"""Backfills."""

import typer

app = typer.Typer()
