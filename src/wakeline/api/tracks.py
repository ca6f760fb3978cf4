"""Tracks: the stream that the movement operators work on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wakeline.api.journeys import Journeys
from wakeline.api.proximity import Proximity
from wakeline.api.stream import Stream
from wakeline.api.trajectories import Trajectories
from wakeline.api.zone_events import ZoneEvents

if TYPE_CHECKING:
    import polars as pl

_OWN_COLUMNS = {"id", "track", "time", "lon", "lat"}


class Tracks(ZoneEvents, Proximity, Journeys, Trajectories, Stream):
    """Cleaned fixes, each linked to the one before it. It is a stream too."""

    def motion(self) -> Tracks:
        """Each fix with its step, speed, course and odometer, on the WGS 84 ellipsoid.

        >>> harbour.tracks().motion().collect().columns[-4:]
        ['step_m', 'speed_mps', 'course_deg', 'odometer_m']
        """
        from wakeline.operators.motion import Motion

        return self._then_tracks(Motion(self._forget_after, self._jitter))

    def with_columns(self, *expressions: Any, **named: Any) -> Tracks:
        """Add or replace columns, as in Polars. The expressions must work row by row.

        The result is a plain stream if it may replace `id`, `track`, `time`, `lon` or `lat`.
        """
        from wakeline.operators.expressions import WithColumns, parse

        parsed = parse(expressions, named)
        if _may_replace_own(parsed):
            return super().with_columns(*parsed)  # type: ignore[return-value]
        return self._then_tracks(WithColumns(parsed, segments=True))

    def select(self, *expressions: Any, **named: Any) -> Tracks:
        """Keep only these columns, as in Polars. The expressions must work row by row.

        The result is a plain stream unless it keeps `id`, `track`, `time`, `lon` and `lat` as they are.
        """
        from wakeline.operators.expressions import Select, parse

        parsed = parse(expressions, named)
        names = set(map(_name, parsed))
        if _may_replace_own(parsed) or not (None in names or names >= _OWN_COLUMNS):
            return super().select(*parsed)  # type: ignore[return-value]
        return self._then_tracks(Select(parsed, segments=True))

    def filter(self, *conditions: Any, **equal: Any) -> Tracks:
        """Keep the fixes that meet every condition. The tracks' segments then join the fixes that remain.

        >>> harbour.tracks().filter(pl.col("lat") > 40.6).motion().collect()["lat"].min() > 40.6
        True
        """
        from wakeline.operators.tracks.relink import Relink

        remaining = replace(self, _node=super().filter(*conditions, **equal)._node)
        return remaining._then_tracks(Relink(self._forget_after))


def _name(expression: pl.Expr) -> str | None:
    """None if it stands for several columns."""
    return None if expression.meta.has_multiple_outputs() else expression.meta.output_name()


def _may_replace_own(expressions: Iterable[pl.Expr]) -> bool:
    computed = (each for each in expressions if not each.meta.is_column_selection())
    return any(_name(each) in {*_OWN_COLUMNS, None} for each in computed)
