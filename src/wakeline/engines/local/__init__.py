"""The embedded engine: one process, a thread for each core."""
