"""Sending each segment to every region in which it could meet another."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, LAT0, LATE, LON0, SEGMENT, TIME, TIME0, attach, only, require
from wakeline.contracts.operator import Operator, Output, Rejects
from wakeline.geometry.approach import earth_centred, longest_way
from wakeline.geometry.geodesy import place_along
from wakeline.kernel import Array, inlined, kernel, view
from wakeline.operators.proximity.grid import UNITS_PER_METRE, cell_name, grid_for
from wakeline.operators.proximity.records import (
    FLAGS,
    INSTANT,
    LEG,
    RECORD,
    REGION,
    SECOND_FLEET,
    pack,
    packed_type,
)

_NO_FLAGS = view(pl.Series([], dtype=pl.UInt8))


@dataclass
class Scatter(Operator):
    """Segments in; out come legs, each with its region and the columns that label its track."""

    within: float
    max_gap: int
    keep: tuple[str, ...] = ()
    second_fleet: bool = False

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        require(schemas[0], self.keep, "keep")
        self._labels = list(dict.fromkeys(["id", "track", *self.keep]))
        labels = {name: schemas[0][name] for name in self._labels}
        return pl.Schema({**labels, RECORD: packed_type(LEG), REGION: pl.Int64})

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return [SEGMENT | {FLAGS, *self.keep}]

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        if LATE in batch and (late := batch[LATE]).any():
            yield Rejects("late", batch.filter(late))
            batch = batch.filter(~late)
        yield from self._legs(batch)

    def _legs(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        segments = tuple(view(batch[name]) for name in (TIME0, TIME, LON0, LAT0, "lon", "lat"))
        flags = view(batch[FLAGS]) if FLAGS in batch else _NO_FLAGS
        tracks = (view(batch[KEY]), view(batch["track"]), flags, SECOND_FLEET * self.second_fleet)
        grid, labels = grid_for(self.within), only(batch, self._labels)
        done, room = 0, batch.height * 3 // 2 + 64
        while done < batch.height:
            legs, regions, rows = np.empty(room, LEG), np.empty(room, np.int64), np.empty(room, np.uint32)
            done, count = _cut(segments, tracks, self.max_gap, grid.margin, grid.region, done, legs, regions, rows)
            if count:
                yield attach(labels[rows[:count]], pack(legs[:count]), pl.Series(REGION, regions[:count]))
            else:
                room *= 8


@kernel
def _cut(
    segments: tuple[Array, ...],
    tracks: tuple[Array, Array, Array, int],
    max_gap: int,
    margin: float,
    region: int,
    start: int,
    legs: Array,
    regions: Array,
    rows: Array,
) -> tuple[int, int]:
    """Write the legs of the rows from `start` until there is no room. Gives the rows done and the legs written."""
    time0, time1, lon0, lat0, lon1, lat1 = segments
    keys, numbers, marks, fleet = tracks
    legs_per_metre = 2.0 * UNITS_PER_METRE / (1 << region)
    count = 0
    for row in range(np.uint64(start), np.uint64(len(keys))):
        begin, end, flags = time0[row], time1[row], fleet | (marks[row] if len(marks) else 0)
        way = (lon0[row], lat0[row], lon1[row], lat1[row])
        if end - begin > max_gap or flags & INSTANT:
            begin, flags, way = end - 1, flags | INSTANT, (way[2], way[3], way[2], way[3])
        length = longest_way(way[0], way[1], way[2], way[3])
        # A long segment is cut, so that it visits the regions along it and not all those around it.
        parts = min(int(length * legs_per_metre) + 1, end - begin)
        if count + 8 * parts > len(legs):
            return np.int64(row), count  # type: ignore[return-value]
        after, lon, lat = begin, way[0], way[1]
        for part in range(1, parts + 1):
            leg = legs[np.uint64(count)]
            leg["key"], leg["track"], leg["flags"] = keys[row], numbers[row], flags
            leg["after"], leg["lon0"], leg["lat0"] = after, lon, lat
            if part == parts:
                after, lon, lat = end, way[2], way[3]
            else:
                after = begin + (end - begin) // parts * part + min(part, (end - begin) % parts)
                lon, lat = place_along(way[0], way[1], way[2], way[3], (after - begin) / (end - begin))
            leg["until"], leg["lon1"], leg["lat1"] = after, lon, lat
            _enclose(leg, length if parts == 1 else longest_way(leg["lon0"], leg["lat0"], lon, lat), margin, region)
            x, y, z, reach = leg["x"], leg["y"], leg["z"], leg["reach"]
            low_x, low_y, low_z = (x - reach) >> region, (y - reach) >> region, (z - reach) >> region
            straddled = (
                ((x + reach >> region) - low_x)
                | ((y + reach >> region) - low_y) << 1
                | ((z + reach >> region) - low_z) << 2
            )
            corner = straddled
            while True:
                at = np.uint64(count)
                legs[at]["corner"], rows[at] = corner, row
                regions[at] = cell_name(low_x + (corner & 1), low_y + (corner >> 1 & 1), low_z + (corner >> 2), 0)
                count += 1
                if not corner:
                    break
                legs[np.uint64(count)], corner = leg, (corner - 1) & straddled
    return len(keys), count


@inlined
def _enclose(leg: Array, length: float, margin: float, region: int) -> None:
    lon, lat = place_along(leg["lon0"], leg["lat0"], leg["lon1"], leg["lat1"], 0.5)  # type: ignore[arg-type]
    x, y, z = earth_centred(lon, lat)
    leg["x"], leg["y"], leg["z"] = int(x * UNITS_PER_METRE), int(y * UNITS_PER_METRE), int(z * UNITS_PER_METRE)
    # Only a leg of one microsecond can be too long for its region, since it cannot be cut.
    leg["reach"] = min(int((0.5 * length + margin) * UNITS_PER_METRE), (1 << region - 1) - 1)
