"""The driver of a `train` job: from data locations to a CatBoost model and its results."""
