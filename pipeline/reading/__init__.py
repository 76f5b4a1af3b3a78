"""Files to passages, and what could not be read."""
