"""Streams of bytes: TCP, UDP and standard input."""
