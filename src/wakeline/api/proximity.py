"""What tracks do in relation to one another."""

from __future__ import annotations

from wakeline.api.base import TracksBase


class Proximity(TracksBase):
    pass
