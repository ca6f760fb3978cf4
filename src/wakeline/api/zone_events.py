"""What tracks do in relation to zones and lines."""

from __future__ import annotations

from wakeline.api.base import TracksBase


class ZoneEvents(TracksBase):
    pass
