"""Tracks as MEOS values."""

from __future__ import annotations

from wakeline.api.base import TracksBase


class Trajectories(TracksBase):
    pass
