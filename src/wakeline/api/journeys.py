"""What each track does by itself: stops, trips, gaps, and its shape."""

from __future__ import annotations

from wakeline.api.base import TracksBase


class Journeys(TracksBase):
    pass
