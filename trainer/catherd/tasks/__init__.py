"""What a model learns: its targets, its losses and its scores."""
