"""Studies: their format, their expansion into runs, and the runs' execution and outputs."""
