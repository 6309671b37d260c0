"""The commands of the person on call."""

import typer

app = typer.Typer()
