import numpy as np
import polars as pl
import pytest
import shapely
from harness import seconds, strip, track
from period_answers import trucks

import wakeline as wl

METRES_PER_DEGREE = 111_319.49
PORTS = {"A": strip(-0.001, 0.004), "B": strip(0.012, 0.017), "B2": strip(0.015, 0.02), "C": strip(0.026, 0.04)}


def legs(voyages):
    times = seconds(voyages["start_time"]), seconds(voyages["end_time"])
    return list(zip(voyages["origin"], voyages["destination"], *times, voyages["ended"], strict=True))


def between_visits(visits, last_fix, last_time):
    """From one track's visits: the times at which it is in none, after the first."""
    found, origin, left = [], None, None
    for visit in visits.sort("start_time").to_dicts():
        if origin and visit["start_time"] > left:
            found.append((origin, visit["zone"], left, visit["start_time"], "left"))
        if not origin or visit["end_time"] > left:
            origin, left = visit["zone"], visit["end_time"]
    if origin and last_fix > left:
        found.append(
            (origin, None, left, last_fix, "open" if (last_time - last_fix).total_seconds() <= 300 else "silent")
        )
    return found


@pytest.mark.parametrize(
    "rules", [{}, {"lasting": "2min"}, {"lasting": "1min", "min_absence": "10min", "leave_margin": "200m"}]
)
def test_voyages_fill_the_time_between_visits(run, rules):
    table = trucks(4, count=6)
    tracks = wl.read(table).tracks(max_gap="5min", trust_positions=True)
    voyages, visits = run(tracks.voyages(PORTS, **rules), close=True), tracks.visits(PORTS, **rules).collect()
    assert voyages.height > 5
    for (id,), own in table.group_by("id"):
        found = voyages.filter(id=id).sort("start_time")
        expected = between_visits(visits.filter(id=id), own["time"].max(), table["time"].max())
        assert found.select("origin", "destination", "start_time", "end_time", "ended").rows() == expected
        times, steps = np.array(seconds(own["time"])), own["lon"].diff().abs().fill_null(0) * METRES_PER_DEGREE
        waits = np.diff(times, prepend=times[0])
        for column, totals in (("distance_m", steps.cum_sum()), ("unseen_s", (waits * (waits > 300)).cumsum())):
            start, end = (np.interp(seconds(found[each]), times, totals) for each in ("start_time", "end_time"))
            assert found[column].to_list() == pytest.approx(end - start, abs=0.05)


def test_a_short_call_does_not_end_a_voyage_and_an_early_row_comes_at_departure(run):
    ship = track((0, 0.001, 0), (900, 0.002, 0), (1200, 0.032, 0), (2400, 0.033, 0), jitter=0)
    ports = pl.DataFrame(
        {"name": list(PORTS), "geometry": shapely.to_wkt(list(PORTS.values())).tolist(), "flag": [1, 2, 3, 4]}
    )
    voyages = run(ship.voyages(ports, lasting="10min", early=True, zone_keep="flag"))
    assert legs(voyages) == [("A", None, 920, 920, "open"), ("A", "C", 920, 1140, "left")]
    assert voyages.select("origin_flag", "destination_flag").rows() == [(1, None), (1, 4)]


def test_a_voyage_ends_where_its_track_is_forgotten(run):
    points = (0, 0.002, 0), (100, 0.006, 0), (9000, 0.03, 0), (9100, 0.022, 0), (9200, 0.018, 0)
    voyages = run(track(*points, forget_after="1h", jitter=0).voyages(PORTS))
    assert legs(voyages) == [("A", None, 50, 100, "silent"), ("C", "B2", 9050, 9150, "left")]
