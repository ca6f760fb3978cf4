"""An exit counts once the object is `jitter` outside, has been outside for `max_gap`, or is heard of no more."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import shapely
from feeds import Posing
from harness import EPOCH, fixes, fleet, seconds, strip, timeline, track
from journey_answers import periods
from zone_answers import metres_from

import wakeline as wl

METRE = 1 / 111_319.49
YARD = strip(0, 0.01)
GATE = shapely.LineString([(0, -0.01), (0, 0.01)])


def east(*points, **options):
    """A track on the equator, from (seconds, metres east of the yard's west side)."""
    return track(*((time, metres * METRE, 0) for time, metres in points), **options)


def beside_a_clock(*points, until=6000):
    clocks = (fixes(*((time, 50, 50) for time in range(0, until + 1, 100)), id=name) for name in "xy")
    return pl.concat([fixes(*((time, metres * METRE, 0) for time, metres in points)), *clocks]).sort("time")


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([(100, -10), (200, 10)], []),
        ([(100, -24), (200, -24), (300, 24)], []),
        ([(100, -10), (200, -26), (300, 26)], [("exit", 50), ("enter", 250)]),
        ([(100, -10), (200, 10), (300, -90)], [("exit", 210)]),
        ([(100, -10), (500, -10), (700, 10)], []),
        ([(100, -10), (600, -10), (800, 10)], [("exit", 50), ("enter", 700)]),
        ([(100, -10)], [("exit", 50)]),
        ([(100, -10), (900, 10)], [("exit", 50), ("enter", 900)]),
        ([(900, -10), (1000, 10)], []),
        ([(900, -10), (1000, -30)], [("exit", 900)]),
    ],
)
def test_when_an_exit_counts(run, after, expected):
    assert timeline(run(east((-10, 10), (0, 10), *after, max_gap=600).geofence(YARD)))[1:] == expected


@pytest.mark.parametrize(("width", "events"), [(48, 2), (52, 4)])
def test_an_excursion_between_two_fixes_is_measured_too(run, width, events):
    halves = shapely.MultiPolygon([strip(0, 100 * METRE), strip((100 + width) * METRE, 300 * METRE)])
    assert run(east((0, -100), (100, 400)).geofence(halves)).height == events


def test_an_exit_that_was_in_doubt_has_the_columns_of_its_crossing(run):
    rows = fixes(*((100 * n, metres * METRE, 0) for n, metres in enumerate([10, -10, -12, -11, -50])))
    events = run(wl.read(rows.with_row_index("n")).tracks().geofence(YARD, keep="n"))
    assert events.select("event", "n", "crossed").rows() == [("enter", 0, False), ("exit", 1, True)]
    assert events["lon"][1] == pytest.approx(0, abs=1e-12)


def test_the_way_across_the_antimeridian_is_measured(run):
    points = [(100 * n, lon, 0) for n, lon in enumerate([179.9998, -179.9999, 179.9998, -179.999])]
    assert [event for event, _ in timeline(run(track(*points).geofence(strip(179.9, 179.9999))))] == ["enter", "exit"]


def _loiterers(shape, seed):
    """Objects that wander about a shape's outline, and now and then fall silent."""
    random, objects = np.random.default_rng(seed), {}
    for name, start in zip("abcdef", shapely.get_coordinates(shape)[::-1], strict=False):
        steps = np.where(random.random(120) < 0.03, 700, random.integers(20, 200, 120))
        way = 35 * np.sin(random.normal(0, 0.3, (120, 2)).cumsum(0)) + random.normal(0, 6, (120, 2))
        places = start + way * METRE * (1 / np.cos(np.radians(start[1])), 1)
        objects[name] = list(zip(steps.cumsum().tolist(), *places.T, strict=True))
    return objects


def _without_short_excursions(events, objects, shape, radius):
    """Pure geometry's events, less each exit and return between which the object is seen to stay within 25 m."""
    kept = []
    for (name,), own in events.group_by("id"):
        times, lon, lat = np.array(objects[name]).T
        moments, dropped = own["time"].dt.epoch("us").to_numpy() / 1e6 - EPOCH.timestamp(), []
        for out in range(1, own.height - 1, 2):
            left, back = moments[out : out + 2]
            if back - left > 600 or ((np.diff(times) > 600) & (times[1:] > left) & (times[1:] <= back)).any():
                continue
            samples = np.r_[np.linspace(left, back, 30), times[(times > left) & (times < back)]]
            if metres_from(shape, np.interp(samples, times, lon), np.interp(samples, times, lat)).max() < radius + 25:
                dropped += [out, out + 1]
        kept.append(own.filter(~pl.int_range(pl.len()).is_in(dropped)))
    return pl.concat(kept).sort("id", "time")


COMB = shapely.transform(
    shapely.Polygon([(0, 0), (90, 0), (90, 80), (70, 80), (60, 20), (20, 20), (10, 80), (0, 80)]),
    lambda xy: xy * METRE * (2, 1) + (11, 60),
)


@pytest.mark.parametrize(("shape", "radius"), [(COMB, None), (shapely.LineString(COMB.exterior.coords[:3]), 12)])
def test_events_are_those_of_pure_geometry_less_the_short_excursions(run, shape, radius):
    objects = _loiterers(shape, 1)
    pure = fleet(objects, max_gap=600, jitter=0).geofence([shape], radius=radius).collect()
    expected = _without_short_excursions(pure, objects, shape, radius or 0)
    tracks = fleet(objects, max_gap=600)
    assert 20 < expected.height < 0.7 * pure.height
    assert run(tracks.geofence([shape], radius=radius)).sort("id", "time").equals(expected)
    visits = run(tracks.visits([shape], radius=radius)).sort("id", "start_time")
    assert visits["start_time"].equals(expected.filter(event="enter")["time"])
    assert visits.filter("departure_seen")["end_time"].equals(expected.filter("crossed", event="exit")["time"])


