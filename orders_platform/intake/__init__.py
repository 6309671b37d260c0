"""Files to text records. No Dagster, no tables."""
