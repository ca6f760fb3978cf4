"""Exact zone crossings beside peers that only test each fix; the other zone steps; and zones of awkward sizes."""

import numpy as np
import polars as pl
import shapely
from measure import rate

import wakeline as wl
from wakeline.formats.geo.zones import read_zones


def main(bench):
    def speed(step):
        return bench.fixes / bench.seconds(lambda: step(wl.read(bench.positions).tracks()).collect(), repeats=1)

    shapes = read_zones(bench.zones).shapes
    gates = shapely.linestrings(shapely.bounds(shapes).reshape(-1, 2, 2))
    ports, moves = shapely.centroid(shapes), _redrawn(bench, shapes)
    steps = {
        "visits": lambda tracks: tracks.visits(bench.zones, lasting="5min", min_absence="1min"),
        "overstays": lambda tracks: tracks.overstays(bench.zones, "1h"),
        "speeding": lambda tracks: tracks.speeding(bench.zones, "10kn"),
        "gates, 1,000 lines": lambda tracks: tracks.gates(gates),
        "near, 500 m from 1,000 polygons": lambda tracks: tracks.near(bench.zones, "500m"),
        "near, 2 km from 1,000 points": lambda tracks: tracks.near(ports, "2km"),
        "port_visits, 1,000 anchorages": lambda tracks: tracks.port_visits(ports),
        "geofence, each zone redrawn once": lambda tracks: tracks.geofence(bench.zones, changes=wl.read(moves)),
        "density, 1 km": lambda tracks: tracks.density("1km"),
    }
    for name, zones in _awkward(bench).items():
        steps[f"geofence, {name}"] = lambda tracks, zones=zones: tracks.geofence(zones)
    for name, step in steps.items():
        bench.report(name, rate(speed(step)))
    seconds = bench.seconds(lambda: wl.read(bench.positions).filter(wl.inside(bench.zones)).collect())
    bench.report("filter by `wl.inside`", rate(bench.fixes / seconds))


def _redrawn(bench, shapes):
    first, last = pl.read_parquet(bench.positions, columns=["time"])["time"][[0, -1]]
    moved = shapely.to_wkb(shapely.transform(shapes, lambda xy: xy + 0.002)).tolist()
    times = [first + (last - first) * share for share in np.linspace(0, 1, len(shapes))]
    return pl.DataFrame({"time": times, "zone": [f"zone-{number}" for number in range(len(shapes))], "geometry": moved})


def _awkward(bench):
    random = np.random.default_rng(1)
    places = pl.read_parquet(bench.positions, columns=["lon", "lat"]).sample(100_000, seed=1).to_numpy()
    small = shapely.buffer(shapely.points(places + random.normal(0, 0.05, places.shape)), 0.001, quad_segs=2)
    # A ragged shore round the busiest waters, which most fixes are near.
    angles = np.linspace(0, 2 * np.pi, 30_000, endpoint=False)
    radii = 0.6 + 0.2 * np.sin(150 * angles) + random.uniform(0, 0.002, len(angles))
    squares, counts = np.unique(places.round(), axis=0, return_counts=True)
    shore = shapely.Polygon(squares[counts.argmax()] + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)])
    oceans = [shapely.box(-180, -60, -98, 66), shapely.Polygon([(-98, -60), (20, -60), (-5, 66), (-76, 66), (-98, 20)])]
    return {
        "100,000 zones 200 m wide": small,
        "one zone of 30,000 vertices": [shore],
        "two oceans and 10,000 small zones": [*oceans, *small[:10_000]],
    }
