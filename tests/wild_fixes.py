"""Spoiling real tracks with wild fixes, to count how many cleaning catches and how many good ones it takes."""

import numpy as np
import pyproj

import wakeline as wl


def spoiled(day, nearest, furthest, seed=1):
    """The day under the column `id`, with a run of one to three fixes in each hundred moved, and marked as `wild`.

    They go in a random direction, by metres that are log-uniform between the bounds. Half of the runs move together.
    """
    random, globe = np.random.default_rng(seed), pyproj.Geod(ellps="WGS84")
    day = day.rename({"mmsi": "id"}).unique(["id", "time"], keep="first").sort("id", "time")
    ids, lon, lat = (day[name].to_numpy().copy() for name in ("id", "lon", "lat"))
    wild = np.zeros(day.height, bool)
    for hundred in range(0, day.height - 100, 100):
        first, together = hundred + random.integers(80), random.random() < 0.5
        for row in range(first, first + random.integers(1, 4)):
            if row == first or not together:
                way = random.uniform(0, 360), np.exp(random.uniform(np.log(nearest), np.log(furthest)))
            if ids[row] == ids[first]:
                lon[row], lat[row], _ = globe.fwd(lon[row], lat[row], *way)
                wild[row] = True
    return day.with_columns(lon=lon, lat=lat, wild=wild)


def caught_and_lost(rows):
    """The shares of the wild fixes and of all others that `tracks` sets aside."""
    kept = wl.read(rows).tracks().select("wild").collect()["wild"]
    return 1 - kept.sum() / rows["wild"].sum(), 1 - (~kept).sum() / (~rows["wild"]).sum()
