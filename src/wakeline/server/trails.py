"""What the live map draws: the objects, with the trails that successive copies of them leave."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, LAT0, LON0, TIME, TIME0
from wakeline.geometry.geodesy import lon_step, metres_per_degree
from wakeline.kernel import Array, borrowing, view
from wakeline.server.objects import Objects, degrees
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING, SECOND

_TRAIL_POINTS, _TRAIL_STEP_METRES = 24, 15.0
_MOST_ON_A_MAP, _MOST_TRAIL_POINTS_ON_A_MAP = 25_000, 30_000
_TRAIL = {"time": "i8", "lon": "f8", "lat": "f8", "east": "f4", "north": "f4", "count": "i8"}


@dataclass(frozen=True)
class LiveMap:
    objects: Objects
    trails: Array
    """Later copies write to these records too, so a trail may run ahead of its row."""
    slots: Array

    def drawn(self, numbers: Array) -> pl.DataFrame:
        """What a map needs of these rows. A crowd gets short trails or none, and is thinned past a limit."""
        objects = self.objects
        if len(numbers) > _MOST_ON_A_MAP:
            numbers = numbers[objects.keys[numbers] % -(-len(numbers) // _MOST_ON_A_MAP) == 0]
        slots, trails = self.slots[numbers], self.trails
        east, north = trails["east"][slots], trails["north"][slots]
        columns = {
            "id": objects.rows["id"].gather(numbers).cast(pl.String),
            "time": view(objects.rows[TIME])[numbers] // SECOND,
            "lon": objects.lon[numbers].round(6),
            "lat": objects.lat[numbers].round(6),
            "speed": np.hypot(east, north).round(1),
            "course": np.degrees(np.arctan2(east, north)).astype(np.int16),
        }
        if (points := min(_TRAIL_POINTS, _MOST_TRAIL_POINTS_ON_A_MAP // max(1, len(slots)))) > 3 and len(slots):
            newest_first = trails["count"][slots, None] - 1 - np.arange(points)
            places = trails["points"][slots[:, None], newest_first % _TRAIL_POINTS]
            places[newest_first < 0] = np.nan
            columns["trail"] = places.reshape(len(slots), -1)
        return pl.DataFrame(columns)


class Trails:
    def __init__(self) -> None:
        self._table = StateTable({**_TRAIL, "points": ("f4", (_TRAIL_POINTS, 2))}, time=BEGINNING)

    def extend(self, objects: Objects) -> LiveMap:
        rows, times = objects.rows, view(objects.rows[TIME])
        names = rows[KEY], rows["track"] if TIME0 in rows.columns else None
        slots = self._table.slots(*names)
        if len(self._table) > 2 * rows.height:
            self._table.keep(np.bincount(slots, minlength=len(self._table)) > 0)
            slots = self._table.slots(*names)
        before = view(rows[TIME0]) if TIME0 in rows.columns else times
        _extend(
            self._table.rows, slots, before, degrees(rows, LON0), degrees(rows, LAT0), times, objects.lon, objects.lat
        )
        return LiveMap(objects, self._table.rows, slots)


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
