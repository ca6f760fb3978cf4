"""Entries to zones and exits from them, and crossings of lines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wakeline.columns import TIMESTAMP, only
from wakeline.geometry.geodesy import is_short, long_step, short_step
from wakeline.geometry.screening import Segments
from wakeline.kernel import Array, kernel
from wakeline.operators.periods import timestamps
from wakeline.operators.zones.layer import segments_of
from wakeline.operators.zones.presence import places
from wakeline.operators.zones.step import ZoneStep

_MOMENT = {"time": TIMESTAMP, "lon": pl.Float64, "lat": pl.Float64}
_EVENTS = pl.DataFrame({"event": ["exit", "enter"]})
_DIRECTIONS = pl.DataFrame({"direction": ["right", "left"]})


@dataclass
class Geofence(ZoneStep):
    def columns(self) -> Mapping[str, Any]:
        return {"event": pl.String, **_MOMENT, "crossed": pl.Boolean}

    def ties(self) -> Sequence[str]:
        return ("id", "-event", "track", "zone")

    def follow(self, batch: pl.DataFrame) -> Iterable[pl.DataFrame]:
        (presence,), segments = self.presences, segments_of(batch)
        passages = presence.follow(batch, segments)
        if len(passages.row):
            own = [
                *_EVENTS[passages.entering],
                timestamps("time", passages.time),
                *places(segments, passages.row, passages.time),
                pl.Series("crossed", passages.crossed != 0),
            ]
            yield self.rows(only(batch, self.carried)[passages.row], presence.labels(passages.label), own)


@dataclass
class Gates(ZoneStep):
    """A gate is a zone with no width. It is crossed when it is left on the other side from that of the arrival."""

    def columns(self) -> Mapping[str, Any]:
        return {"direction": pl.String, **_MOMENT, "course_deg": pl.Float64}

    def follow(self, batch: pl.DataFrame) -> Iterable[pl.DataFrame]:
        (presence,), segments = self.presences, segments_of(batch)
        passages = presence.follow(batch, segments)
        if (crossings := np.flatnonzero(passages.turn)).size:
            rows, time, since = passages.row[crossings], passages.time[crossings], passages.since[crossings]
            # A stay of the shortest length stands for an instant.
            time = np.where(time == since + 1, since, time)
            own = [
                *_DIRECTIONS[(passages.turn[crossings] > 0).astype(np.uint32)],
                timestamps("time", time),
                *places(segments, rows, time),
                pl.Series("course_deg", _courses(segments, rows)),
            ]
            yield self.rows(only(batch, self.carried)[rows], presence.labels(passages.label[crossings]), own)


@kernel
def _courses(segments: Segments, rows: Array) -> Array:
    courses = np.empty(len(rows))
    for at, row in enumerate(rows):
        lon0, lat0, lon, lat = segments.lon0[row], segments.lat0[row], segments.lon[row], segments.lat[row]
        short = is_short(lon0, lat0, lon, lat)
        courses[at] = (short_step(lon0, lat0, lon, lat) if short else long_step(lon0, lat0, lon, lat))[1]
    return courses
