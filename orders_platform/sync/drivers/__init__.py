"""All that differs between databases."""
