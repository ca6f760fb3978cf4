"""The examples, held to answers that plain Polars and pyproj give."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from harness import fixes, fleet, seconds
from pyproj import Geod

import wakeline as wl

EXAMPLES = Path(__file__).parents[2] / "examples"
TIERS = runpy.run_path(EXAMPLES / "meos_tiers.py")
FOUR_TIERS = runpy.run_path(EXAMPLES / "meos_four_tiers.py")
meos = wl.meos


def test_stateless(run):
    texts = wl.read(pl.DataFrame({"text": ["TBOXINT X([1, 2])", "TBOXINT X([5, 6])", "no box", None]}))
    assert run(TIERS["stateless"](texts, "TBOXINT X([0, 3])"))["hex"].to_list() == ["01011300010100000003000000"]


def test_bounded_state(run):
    tracks = fleet({"a": [(0, 0.002, 0), (10, 0.001, 0), (20, 0.003, 0)], "b": [(5, 1, 0), (15, 1.001, 0)]})
    rows = run(TIERS["bounded_state"](tracks))
    ranges = rows.select("id", west=meos.stbox_xmin(pl.col("extent")), east=meos.stbox_xmax(pl.col("extent")))
    assert ranges.rows() == [
        ("a", 0.002, 0.002),
        ("b", 1, 1),
        ("a", 0.001, 0.002),
        ("b", 1, 1.001),
        ("a", 0.001, 0.003),
    ]


def test_windowed(run):
    rows = run(TIERS["windowed"](fleet({"a": [(0, 0, 0), (100, 0, 0.004), (400, 0, 0.004), (700, 0, 0.005)]})))
    assert rows["length_m"].to_list() == pytest.approx([Geod(ellps="WGS84").inv(0, 0, 0, 0.004)[2], 0])
    assert rows["mean_lat"].to_list() == pytest.approx([(100 * 0.002 + 300 * 0.004) / 400, 0.005])


def test_cross_stream(run):
    ways = {"a": [(0, -0.01, 0), (500, 0.01, 0)], "b": [(0, 0.01, 0.0005), (500, -0.01, 0.0005)]}
    rows = run(TIERS["cross_stream"](fleet(ways | {"far": [(0, 0, 1), (500, 0.01, 1)]})))
    assert rows.drop("window_start").rows() == [("a", "b", pytest.approx(Geod(ellps="WGS84").inv(0, 0, 0, 0.0005)[2]))]


def test_sequence_only(run):
    assert run(TIERS["sequence_only"](fleet({"a": [(0, 0.002, 0), (60, 0.001, 0)]})))["steps"].to_list() == [
        "Interp=Step;[POINT(0.002 0)@2024-06-01 00:00:00+00, POINT(0.001 0)@2024-06-01 00:01:00+00]"
    ]


def test_the_four_tiers_in_one_job(run):
    random = np.random.default_rng(6)
    ways = {id: random.uniform((5, -0.002, -0.002), (40, 0.002, 0.002), (12, 3)).cumsum(0).tolist() for id in "abcde"}
    regions = {"west": "SRID=4326;STBOX X((-1, -0.002), (0, 1))", "east": "SRID=4326;STBOX X((0, -0.002), (1, 1))"}
    queries = fixes(*((20 * n, *random.uniform(-0.002, 0.001, 2)) for n in range(14))).select(
        "time",
        query=pl.int_range(pl.len()),
        region=pl.when(pl.col("lon") < -0.0005).then(pl.lit("west")).otherwise(pl.lit("east")),
        x="lon",
        y="lat",
    )
    area = pl.format("SRID=4326;STBOX X(({}, {}), ({}, {}))", "x", "y", pl.col("x") + 0.001, pl.col("y") + 0.001)
    found = run(FOUR_TIERS["overlapping"](fleet(ways), wl.read(queries.with_columns(area=area)), regions))

    expected = set()
    for query, region, x, y in queries.drop("time").rows():
        for id, way in ways.items():
            own = np.array([fix for fix in way if fix[2] >= -0.002 and (fix[1] <= 0) == (region == "west")])
            for end in {30 * (fix[0] // 30 + 1) for fix in own}:
                so_far = own[own[:, 0] < end, 1:]
                overlaps = (so_far.min(0) <= (x + 0.001, y + 0.001)).all() and (so_far.max(0) >= (x, y)).all()
                if overlaps and -60 < end - 20 * query <= 60:
                    expected.add((query, id, end))
    assert len(expected) > 10
    assert sorted(zip(found["query"], found["id"], seconds(found["window_end"]), strict=True)) == sorted(expected)
