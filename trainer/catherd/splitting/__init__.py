"""Which rows are trained on, and which validate the model."""
