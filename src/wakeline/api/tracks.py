"""Tracks: the stream that the movement operators work on."""

from __future__ import annotations

from typing import Any

from wakeline.api.journeys import Journeys
from wakeline.api.proximity import Proximity
from wakeline.api.stream import Stream
from wakeline.api.trajectories import Trajectories
from wakeline.api.zone_events import ZoneEvents

_OWN_COLUMNS = {"id", "track", "time", "lon", "lat", None}


class Tracks(ZoneEvents, Proximity, Journeys, Trajectories, Stream):
    """Cleaned fixes, each linked to the one before it. It is a stream too."""

    def motion(self) -> Tracks:
        """Each fix with its step, speed, course and odometer, on the WGS 84 ellipsoid.

        >>> harbour.tracks().motion().collect().columns[-4:]
        ['step_m', 'speed_mps', 'course_deg', 'odometer_m']
        """
        from wakeline.operators.motion import Motion

        return self._then_tracks(Motion(self._forget_after))

    def with_columns(self, *expressions: Any, **named: Any) -> Tracks:
        """Add or replace columns, as in Polars. The expressions must work row by row.

        The result is a plain stream if it may replace `id`, `track`, `time`, `lon` or `lat`.
        """
        from wakeline.operators.expressions import WithColumns, parse

        parsed = parse(expressions, named)
        names = {None if e.meta.has_multiple_outputs() else e.meta.output_name() for e in parsed}
        if names & _OWN_COLUMNS:
            return super().with_columns(*parsed)  # type: ignore[return-value]
        return self._then_tracks(WithColumns(parsed, segments=True))
