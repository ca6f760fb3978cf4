"""Resuming a job that differs from the one that wrote its checkpoint."""
