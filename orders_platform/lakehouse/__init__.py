"""The engine and the tables. No Dagster."""
