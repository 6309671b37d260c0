"""Dagster definitions: thin wrappers around the pipeline."""
