"""DataFrame to DataFrame. No Dagster, no I/O."""
