"""Joins of two streams."""

from __future__ import annotations

from wakeline.api.base import StreamBase


class Joins(StreamBase):
    pass
