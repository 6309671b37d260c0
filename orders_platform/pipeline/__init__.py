"""The steps of a batch, as plain functions. No Dagster."""
