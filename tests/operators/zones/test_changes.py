"""Zones that hold for a time or for some objects, and zones from a second stream."""

import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import shapely
from harness import EPOCH, fleet, seconds, strip, timeline, track

import wakeline as wl

EASTWARD = [(time, time * 1e-4, 0) for time in range(0, 101, 20)]
PARKED = [(time, 0.005, 0) for time in range(0, 101, 20)]


def at(time):
    return None if time is None else EPOCH + timedelta(seconds=time)


def changes(*rows):
    times, names, shapes = zip(*rows, strict=True)
    written = pl.Series([getattr(shape, "wkt", shape) for shape in shapes], dtype=pl.String)
    return wl.read(pl.DataFrame({"time": [at(time) for time in times], "zone": names, "geometry": written}))


@pytest.mark.parametrize(
    ("opens", "closes", "expected"),
    [
        (None, None, [("enter", 30, True), ("exit", 70, True)]),
        (45, 55, [("enter", 45, False), ("exit", 55, False)]),
        (40, 60, [("enter", 40, False), ("exit", 60, False)]),
        (10, 65, [("enter", 30, True), ("exit", 65, False)]),
        (75, None, []),
        (None, 25, []),
    ],
)
def test_a_zone_holds_for_a_period(run, opens, closes, expected):
    zones = pl.DataFrame(
        {"opens": [at(opens)], "closes": [closes and at(closes).isoformat()], "geometry": [strip(0.003, 0.007).wkb]}
    )
    events = run(track(*EASTWARD).geofence(zones, valid_from="opens", valid_until="closes"))
    assert [(*each, crossed) for each, crossed in zip(timeline(events), events["crossed"], strict=True)] == expected


@pytest.mark.parametrize("ids", [("1", "2", "3"), (1, 2, 3)])
@pytest.mark.parametrize("permits", [["1, 3", None, "9", "2"], [[1, 3], [], [9], [2]]])
def test_a_zone_holds_for_certain_objects(run, ids, permits):
    zones = pl.DataFrame({"name": list("wxyz"), "for": permits, "geometry": [strip(0, 0.01).wkt] * 4})
    events = run(fleet(dict.fromkeys(ids, PARKED)).geofence(zones, valid_for="for"))
    assert sorted(f"{zone}{id}" for id, zone in events.select("id", "zone").rows()) == [
        "w1",
        "w3",
        "x1",
        "x2",
        "x3",
        "z2",
    ]


def test_a_time_that_cannot_be_read_is_refused():
    zones = pl.DataFrame({"name": ["quay"], "opens": ["soon"], "geometry": [strip(0, 1).wkt]})
    with pytest.raises(wl.WakelineError, match=r"zone 'quay' has 'soon' for 'opens'. Write a time"):
        track(*PARKED).geofence(zones, valid_from="opens").collect()


def test_a_fence_drawn_round_a_parked_vehicle_is_no_arrival(run):
    drawn = changes((30, "yard", strip(0, 0.01)), (50, "yard", strip(0.004, 0.02)), (70, "yard", None))
    events, visits = run(track(*PARKED).geofence(drawn)), run(track(*PARKED).visits(drawn))
    assert timeline(events) == [("enter", 30), ("exit", 70)]
    assert not events["crossed"].any()
    assert visits.select("duration_s", "arrival_seen", "departure_seen").rows() == [(40, False, False)]


def test_changes_may_be_json_lines_with_geojson_objects(run, tmp_path):
    shapes = {10: strip(0, 0.01), 30: None, 50: shapely.MultiPolygon([strip(0, 0.01)])}
    rows = (
        {"time": at(time).isoformat(), "name": "yard", "geometry": shape and shape.__geo_interface__}
        for time, shape in shapes.items()
    )
    (tmp_path / "changes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    events = run(track(*PARKED).geofence(wl.read(tmp_path / "changes.jsonl")))
    assert timeline(events) == [("enter", 10), ("exit", 30), ("enter", 50)]


def test_changes_replace_the_zones_of_a_file(run):
    zones = {"moved": strip(0.001, 0.005), "kept": strip(0.0025, 0.0095)}
    events = run(track(*EASTWARD).geofence(zones, changes=changes((35, "moved", strip(0.007, 0.009)))))
    assert timeline(events.filter(zone="moved")) == [("enter", 10), ("exit", 35), ("enter", 70), ("exit", 90)]
    assert timeline(events.filter(zone="kept")) == [("enter", 25), ("exit", 95)]


def test_a_bad_change_is_set_aside_and_the_zone_stands(run):
    bad = ["POLYGON ((0 0, 1 1, 1 0, 0 1, 0 0))", "nonsense", "POINT (0 0)", "POLYGON ((0 0, 1 95, 1 0, 0 0))"]
    drawn = changes(
        (10, "yard", shapely.to_geojson(strip(0, 0.01))), *((30, "yard", each) for each in bad), (40, None, strip(0, 1))
    )
    assert timeline(run(track(*PARKED).geofence(drawn))) == [("enter", 10)]
    assert run.summary.set_aside == {"invalid zone": 5}


@pytest.mark.parametrize(
    ("opening", "core", "closing"),
    [
        ("GEOMETRYCOLLECTION (", strip(0, 1).wkt, ")"),
        ("010700000001000000", strip(0, 1).wkb_hex, ""),
        ('{"type": "GeometryCollection", "geometries": [', shapely.to_geojson(strip(0, 1)), "]}"),
    ],
    ids=["wkt", "wkb", "json"],
)
def test_a_shape_nested_without_end_is_set_aside(run, opening, core, closing):
    drawn = changes(*((10, str(depth), opening * depth + core + closing * depth) for depth in (20, 100_000)))
    assert run(track(*PARKED).geofence(drawn))["zone"].to_list() == ["20"]
    assert run.summary.set_aside == {"invalid zone": 1}


def test_moving_circles_give_the_same_microseconds_in_any_batches(run):
    random = np.random.default_rng(6)
    lon, lat = 2e-4 * random.normal(0, 1, (2, 600)).cumsum(1)
    centres = np.c_[lon, lat][::4] + random.normal(0, 5e-4, (150, 2))
    drawn = changes(*((4000 * n, str(n % 40), shapely.Point(centre)) for n, centre in enumerate(centres)))
    events = run(track(*zip(range(0, 600_000, 1000), lon, lat, strict=True)).geofence(drawn, radius="60m"))
    assert events["crossed"].sum() > 400


def test_moving_zones_agree_with_testing_each_moment(run):
    random, times = np.random.default_rng(5), np.arange(0, 6000, 60)
    lon, lat = 0.02 * np.sin(random.normal(0, 0.4, (2, 100)).cumsum(1))
    drawn = [
        (
            int(time),
            str(random.integers(3)),
            shapely.Point(random.uniform(-0.02, 0.02, 2)).buffer(0.018) if random.random() < 0.8 else None,
        )
        for time in np.sort(random.choice(6000, 60, replace=False))
    ]
    events = run(track(*zip(times.tolist(), lon, lat, strict=True), max_gap=100, jitter=0).geofence(changes(*drawn)))
    assert events.height > 40
    for zone in "012":
        moments = seconds(events.filter(zone=zone)["time"])
        for time in np.arange(0.37, 5940, 5):
            shape = next((shape for since, name, shape in drawn[::-1] if name == zone and since <= time), None)
            inside = shapely.intersects_xy(shape, np.interp(time, times, lon), np.interp(time, times, lat))
            assert inside == (np.searchsorted(moments, time) % 2 == 1)
