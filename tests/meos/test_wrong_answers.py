"""Where MEOS itself is wrong, wakeline is right or says what to do. The answers come from pyproj and Shapely."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import shapely
from pyproj import Geod

import wakeline as wl
from wakeline.demo import HARBOUR

meos = wl.meos
GEOD = Geod(ellps="WGS84")
START = datetime(2000, 1, 1, tzinfo=UTC)


def way(*points, every=100, parser="tgeogpoint_in"):
    instants = (f"Point({x} {y})@{START + timedelta(seconds=n * every)}" for n, (x, y) in enumerate(points))
    return getattr(meos, parser)(f"[{', '.join(instants)}]")


def flat(*points, every=100):
    return way(*points, every=every, parser="tgeompoint_in")


def one(call):
    return pl.select(call).to_series().to_list()[0]


def periods(spans):
    """A tstzspanset as pairs of seconds."""
    listed = pl.select(span=meos.spanset_spans(spans)).explode("span").drop_nulls()
    ends = listed.select(a=meos.tstzspan_lower(pl.col("span")), b=meos.tstzspan_upper(pl.col("span")))
    return [tuple((time - START).total_seconds() for time in row) for row in ends.rows()]


def test_tracks_110_km_apart_are_not_within_2_m():
    a, b = way((0, 0), (1, 0)), way((0, 1), (1, 1))
    assert [one(meos.edwithin_tgeo_tgeo(a, b, metres)) for metres in (2, 110_000, 111_000)] == [False, False, True]
    assert [one(meos.adwithin_tgeo_tgeo(a, b, metres)) for metres in (2, 111_000)] == [False, True]
    assert one(meos.ever_eq_tbool_bool(meos.tdwithin_tgeo_tgeo(a, b, 2, False, False), True)) is False


@pytest.mark.parametrize("seed", range(6))
def test_tracks_on_the_globe_are_within_a_distance_when_pyproj_says_so(seed):
    random = np.random.default_rng(seed)
    centre, size = [(-74, 40), (179.999, -60), (10, 78)][seed % 3], [0.01, 0.0005][seed % 2]
    a, b = (centre + random.uniform(-size, size, (5, 2)) for _ in "ab")
    moments = np.linspace(0, 400, 8001)
    apart = GEOD.inv(*(np.interp(moments, np.arange(5) * 100, axis) for points in (a, b) for axis in points.T))[2]
    metres = float(np.quantile(apart, 0.3))
    edges = np.diff(np.concatenate([[0], apart <= metres, [0]])).nonzero()[0]
    a, b = (way(*zip((points[:, 0] + 180) % 360 - 180, points[:, 1], strict=True)) for points in (a, b))

    within = meos.tdwithin_tgeo_tgeo(a, b, metres, False, False)
    assert np.ravel(periods(meos.tbool_when_true(within))) == pytest.approx(edges * 0.05, abs=0.25)
    assert one(meos.temporal_duration(within, False)) == timedelta(seconds=400)
    assert periods(meos.temporal_time(meos.tdwithin_tgeo_tgeo(a, b, metres, True, True))) == periods(
        meos.tbool_when_true(within)
    )
    assert [one(meos.edwithin_tgeo_tgeo(a, b, max(apart.min() + more, 0))) for more in (-1, 1)] == [False, True]


def test_a_track_on_the_globe_is_near_a_point_for_as_long_as_it_takes_to_pass():
    passing = meos.tdwithin_tgeo_geo(way((-0.01, 0), (0.01, 0)), "Point(0 0)", 111.31949, False, False)
    assert periods(meos.tbool_when_true(passing)) == [pytest.approx((45, 55), abs=1e-3)]


def test_tracks_with_no_time_in_common_have_no_distance():
    a, b = way((0, 0), (1, 0)), meos.temporal_shift_time(way((0, 0), (1, 0)), "1h")
    assert (one(meos.nad_tgeo_tgeo(a, b)), one(meos.edwithin_tgeo_tgeo(a, b, 5))) == (None, None)
    assert one(meos.nad_tint_tint("1@2000-01-01", "1@2000-01-02")) is None


def test_the_distance_to_a_point_has_its_closest_approach():
    assert one(meos.tfloat_min_value(meos.tdistance_tgeo_geo(flat((-10, 0), (30, 0)), "Point(0 1)"))) == 1
    on_the_globe = meos.tdistance_tgeo_geo(way((-0.01, 0), (0.03, 0)), "Point(0 0.001)")
    assert one(meos.tfloat_min_value(on_the_globe)) == pytest.approx(GEOD.inv(0, 0, 0, 0.001)[2])


@pytest.mark.parametrize(
    "call",
    [
        lambda track: meos.tgeo_at_geom(track, shapely.box(0, -1, 1, 1)),
        lambda track: meos.tgeo_minus_geom(track, shapely.box(0, -1, 1, 1)),
        lambda track: meos.tpoint_at_geom(track, shapely.box(0, -1, 1, 1), None),
        lambda track: meos.tintersects_tgeo_geo(track, shapely.box(0, -1, 1, 1), False, False),
        lambda track: meos.tdisjoint_tgeo_tgeo(track, track, False, False),
        lambda track: meos.tgeo_at_stbox(track, meos.tspatial_to_stbox(track), True),
        lambda track: meos.tgeo_stboxes(track),
        lambda track: meos.tpoint_at_value(track, "Point(0 0)"),
    ],
)
def test_what_is_wrong_on_the_globe_is_refused_and_works_on_the_plane(call):
    assert "geodetic=False" in one(meos.failure(call(way((-1, 0), (3, 0)))))
    with pytest.warns(wl.WakelineWarning, match="geodetic=False"):
        assert one(call(way((-1, 0), (3, 0)))) is None
    assert one(call(flat((-1, 0), (3, 0)))) is not None


@pytest.mark.parametrize("lat", [60, -60])
def test_a_box_holds_the_bulge_of_a_great_circle(lat):
    track = way((-60, lat), (60, lat))
    lats = [lat, *(y for _, y in Geod(a=1, f=0).npts(-60, lat, 60, lat, 1))]
    box = meos.tspatial_to_stbox(track)
    assert [one(meos.stbox_ymin(box)), one(meos.stbox_ymax(box))] == pytest.approx(sorted(lats))
    assert one(meos.overlaps_tspatial_stbox(track, f"GEODSTBOX X((-1, {lat * 1.2}), (1, {lat * 1.25}))")) is True
    assert "geog_to_geom" in one(meos.failure(meos.geo_to_stbox(meos.geog_in("Linestring(-60 60, 60 60)", -1))))


def test_a_box_holds_a_track_across_the_antimeridian():
    assert one(meos.overlaps_stbox_tspatial("GEODSTBOX X((175, -1), (176, 1))", way((170, 0), (-170, 0)))) is True


def test_a_track_that_ends_on_its_own_way_loses_no_visit():
    track = flat((2e-5, 2e-5), (0, 2e-5), (0, 0), (1e-5, 0), (1e-5, 2e-5))
    assert periods(meos.temporal_time(meos.tgeo_at_geom(track, shapely.box(-2, -2, 2, 2)))) == [(0, 400)]


def test_a_visit_of_several_segments_is_one_period():
    track, zone = flat((0, 0), (0, 1), (1, 1), (1, 0), (0, 0), (0, -9)), shapely.box(-2, -2, 2, 2)
    inside = [pytest.approx((0, 400 + 200 / 9))]
    assert periods(meos.temporal_time(meos.tgeo_at_geom(track, zone))) == inside
    assert periods(meos.tbool_when_true(meos.tintersects_tgeo_geo(track, zone, False, False))) == inside
    assert periods(meos.temporal_time(meos.tgeo_minus_geom(track, zone))) == [pytest.approx((400 + 200 / 9, 500))]


def test_real_tracks_are_in_a_zone_for_as_long_as_shapely_finds():
    day = pl.read_parquet(HARBOUR)
    tracks, zone = wl.read(day).tracks(max_gap=None), shapely.box(-74.05, 40.66, -73.98, 40.70)
    inside = meos.temporal_duration(meos.tgeo_at_geom(pl.col("trajectory"), zone), False)
    found = tracks.trajectories("1d", geodetic=False).select(inside).collect().to_series().sum()

    before = pl.col("lon", "lat", "time").shift().over("id", "track").name.suffix("0")
    steps = tracks.collect().with_columns(before).drop_nulls("time0")
    ends = steps.select("lon0", "lat0", "lon", "lat").to_numpy().reshape(-1, 2, 2)
    lines, share = shapely.linestrings(ends), shapely.intersects_xy(zone, ends[:, 0]).astype(float)
    np.divide(shapely.length(lines & zone), shapely.length(lines), out=share, where=shapely.length(lines) > 0)
    assert found.total_seconds() == pytest.approx(
        share @ (steps["time"] - steps["time0"]).dt.total_seconds().to_numpy(), abs=0.01
    )


def test_a_constant_is_not_overwritten_by_the_row_before():
    rows = pl.DataFrame({"scale": [shapely.Point(2, 2).wkb] * 3})
    scaled = meos.tgeo_scale(meos.tgeompoint_in("Point(1 1)@2000-01-01"), pl.col("scale"), None)
    assert rows.select(meos.geo_as_text(meos.tgeo_start_value(scaled), 3)).to_series().to_list() == ["POINT(2 2)"] * 3


def test_a_geography_stays_one_in_a_column_that_shapely_can_read():
    places = pl.select(a=meos.geog_in("Point(0 0)", -1), b=meos.geom_in("SRID=4326;Point(0 0)", -1))
    assert shapely.from_wkb(places["a"][0]) == shapely.Point(0, 0)
    made = places.select(meos.stbox_isgeodetic(meos.geo_to_stbox(pl.col(name))) for name in "ab")
    assert made.row(0) == (True, False)


def test_a_geometry_takes_its_frame_from_the_track_beside_it():
    metres = pytest.approx(GEOD.inv(0, 0, 0, 1)[2])
    assert one(meos.nad_tgeo_geo(way((0, 0), (0, 0)), shapely.Point(0, 1))) == metres
    assert one(meos.geog_distance("Point(0 0)", "Point(0 1)")) == metres
