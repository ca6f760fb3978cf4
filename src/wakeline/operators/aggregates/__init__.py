"""Aggregates: what is computed from a range of rows, for windows and for running state."""
