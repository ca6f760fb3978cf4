"""Joins: by key and time, by place, and against a table."""
