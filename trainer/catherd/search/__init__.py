"""`train.search`: tunes parameters within one job."""
