from datetime import timedelta

import journey_answers as answers
import numpy as np
import polars as pl
import pytest
from feeds import Posing
from harness import fixes, fleet, seconds, track
from journey_answers import periods

import wakeline as wl

TWO_STOPS = [(0, 0, 0), (150, 0, 0), (300, 0, 0), (400, 0.01, 0), (550, 0.01, 0), (700, 0.01, 0)]


def test_the_last_stop_and_the_one_that_adjoins_another_are_found(run):
    stops = run(track(*TWO_STOPS).stops("50m", "300s"))
    assert periods(stops) == [(0, 300, "left"), (400, 700, "open")]
    assert stops.select("lon", "lat", "unseen_s").rows() == [(0, 0, 0), (0.01, 0, 0)]
    trips = run(track(*TWO_STOPS).trips("50m", "300s"))
    assert periods(trips) == [(300, 400, "left")]
    assert trips["length_m"].item() == pytest.approx(1113.2, abs=0.05)


@pytest.mark.parametrize(("lon", "lat"), [(10, 55), (179.9995, -40), (30, 89)])
def test_stops_are_those_of_the_definition(run, lon, lat):
    points = answers.wanderers(7, lon, lat)
    stops = run(fleet(points).stops("60m", "5min")).sort("id", "start_time")
    expected = [(id, each[a : b + 1]) for id, each in points.items() for a, b in answers.stops(each, 60, 300)]
    assert len(expected) > 10
    assert [(id, *period[:2]) for id, period in zip(stops["id"], periods(stops), strict=True)] == [
        (id, members[0][0], members[-1][0]) for id, members in expected
    ]
    places = [answers.centre(members)[1:] for _, members in expected]
    np.testing.assert_allclose(stops.select("lon", "lat").to_numpy(), places, atol=1e-9, rtol=0)
    steps = [np.diff([time for time, *_ in members]) for _, members in expected]
    assert stops["unseen_s"].to_list() == [each[each > 1800].sum() for each in steps]


@pytest.mark.parametrize("seed", range(3))
def test_a_ship_that_swings_about_as_wide_as_the_radius(run, seed):
    random, times = np.random.default_rng(seed), np.arange(500)
    swing = np.linspace(27, 20, 500)[:, None] * np.c_[np.cos(times / 9), np.sin(times / 9)]
    places = (swing + random.normal(0, 2, swing.shape)) / 111_000
    points = list(zip(times.tolist(), *places.T.tolist(), strict=True))
    expected = answers.stops(points, 50, 100)
    assert expected[0][0] > 20
    assert [period[:2] for period in periods(run(track(*points).stops("50m", "100s")))] == expected


def test_a_stop_astride_the_antimeridian_is_placed_there(run):
    stops = run(track((0, 179.9999, 0), (200, -179.9998, 0), (400, -179.9998, 0)).stops("50m", "5min"))
    assert stops["lon"].to_list() == pytest.approx([-179.9999], abs=1e-9)


def test_a_tracker_that_sleeps_while_parked_is_in_one_stop(run):
    parked = track((0, -0.01, 0), (60, 0, 0), (7260, 0.0001, 0), (7320, 0.01, 0))
    stops = run(parked.stops("50m", "1h"))
    assert periods(stops) == [(60, 7260, "left")]
    assert stops["unseen_s"].item() == 7200


def test_a_stop_is_silent_unless_its_end_is_seen(run):
    stay = [(0, 0, 0), (400, 0, 0)]
    objects = {"away": [*stay, (9000, 0.1, 0)], "gone": stay, "here": [*stay, (8000, 0, 0)]}
    stops = run(fleet(objects).stops("50m", "5min")).sort("id")
    assert periods(stops) == [(0, 400, "silent"), (0, 400, "silent"), (0, 8000, "open")]


def test_no_stop_spans_the_time_in_which_a_track_is_forgotten(run):
    times = [0, 400, 10_000, 10_100, 20_000, 20_400]
    stops = run(track(*((time, 0, 0) for time in times), forget_after="1h").stops("50m", "5min"))
    assert periods(stops) == [(0, 400, "silent"), (20_000, 20_400, "open")]


