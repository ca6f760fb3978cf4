"""A copy of the objects' latest rows, and the trails that successive copies leave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from wakeline.columns import KEY, LAT0, LON0, TIME, TIME0, contiguous
from wakeline.engines.job import Job
from wakeline.engines.observer import Answers
from wakeline.geometry.geodesy import lon_step, metres_per_degree
from wakeline.kernel import Array, borrowing, view
from wakeline.server.state import key_of
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING, SECOND

_TRAIL_POINTS, _TRAIL_STEP_METRES = 24, 15.0
_MOST_ON_A_MAP, _MOST_TRAIL_POINTS_ON_A_MAP = 25_000, 30_000
_TRAIL = {"time": "i8", "lon": "f8", "lat": "f8", "east": "f4", "north": "f4", "count": "i8"}


class Box(NamedTuple):
    """If `west` is east of `east`, it spans the antimeridian."""

    west: float = -180
    south: float = -90
    east: float = 180
    north: float = 90


@dataclass(frozen=True)
class Objects:
    rows: pl.DataFrame
    id_types: Sequence[pl.DataType]
    lon: Array
    lat: Array
    trails: Array
    """Later copies write to these records too, so a trail may run ahead of its row."""
    slots: Array

    def find(self, id: str) -> Array:
        """The number of this object's row, if there is one."""
        keys = [key for kind in self.id_types if (key := key_of([id], [kind])) is not None]
        return np.flatnonzero(np.isin(view(self.rows[KEY]), keys))[:1]

    def matching(self, box: Box | None, text: str | None) -> Array:
        wanted = np.ones(self.rows.height, np.bool_)
        if box:
            east_of, west_of = self.lon >= box.west, self.lon <= box.east
            wanted &= (east_of & west_of) if box.west <= box.east else (east_of | west_of)
            wanted &= (self.lat >= box.south) & (self.lat <= box.north)
        if text:
            ids = self.rows["id"].cast(pl.String).str.to_lowercase()
            wanted &= ids.str.contains(text.lower(), literal=True).to_numpy()
        return np.flatnonzero(wanted)

    def drawn(self, numbers: Array) -> pl.DataFrame:
        """What a map needs of these rows. A crowd gets short trails or none, and is thinned past a limit."""
        if len(numbers) > _MOST_ON_A_MAP:
            numbers = numbers[view(self.rows[KEY])[numbers] % -(-len(numbers) // _MOST_ON_A_MAP) == 0]
        slots, trails = self.slots[numbers], self.trails
        east, north = trails["east"][slots], trails["north"][slots]
        columns = {
            "id": self.rows["id"].gather(numbers).cast(pl.String),
            "time": view(self.rows[TIME])[numbers] // SECOND,
            "lon": self.lon[numbers].round(6),
            "lat": self.lat[numbers].round(6),
            "speed": np.hypot(east, north).round(1),
            "course": np.degrees(np.arctan2(east, north)).astype(np.int16),
        }
        if (points := min(_TRAIL_POINTS, _MOST_TRAIL_POINTS_ON_A_MAP // max(1, len(slots)))) > 3 and len(slots):
            newest_first = trails["count"][slots, None] - 1 - np.arange(points)
            places = trails["points"][slots[:, None], newest_first % _TRAIL_POINTS]
            places[newest_first < 0] = np.nan
            columns["trail"] = places.reshape(len(slots), -1)
        return pl.DataFrame(columns)


class Fleet:
    """Makes `Objects` of what the job's `latest` steps answer."""

    def __init__(self, job: Job) -> None:
        senders = [job.steps[step.edges[0].sender] for step in job.latest]
        self._repeats = len(senders) > 1 or any(sender.keyed_by is None for sender in senders)
        self._trails = StateTable({**_TRAIL, "points": ("f4", (_TRAIL_POINTS, 2))}, time=BEGINNING)

    def digest(self, answers: Answers) -> Objects:
        parts = [rows for tasks in answers.values() for rows in tasks]
        rows = contiguous(_side_by_side(parts))
        if self._repeats:
            rows = rows.sort(TIME).unique(KEY, keep="last").rechunk()
        lon, lat = (_degrees(rows, name) for name in ("lon", "lat"))
        before = view(rows[TIME0].fill_null(BEGINNING)) if TIME0 in rows.columns else view(rows[TIME])
        slots = self._slots(rows)
        steps = before, _degrees(rows, LON0), _degrees(rows, LAT0), view(rows[TIME]), lon, lat
        _extend(self._trails.rows, slots, *steps)
        id_types = list(dict.fromkeys(each.schema["id"] for each in parts))
        return Objects(rows, id_types, lon, lat, self._trails.rows, slots)

    def _slots(self, rows: pl.DataFrame) -> Array:
        names = rows[KEY], rows["track"] if TIME0 in rows.columns else None
        slots = self._trails.slots(*names)
        if len(self._trails) <= 2 * rows.height:
            return slots
        self._trails.keep(np.bincount(slots, minlength=len(self._trails)) > 0)
        return self._trails.slots(*names)


def _side_by_side(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Two fleets may use one name for columns that have no type in common. The first then keeps it."""
    try:
        return pl.concat(parts, how="diagonal_relaxed") if parts[0].schema != parts[-1].schema else pl.concat(parts)
    except pl.exceptions.PolarsError:
        kinds = {name: kind for each in reversed(parts) for name, kind in each.schema.items() if name != "id"}
        clashes = ([name for name, kind in each.schema.items() if kinds.get(name, kind) != kind] for each in parts)
        return pl.concat(map(pl.DataFrame.drop, parts, clashes), how="diagonal_relaxed")


def _degrees(rows: pl.DataFrame, name: str) -> Array:
    """Unknown ones are NaN."""
    column = rows.get_column(name, default=pl.Series(name, dtype=pl.Float64).clear(rows.height * (name not in rows)))
    return view(column if column.dtype == pl.Float64 else column.cast(pl.Float64, strict=False))


@borrowing
def _extend(
    trails: Array, slots: Array, time0: Array, lon0: Array, lat0: Array, time: Array, lon: Array, lat: Array
) -> None:
    """The velocity is over the row's own segment, and if it has none, since the last copy."""
    for row in range(len(slots)):
        trail = trails[slots[row]]
        if time[row] == trail.time or not (abs(lon[row]) <= 180 and abs(lat[row]) <= 90):
            continue
        if BEGINNING < time0[row] < time[row]:
            trail.time, trail.lon, trail.lat = time0[row], lon0[row], lat0[row]
        elif trail.time == BEGINNING or time0[row] == BEGINNING:
            trail.count, trail.time, trail.lon, trail.lat = 0, BEGINNING, lon[row], lat[row]
        if not trail.count:
            trail.points[0, 0], trail.points[0, 1], trail.count = trail.lon, trail.lat, 1
        (east, north), seconds = metres_per_degree(lat[row]), (time[row] - trail.time) / SECOND
        trail.east = lon_step(trail.lon, lon[row]) * east / seconds
        trail.north = (lat[row] - trail.lat) * north / seconds
        trail.time, trail.lon, trail.lat = time[row], lon[row], lat[row]
        last, next = (trail.count - 1) % _TRAIL_POINTS, trail.count % _TRAIL_POINTS
        east, north = east * lon_step(trail.points[last, 0], lon[row]), north * (lat[row] - trail.points[last, 1])
        if east * east + north * north > _TRAIL_STEP_METRES**2:
            trail.points[next, 0], trail.points[next, 1], trail.count = lon[row], lat[row], trail.count + 1
