"""The container's first process. It runs the driver and reports on it; it decides nothing about the job."""
