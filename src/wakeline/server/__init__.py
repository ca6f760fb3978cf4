"""Seeing a job: the live map, state and metrics over HTTP, and the report page."""
