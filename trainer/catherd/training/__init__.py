"""The steps of a `train` job."""
