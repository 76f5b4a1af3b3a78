"""Which tasks are needed, and what the replies come to. No I/O and no clock."""
