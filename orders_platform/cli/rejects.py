"""Looking into files and rejects."""

import typer

app = typer.Typer()
