"""Compiled functions on arrays. They know nothing of streams."""
