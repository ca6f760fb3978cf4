from itertools import pairwise

import journey_answers as answers
import numpy as np
import polars as pl
import pytest
from harness import fixes, fleet, seconds, strip, timeline, track
from journey_answers import WGS84

import wakeline as wl


def along(points, times):
    """Interpolated lon and lat, the short way round."""
    at, lon, lat = np.array(points).T
    return (np.interp(times, at, np.unwrap(lon, period=360)) + 180) % 360 - 180, np.interp(times, at, lat)


def points_of(rows, id):
    own = rows.filter(id=id)
    return list(zip(seconds(own["time"]), own["lon"], own["lat"], strict=True))


def test_resampling_gives_every_tick_whose_place_is_known(run):
    points = answers.wanderers(1, lon=179.999)
    rows = run(fleet(points).resample("20s"))
    for id, each in points.items():
        known = [(a[0], b[0]) for a, b in pairwise(each) if b[0] - a[0] <= 1800] + [(t, t) for t, *_ in each]
        ticks = sorted({t for start, end in known for t in range(start, end + 1) if t % 20 == 0})
        np.testing.assert_allclose(points_of(rows, id), np.c_[ticks, *along(each, ticks)], atol=1e-9, rtol=0)


def test_a_tick_has_the_columns_of_the_latest_fix(run):
    rows = fixes((0, 0, 0), (25, 0.001, 0), (30, 0.002, 0)).with_columns(state=pl.Series(["a", "b", "c"]))
    assert run(wl.read(rows).tracks().resample("10s"))["state"].to_list() == ["a", "a", "a", "c"]


def test_ticks_further_apart_than_max_gap_are_still_joined(run):
    ticks = track(*((600 * n, 0.001 * n, 0) for n in range(13))).resample("1h")
    assert timeline(run(ticks.geofence(strip(0.002, 0.003)))) == [("enter", 1200), ("exit", 1800)]


def test_a_segment_with_more_ticks_than_fit_in_a_batch():
    rows = track((0, 0, 0), (600, 0.006, 0)).resample("1ms").motion().collect()
    assert rows.height == 600_001
    assert rows["speed_mps"].drop_nulls().is_between(1.1131, 1.1133).all()


@pytest.mark.parametrize(("lon", "lat"), [(10, 55), (179.999, -70), (0, 89.9)])
def test_a_simplified_track_is_within_its_tolerance_at_every_moment(run, lon, lat):
    points = answers.wanderers(6, lon, lat)
    rows = run(fleet(points).simplify("80m"))
    assert rows.height < 300
    for id, each in points.items():
        kept, moments = points_of(rows, id), np.arange(each[0][0], each[-1][0] + 1)
        assert set(kept) <= set(each)
        assert WGS84.inv(*along(each, moments), *along(kept, moments))[2].max() <= 80
        kept_gaps, gaps = ([(a, b) for a, b in pairwise(way) if b[0] - a[0] > 1800] for way in (kept, each))
        assert kept_gaps == gaps


def test_simplifying_keeps_a_pause_on_a_straight_line(run):
    way = [(10 * n, 0.001 * x, 0) for n, x in enumerate([0, 1, 2, 2, 2, 2, 3, 4])]
    assert seconds(run(track(*way).simplify("10m"))["time"]) == [0, 20, 50, 70]


def test_a_long_track_with_no_max_gap_is_simplified_piece_by_piece(run):
    way = [(n, n * 1e-4, 0) for n in range(1200)]
    assert seconds(run(track(*way, max_gap=None).simplify("1m"))["time"]) == [0, 512, 1024, 1199]


@pytest.mark.filterwarnings("ignore")
def test_simplifying_keeps_the_fixes_that_movingpandas_does(run):
    movingpandas = pytest.importorskip("movingpandas")
    places = np.random.default_rng(0).normal(0, 1e-4, (60, 2)).cumsum(axis=0)
    rows = fixes(*((10 * n, lon, lat) for n, (lon, lat) in enumerate(places)))
    # It measures on the plane, so it is given metres.
    flat = rows.with_columns(x=pl.col("lon") * 111_319.49, y=pl.col("lat") * 110_574.28).to_pandas()
    trajectory = movingpandas.Trajectory(flat, 1, t="time", x="x", y="y", crs="EPSG:3857")
    theirs = movingpandas.TopDownTimeRatioGeneralizer(trajectory).generalize(20).df
    assert 5 < len(theirs) < 40
    assert run(wl.read(rows).tracks().simplify("20m"))["lon"].to_list() == theirs["lon"].tolist()


@pytest.mark.parametrize(("noises", "window"), [((15, 0.1, 100, 0), None), ((1, 0, 1, 0.01), 600)])
def test_smoothing_is_a_kalman_filter_that_starts_again_after_gaps_and_in_each_window(run, noises, window):
    points = answers.wanderers(8, count=2)
    noise, drift, initial_speed, step_variance = noises
    smooth = fleet(points).smooth(noise, drift, initial_speed=initial_speed, step_variance=step_variance, window=window)
    rows = run(smooth)
    for id, each in points.items():
        breaks = [b[0] - a[0] > 1800 or (window and a[0] // window != b[0] // window) for a, b in pairwise(each)]
        cuts = [0, *(n + 1 for n, broken in enumerate(breaks) if broken), len(each)]
        expected = [place for a, b in pairwise(cuts) for place in answers.kalman(each[a:b], *noises)]
        np.testing.assert_allclose(rows.filter(id=id).select("lon", "lat").to_numpy(), expected, atol=1e-9, rtol=0)


def test_smoothing_brings_a_noisy_track_nearer_its_true_length_across_the_antimeridian(run):
    errors = np.random.default_rng(0).normal(0, 1e-4, (600, 2))
    noisy = track(*((n, (179.97 + n * 1e-4 + x + 180) % 360 - 180, y) for n, (x, y) in enumerate(errors)))
    assert run(noisy.motion())["odometer_m"][-1] > 12_000
    assert run(noisy.smooth().motion())["odometer_m"][-1] == pytest.approx(599 * 11.132, rel=0.05)


@pytest.mark.parametrize(("step", "option"), [("resample", "20s"), ("simplify", "30m"), ("smooth", "10m")])
def test_later_steps_see_the_new_fixes_as_if_they_had_been_read(run, step, option):
    options = {"forget_after": "50min"}
    reshaped = getattr(fleet(answers.wanderers(9), **options), step)(option)
    read_again = wl.read(reshaped.collect().drop("track")).tracks(**options)
    for later in (lambda tracks: tracks.motion(), lambda tracks: tracks.gaps("100s")):
        assert (
            run(later(reshaped))
            .sort("id", maintain_order=True)
            .equals(later(read_again).collect().sort("id", maintain_order=True))
        )
