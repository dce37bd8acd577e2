"""From locations to tables, and from tables to feature values."""
