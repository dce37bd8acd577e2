"""What runs inside a catherd job's container: the runner and the trainer."""
