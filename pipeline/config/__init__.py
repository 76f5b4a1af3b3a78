"""The job file and its sheets."""