@pytest.mark.parametrize(
    ("metres", "expected"),
    [
        ([-50, 10, -10, 10, -10, 10, 50], [("right", 450)]),
        ([-50, 10, -10, 10, -50], []),
        ([-50, 50, -50], [("right", 50), ("left", 150)]),
        ([-10, 10], [("right", 50)]),
    ],
)
def test_wavering_over_a_gate_is_one_crossing_or_none(run, metres, expected):
    found = run(east(*((100 * n, each) for n, each in enumerate(metres))).gates(GATE))
    assert list(zip(found["direction"], seconds(found["time"]), strict=True)) == expected


def test_an_excursion_belongs_to_its_visit(run):
    tracks = east((0, -50), (20, 50), (40, -10), (60, -20), (80, 30), (100, -70))
    visits = run(tracks.visits(YARD))
    assert periods(visits) == [(10, 86, "left")]
    assert visits["distance_m"].item() == pytest.approx(50 + 60 + 10 + 50 + 30, abs=1e-3)
    assert seconds(run(tracks.overstays(YARD, "45s"))["time"]) == [55]


def test_a_gap_that_ends_just_outside_belongs_to_its_visit(run):
    visits = run(east((0, 10), (100, 10), (5100, -10), (5200, 10), (5300, -90)).visits(YARD))
    assert periods(visits) == [(0, 5210, "left")]
    assert visits["unseen_s"].item() == 5000


def test_speed_is_judged_along_a_road_that_the_outline_follows(run):
    road = track(*((5 * n, (-1) ** n * 3 * METRE, 100 * n * METRE) for n in range(20)))
    assert run(road.speeding(strip(0, 0.01, 0.1), "50km/h"))["speed_mps"].to_list() == pytest.approx([20], abs=0.2)


def test_a_parked_receiver_adds_nothing_to_a_visit(run):
    random = np.random.default_rng(0)
    parked = [(100 + 60 * n, 500 + random.normal(0, 4)) for n in range(300)]
    visits = run(east((0, -100), *parked, (18_200, -100)).visits(YARD))
    assert visits["distance_m"].item() == pytest.approx(1000, abs=40)


@pytest.mark.parametrize(("margin", "end"), [("5m", 275), ("15m", 350), ("60m", 440)])
def test_a_leave_margin_sets_where_the_visit_ends(run, margin, end):
    tracks = east((0, 10), (100, -10), (200, 10), (300, -10), (400, -20), (500, -120))
    assert periods(run(tracks.visits(YARD, leave_margin=margin))) == [(0, end, "left")]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [(strip(-METRE, 0.01), []), (strip(20 * METRE, 0.01), [50, 375]), (strip(-0.01, 0.01), []), (None, [50])],
)
def test_an_exit_in_doubt_is_judged_against_the_zone_as_it_is_redrawn(run, shape, expected):
    change = {"time": [EPOCH + timedelta(seconds=150)], "zone": "yard", "geometry": [shape and shape.wkt]}
    changes = wl.read(pl.DataFrame(change, schema_overrides={"geometry": pl.String}))
    events = run(east((0, 10), (100, -10), (300, -10), (400, 30)).geofence({"yard": YARD}, changes=changes))
    assert seconds(events["time"])[1:] == expected


def test_an_exit_before_a_silence_is_heard_of_while_the_feed_is_open():
    feed = Posing(rows=beside_a_clock((0, 10), (100, -10)), ends=False, lateness=0)
    events = iter(wl.read(feed).tracks().geofence(YARD).filter(pl.col("event") == "exit"))
    assert timeline(next(events)) == [("exit", 50)]


@pytest.mark.parametrize(
    ("step", "points", "window"),
    [
        (lambda tracks: tracks.geofence(YARD).filter(pl.col("event") == "exit"), [(100, -10), (500, -10)], 500),
        (lambda tracks: tracks.visits(YARD), [(100, -10), (500, -10)], 500),
        (lambda tracks: tracks.visits(YARD), [(100, 10)], 2500),
        (lambda tracks: tracks.visits(YARD), [(100, 10), (2000, -100)], 1400),
        (lambda tracks: tracks.visits(YARD, min_absence=1000), [(100, -90)], 1000),
        (lambda tracks: tracks.overstays(YARD, 1000), [(100, 10)], 1000),
    ],
)
def test_a_row_that_is_settled_late_counts_max_gap_before_that(run, step, points, window):
    tracks = wl.read(beside_a_clock((0, 10), *points)).tracks(max_gap=600, forget_after=3000)
    assert seconds(run(step(tracks).window("100s").agg(pl.len()))["window_start"]) == [window]


@pytest.mark.parametrize(
    "step",
    [
        lambda tracks: tracks.geofence([COMB]),
        lambda tracks: tracks.gates([COMB]),
        lambda tracks: tracks.visits([COMB], min_absence="12min", leave_margin="8m", early=True),
        lambda tracks: tracks.overstays([COMB], "5min"),
        lambda tracks: tracks.speeding([COMB], "0.05m/s", over="5min"),
    ],
)
def test_a_window_that_follows_misses_no_row(run, step):
    found = step(fleet(_loiterers(COMB, 2), max_gap=300, forget_after=650))
    assert run(found.window("10s").agg(pl.len()))["len"].sum() == found.collect().height > 5