def test_an_early_stop_comes_when_it_has_lasted_long_enough(run):
    stops = run(track((0, 0, 0), (300, 0, 0), (900, 0, 0), (960, 0.01, 0)).stops("50m", "5min", early=True))
    assert periods(stops) == [(0, 300, "open"), (0, 900, "left")]


def test_an_early_stop_is_heard_of_while_the_feed_is_still_open():
    feed = Posing(rows=fixes(*((time, 0, 0) for time in range(0, 420, 60))), ends=False, lateness=0)
    assert periods(next(iter(wl.read(feed).tracks().stops("50m", "5min", early=True)))) == [(0, 300, "open")]


def test_kept_columns_are_as_they_stood_at_the_end_of_the_stop(run):
    rows = fixes(*TWO_STOPS).with_columns(state=pl.Series(["a", "b", None, "c", None, None]))
    assert run(wl.read(rows).tracks().stops("50m", "5min", keep="state"))["state"].to_list() == ["b", "c"]


@pytest.mark.parametrize("step", ["stops", "trips"])
def test_a_window_that_follows_misses_no_period(run, step):
    found = getattr(fleet(answers.wanderers(3)), step)("60m", "5min", early=True)
    counted = run(found.window("10min").agg(pl.len()))
    expected = found.collect()["end_time"].dt.truncate("10m").value_counts().sort("end_time")
    assert counted.select("window_start", "len").rows() == expected.rows()


@pytest.mark.parametrize(
    ("name", "count"), [("us-coast-2020-06-30.parquet", 2816), ("new-york-2020-12-week.parquet", 1699)]
)
def test_the_stops_in_real_ais(real, name, count):
    assert wl.read(real(name)).tracks().stops("100m", "10min").collect(batch_rows=30_000).height == count


@pytest.mark.filterwarnings("ignore")
def test_movingpandas_finds_the_same_stops_where_they_are_clear_cut(run):
    movingpandas = pytest.importorskip("movingpandas")
    random, moving = np.random.default_rng(0), np.repeat([1, 0, 1, 0, 1], [5, 12, 6, 20, 4])
    lons = moving.cumsum() * 0.005 + random.normal(0, 3e-5, len(moving))
    rows = fixes(*((60 * n, lon, 50) for n, lon in enumerate(lons)))
    trajectory = movingpandas.Trajectory(rows.to_pandas(), 1, t="time", x="lon", y="lat")
    theirs = movingpandas.TrajectoryStopDetector(trajectory).get_stop_points(100, timedelta(minutes=5))
    stops = run(wl.read(rows).tracks().stops("50m", "5min"))
    assert stops.height == 2
    for name in ("start_time", "end_time"):
        assert seconds(stops[name]) == seconds(pl.Series(theirs[name].tolist()))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda tracks: tracks.stops(0, "5min"), "radius: cannot use 0"),
        (lambda tracks: tracks.stops("50m", "5m"), "For minutes, write 5min"),
        (lambda tracks: tracks.trips("50m", 0), "lasting: cannot use 0"),
        (lambda tracks: tracks.stops("50m", "5min", keep="lon").collect(), "cannot keep 'lon'"),
        (lambda tracks: tracks.gaps("8d"), "forgotten after 7d"),
        (lambda _: track((0, 0, 0), max_gap=None).gaps(), "Give longer_than"),
        (lambda tracks: tracks.loitering("1kn", "1h", over="1us"), "Give at least 1s"),
        (lambda tracks: tracks.resample(0), "every: cannot use 0"),
        (lambda tracks: tracks.smooth(step_variance=-1), "step_variance: cannot use -1"),
        (lambda tracks: tracks.smooth(drift=1e200), "between 1e-9 and 1e9"),
    ],
)
def test_bad_options_are_refused(build, message):
    with pytest.raises(wl.WakelineError, match=message):
        build(track(*TWO_STOPS))
