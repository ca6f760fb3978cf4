"""The nine train and ship queries of MobilityFlink.

    python examples/trains_and_ships.py trains input_sncb.csv results/
    python examples/trains_and_ships.py ships ais_instants.csv results/

That runs all nine in one pass, and writes a Parquet file for each. docs/reference-queries.md has their definitions.
"""

import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl
from shapely import Polygon, box

import wakeline as wl

TRAJECTORY = pl.struct("time", "lon", "lat").alias("trajectory")


@dataclass(frozen=True)
class Parameters:
    zones: list[Polygon]
    alert_within: str
    maintenance: list[Polygon]
    area: Polygon
    day: date
    fence: Polygon
    mean_above_mps: float
    least_above_mps: float
    closest_pairs: int
    neighbours: int
    window: str = "10s"
    slide: str = "10ms"
    fence_window: str = "45s"
    fence_slide: str = "5s"


TRAINS = Parameters(
    zones=[
        box(4.355, 50.635, 4.375, 50.655),
        box(4.35, 50.86, 4.37, 50.88),
        box(3.71, 51.02, 3.73, 51.04),
        box(4.41, 51.29, 4.43, 51.31),
    ],
    alert_within="20m",
    maintenance=[box(5.55, 50.6, 5.65, 50.7), box(5.8, 49.7, 5.9, 49.8)],
    area=box(4.35, 50.63, 4.40, 50.66),
    day=date(2024, 8, 1),
    fence=box(4.32, 50.60, 4.48, 50.72),
    mean_above_mps=50,
    least_above_mps=20,
    closest_pairs=3,
    neighbours=2,
)
SHIPS = Parameters(
    zones=[
        box(12.2524, 57.039, 12.2924, 57.079),
        box(9.9555, 57.572, 9.9955, 57.612),
        box(11.99, 55.92, 12.08, 55.96),
        box(4.48, 55.55, 4.64, 55.66),
    ],
    alert_within="500m",
    maintenance=[box(3.0, 56.0, 3.2, 56.2), box(15.0, 57.0, 15.2, 57.2)],
    area=box(4.48, 55.55, 4.64, 55.66),
    day=date(2021, 1, 8),
    fence=box(11.76, 55.82, 12.07, 55.95),
    mean_above_mps=7.5,
    least_above_mps=5,
    closest_pairs=10,
    neighbours=3,
)


def trains(path):
    """SNCB's file has no header. `fa` and `ff` are brake pressures."""
    readings = ["battery", "fa", "ff", "f1", "f2", "t1", "t2", "code1", "code2", "kmh", "lat", "lon"]
    fixes = wl.read(path, schema={"time": "time", "id": int, **dict.fromkeys(readings, float)})
    return fixes.tracks().with_columns(reported_mps=pl.col("kmh") / 3.6)


def ships(path):
    """Speed stands in for one brake pressure, and the other is constant."""
    knots = pl.col("sog").cast(pl.Float64)
    return wl.read(path).tracks().with_columns(fa=7 * knots / 25, ff=0.0, reported_mps=0.5144 * knots)


def q1(tracks, p):
    """An alert for each fix and each dangerous zone that it is near."""
    return tracks.select("id", "time", "lon", "lat", zone=wl.zones_at(p.zones, p.alert_within)).explode("zone")


def q2(tracks, p):
    """Brakes that misbehave, outside maintenance areas: one pressure varies and the other does not."""
    windows = tracks.filter(~wl.inside(p.maintenance)).key_by("id").window(wl.sliding(p.window, every=p.slide))
    variances = windows.agg(fa_variance=pl.col("fa").var(ddof=0), ff_variance=pl.col("ff").var(ddof=0))
    return variances.filter((pl.col("fa_variance") > 0.6) & (pl.col("ff_variance") <= 0.5))


def q3(tracks, p):
    """Each object's recent trajectory."""
    return tracks.key_by("id").window(wl.sliding(p.window, every=p.slide)).agg(TRAJECTORY)


def q4(tracks, p):
    """The same, within an area and a day."""
    return q3(tracks.filter(wl.inside(p.area) & (pl.col("time").dt.date() == p.day)), p)


def q5(tracks, p):
    """The trajectories of those that go too fast inside a fence."""
    fenced = tracks.filter(wl.inside(p.fence, radius="1m")).key_by("id")
    windows = fenced.window(wl.sliding(p.fence_window, every=p.fence_slide))
    speeds = windows.agg(TRAJECTORY, mean_mps=pl.mean("reported_mps"), least_mps=pl.min("reported_mps"))
    return speeds.filter((pl.col("mean_mps") > p.mean_above_mps) | (pl.col("least_mps") > p.least_above_mps))


def q6(tracks, p):
    """How far apart each two of an object's fixes in a window are."""
    northern = tracks.filter(pl.col("lat") > 0).select("id", "time", "lon", "lat")
    pairs = northern.window_join(northern, p.window, on="id")
    return pairs.select("id", "time", "time_right", distance_m=wl.distance("lon", "lat", "lon_right", "lat_right"))


def q7(tracks, p):
    """The closest pairs of objects."""
    return tracks.nearest(p.closest_pairs, window=p.window, pairs=True)


def q8(tracks, p):
    """Each window's trajectory, through a Kalman filter."""
    smooth = tracks.smooth(noise="1m", drift=0, initial_speed="1m/s", step_variance=0.01, window=p.window)
    return smooth.key_by("id").window(p.window).agg(TRAJECTORY).filter(pl.col("trajectory").list.len() >= 2)


def q9(tracks, p):
    """Each object's nearest others."""
    return tracks.nearest(p.neighbours, window=p.window)


QUERIES = (q1, q2, q3, q4, q5, q6, q7, q8, q9)
FLEETS = {"trains": (trains, TRAINS), "ships": (ships, SHIPS)}

if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in FLEETS:
        sys.exit(__doc__)
    read, parameters = FLEETS[sys.argv[1]]
    tracks = read(sys.argv[2])
    print(wl.run({Path(sys.argv[3], f"{q.__name__}.parquet"): q(tracks, parameters) for q in QUERIES}))
