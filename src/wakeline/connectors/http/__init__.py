"""Polled URLs and webhooks."""
