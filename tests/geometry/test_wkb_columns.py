import json

import polars as pl
import shapely

import wakeline as wl

POINT = shapely.Point(1, 2).wkb
TOO_DEEP = bytes.fromhex("010700000001000000") * 200_000 + POINT
CURVE = bytes.fromhex("010800000000000000")


def test_a_geometry_that_would_crash_geos_costs_only_its_own_row(tmp_path):
    disc = shapely.Point(1, 2).buffer(1).wkb
    shapes = wl.read(pl.DataFrame({"n": range(5), "geometry": [POINT, TOO_DEEP, None, CURVE, disc]}))
    shapes.write(tmp_path / "out.geojson")
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [(each["geometry"] or {}).get("type") for each in features] == ["Point", None, None, None, "Polygon"]
    pairs = shapes.spatial_join(wl.read(pl.DataFrame({"geometry": [POINT]})), geometry="geometry").collect()
    assert sorted(pairs["n"]) == [0, 4]
