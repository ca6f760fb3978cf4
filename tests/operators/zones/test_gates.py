import numpy as np
import polars as pl
import pytest
import shapely
from harness import seconds, strip, track
from zone_answers import segments

import wakeline as wl
from wakeline.demo import HARBOUR

NORTHWARD = shapely.LineString([(0.004, -0.001), (0.004, 0), (0.004, 0.001)])


def crossings(rows):
    return list(zip(rows["direction"], seconds(rows["time"]), strict=True))


def test_a_gate_is_crossed_between_two_fixes(run):
    found = run(track((0, 0, 0), (100, 0.01, 0), (200, 0, 0)).gates(NORTHWARD))
    assert crossings(found) == [("right", 40), ("left", 160)]
    assert found["course_deg"].to_list() == pytest.approx([90, 270])
    assert found["lon"].to_list() == pytest.approx([0.004, 0.004], abs=1e-12)


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(0, 0, 0), (40, 0.004, 0), (100, 0.01, 0)], [("right", 40)]),
        ([(0, 0, 0), (40, 0.004, 0), (60, 0.004, 0), (70, 0.004, 5e-4), (100, 0.01, 0)], [("right", 70)]),
        ([(0, 0, 0), (40, 0.004, 0), (100, 0, 0)], []),
        ([(0, 0.01, 0), (40, 0.004, 0), (100, 0.01, 0)], []),
        ([(0, 0.004, 0), (100, 0, 0)], []),
        ([(0, 0.004, -0.01), (100, 0.004, 0.01)], []),
        ([(0, 0, 0.002), (100, 0.01, 0.002)], []),
        ([(0, 0, 0), (9000, 0.01, 0)], []),
    ],
)
def test_only_a_seen_change_of_side_counts(run, points, expected):
    assert crossings(run(track(*points).gates(NORTHWARD))) == expected


@pytest.mark.parametrize("between", [[], [(50, 180, 0)], [(50, -180, 0)]])
@pytest.mark.parametrize("gate", ["LINESTRING (180 -1, 180 1)", "LINESTRING (179.5 -0.5, -179.5 0.5)"])
@pytest.mark.parametrize("way", [1, -1])
def test_a_gate_on_the_antimeridian_counts_once(between, gate, way):
    found = track((0, 179.875 * way, 0), *between, (100, -179.875 * way, 0)).gates([gate]).collect()
    assert crossings(found) == [("right" if way == 1 else "left", 50)]


def test_a_polygon_counts_as_its_outline(run):
    assert seconds(run(track((0, 0, 0), (100, 0.01, 0)).gates(strip(0.004, 0.005)))["time"]) == [40, 50]


def test_real_crossings_agree_with_shapely(run):
    gate = shapely.LineString([(-74.0800001, 40.6600001), (-74.03, 40.6700003), (-73.9900002, 40.7200001)])
    tracks = wl.read(HARBOUR).tracks(jitter=0)
    steps, expected = segments(tracks).filter("known"), []
    lines = shapely.linestrings(steps.select("lon0", "lat0", "lon", "lat").to_numpy().reshape(-1, 2, 2))
    for (ax, ay), (bx, by) in zip(gate.coords, gate.coords[1:], strict=False):
        edge = shapely.LineString([(ax, ay), (bx, by)])
        for row in np.flatnonzero(shapely.intersects(edge, lines)):
            step, share = steps.row(row, named=True), lines[row].project(lines[row] & edge, normalized=True)
            side = "left" if shapely.LinearRing([(ax, ay), (bx, by), (step["lon"], step["lat"])]).is_ccw else "right"
            expected.append((step["id"], step["t0"] + share * (step["t"] - step["t0"]), side))
    found = run(tracks.gates(gate)).select("id", pl.col("time").dt.epoch("us") / 1e6, "direction").sort("id", "time")
    ids, times, sides = zip(*sorted(expected), strict=True)
    assert len(ids) > 40
    assert (tuple(found["id"]), tuple(found["direction"])) == (ids, sides)
    assert found["time"].to_list() == pytest.approx(times, abs=1e-3, rel=0)
