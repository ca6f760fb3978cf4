"""Slow answers about pairs of objects, from pyproj, and crowds to ask them about."""

from itertools import combinations

import numpy as np
import polars as pl
from harness import fixes
from pyproj import Geod

GEOD = Geod(ellps="WGS84")
HALF_AN_HOUR = 1_800_000_000


def metres(a, b):
    return GEOD.inv(*a, *b)[2]


def micros(rows):
    return rows.with_columns(pl.col(pl.Datetime).cast(pl.Int64))


class Way:
    """One track, as straight lines in longitude and latitude."""

    def __init__(self, rows, max_gap):
        self.time, self.lat, self.max_gap = rows["time"].to_numpy(), rows["lat"].to_numpy(), max_gap
        self.lon = np.unwrap(rows["lon"].to_numpy(), period=360)

    def at(self, times):
        since, fixed = np.asarray(times) - self.time[0], self.time - self.time[0]
        return np.interp(since, fixed, self.lon), np.interp(since, fixed, self.lat)

    def known(self, times):
        before, after = self.time.searchsorted(times, "right") - 1, self.time.searchsorted(times, "left")
        steps = self.time.take(after, mode="clip") - self.time.take(before, mode="clip")
        return (before >= 0) & (after < len(self.time)) & (steps <= self.max_gap)


def ways(tracks, max_gap=HALF_AN_HOUR):
    return {name: Way(rows, max_gap) for name, rows in sorted(micros(tracks.collect()).group_by("id", "track"))}


def check_encounters(found, tracks, within, max_gap=HALF_AN_HOUR, samples=1500):
    """Every row is true to half a metre, and no moment in range, of many tried, is missing."""
    every_way, rows_by_pair = ways(tracks, max_gap), {}
    for row in micros(found).iter_rows(named=True):
        rows_by_pair.setdefault(((row["id_a"], row["track_a"]), (row["id_b"], row["track_b"])), []).append(row)
    # A degree of latitude is at least 110 km.
    south, north = ({name: f(way.lat) * 110_000 for name, way in every_way.items()} for f in (np.min, np.max))
    for one, other in combinations(every_way, 2):
        if one[0] != other[0] and max(south[one], south[other]) - min(north[one], north[other]) <= within:
            _check_pair(rows_by_pair.pop((one, other), []), every_way[one], every_way[other], within, samples)
    assert not rows_by_pair


def _check_pair(rows, a, b, within, samples):
    first, last = max(a.time[0], b.time[0]), min(a.time[-1], b.time[-1])
    times = np.concatenate([a.time, b.time, first + np.linspace(0, last - first, samples).astype(np.int64)])
    known = a.known(times) & b.known(times)
    apart, missed = metres(a.at(times), b.at(times)), known.copy()
    for row, following in zip(rows, [*rows[1:], None], strict=False):
        start, end = row["start_time"], row["end_time"]
        during = (times >= start) & (times <= end)
        missed &= ~during
        assert known[during].all() and (apart[during] <= within + 0.5).all()
        assert following is None or following["start_time"] > end
        for edge, beyond in [(start, start - 1), (end, end + 1)]:
            seen = bool(a.known(beyond) and b.known(beyond))
            assert not seen or abs(metres(a.at(edge), b.at(edge)) - within) <= 0.5
        assert (row["ended"] == "left") == seen
        closest = a.at(row["closest_time"]), b.at(row["closest_time"])
        assert start <= row["closest_time"] <= end
        assert row["closest_m"] <= apart[during].min(initial=within) + 0.1
        expected = [metres(*closest), metres(a.at(start), a.at(end)), metres(b.at(start), b.at(end))]
        assert np.allclose([row["closest_m"], row["moved_a_m"], row["moved_b_m"]], expected, rtol=1e-6, atol=1e-4)
        halves = [metres(place, (row["lon"], row["lat"])) for place in closest]
        assert np.allclose(halves, row["closest_m"] / 2, rtol=2e-3, atol=1e-3)
    assert (apart[missed] > within - 0.5).all()


def wanderers(seed, lon, lat, spread, objects=6, steps=12, interval=120):
    """Objects that hop about within `spread` metres of a place, rest now and then, and sometimes fall silent."""
    random, tables = np.random.default_rng(seed), []
    for number in range(objects):
        waits = random.choice([0.05, 0.5, 1, 2, 20], steps, p=[0.1, 0.2, 0.5, 0.16, 0.04]) * interval
        places = GEOD.fwd([lon] * steps, [lat] * steps, random.uniform(0, 360, steps), random.uniform(0, spread, steps))
        latest = np.maximum.accumulate(np.arange(steps) * (random.random(steps) < 0.7))
        points = zip(np.cumsum(waits), np.array(places[0])[latest], np.array(places[1])[latest], strict=True)
        tables.append(fixes(*points, id=f"v{number}"))
    return pl.concat(tables)
