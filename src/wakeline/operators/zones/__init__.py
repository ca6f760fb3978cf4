"""Tracks against zones and lines: crossings, visits, alerts and gates."""
