"""A job that is given other zones or options goes on from what it knows."""

import polars as pl
import pytest
import shapely
from harness import fixes, seconds, strip
from journey_answers import periods
from runtime.test_upgrades import here, suspend, upgrade, written  # noqa: F401

import wakeline as wl
from wakeline.demo import HARBOUR

YARD = strip(0, 0.01)


def test_a_new_zone_leaves_the_events_of_the_old_ones_as_they_were():
    rows = pl.read_parquet(HARBOUR).slice(20_000, 3000)
    old = {"bay": shapely.box(-74.07, 40.62, -74.02, 40.68), "kill": shapely.box(-74.16, 40.63, -74.1, 40.646)}
    new = old | {"island": shapely.box(-74.2, 40.6, -74.05, 40.66)}

    def job(zones):
        return {"out/": wl.read(rows).tracks().geofence(zones)}

    suspend(job(old), after_rows=1500)
    upgrade(job(new), parallelism=3)
    order, added = ["time", "id", "zone"], pl.col("zone") == "island"
    found, undisturbed = written(by=order), job(new)["out/"].collect().sort(order)
    assert found.filter(~added).height > 30
    assert found.filter(~added).equals(undisturbed.filter(~added))
    moment, later = found.filter(added)["time"].min(), pl.col("time") > rows["time"][1600]
    assert rows["time"][1400] < moment < rows["time"][1600]
    assert not found.filter(added, time=moment)["crossed"].any()
    assert found.filter(added, later, "crossed").equals(undisturbed.filter(added, later, "crossed"))


def parked(lon=0.005):
    """Upgraded between its fixes at 400 and 500 s, by the clock of another object."""
    clock = fixes(*((time, 50, 50) for time in range(0, 1001, 10)), id="clock")
    return wl.read(pl.concat([fixes(*((time, lon, 0) for time in range(0, 1001, 100))), clock]).sort("time")).tracks()


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"yard": YARD}, {"yard": strip(0.002, 0.02)}, []),
        ({"yard": YARD}, {"yard": strip(0.006, 0.02)}, ["exit"]),
        ({"yard": strip(0.006, 0.02)}, {"yard": YARD}, ["enter"]),
        ({"yard": YARD, "far": strip(1, 2)}, {"far": strip(1, 2)}, ["exit"]),
        ({"yard": YARD}, {"depot": YARD}, ["exit", "enter"]),
    ],
)
def test_changed_zones_hold_from_the_upgrade(before, after, expected):
    suspend({"out/": parked().geofence(before)})
    upgrade({"out/": parked().geofence(after)})
    events = written(by=["time", pl.col("event") == "enter"]).filter(pl.col("time").dt.minute() > 0)
    assert events["event"].to_list() == expected
    assert not events["crossed"].any()
    assert all(400 < time < 500 for time in seconds(events["time"]))


@pytest.mark.parametrize(
    ("before", "after", "event"),
    [
        ({"far": strip(1, 2)}, {"yard": YARD}, "enter"),
        ({"yard": strip(0.006, 0.02)}, {"yard": YARD}, "enter"),
        ({"yard": YARD}, {"far": strip(1, 2)}, "exit"),
    ],
)
def test_changed_zones_reach_an_object_whose_last_fix_is_at_the_upgrade(before, after, event):
    for day in (0, 1):
        fixes(*((500 * day + time, 0.005, 0) for time in range(0, 500, 100))).write_csv(f"{day}.csv")
    wl.run({"out/": wl.read("0.csv").tracks().geofence(before)}, checkpoints="state")
    upgrade({"out/": wl.read(["0.csv", "1.csv"]).tracks().geofence(after)})
    events = written().filter(pl.col("time").dt.minute() > 0)
    assert events["event"].to_list() == [event]
    assert seconds(events["time"]) == pytest.approx([400], abs=1e-3)


def test_a_restart_remembers_from_when_a_zone_holds():
    suspend({"out/": parked().geofence({"far": strip(1, 2)})})
    job = {"out/": parked().geofence({"far": strip(1, 2), "yard": YARD})}
    suspend(job, after_rows=52, upgrade=True)
    wl.run(job, checkpoints="state")
    (time,) = seconds(written()["time"])
    assert 400 < time < 500


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (lambda tracks, lasting: tracks.visits(YARD, lasting=lasting), [(0, 1000, "open")]),
        (lambda tracks, lasting: tracks.stops("50m", lasting).filter(pl.col("id") == "a"), [(0, 1000, "open")]),
    ],
)
def test_a_period_goes_on_under_another_lasting(step, expected):
    suspend({"out/": step(parked(), "1h")})
    upgrade({"out/": step(parked(), "15min")})
    assert periods(written(by="start_time")) == expected


def test_an_overstay_is_timed_from_before_the_upgrade():
    suspend({"out/": parked().overstays(YARD, "1h")})
    upgrade({"out/": parked().overstays(YARD, 650)})
    assert seconds(written()["time"]) == [650]


def test_stops_of_another_radius_start_afresh():
    suspend({"out/": parked().stops("50m", "2min")})
    upgrade({"out/": parked().stops("80m", "2min")})
    assert periods(written(by="start_time").filter(id="a")) == [(500, 1000, "open")]
