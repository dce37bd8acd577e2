"""The steps of a `predict` job."""
