import numpy as np
import pytest
import shapely
from harness import fleet, seconds, strip
from proximity_answers import metres, micros, wanderers, ways

import wakeline as wl


def periods(rows):
    return list(zip(seconds(rows["start_time"]), seconds(rows["end_time"]), rows["ended"], strict=True))


def abreast(*points):
    return fleet({"a": [(time, lon, 0) for time, lon in points], "b": [(time, lon, 0.0005) for time, lon in points]})


def test_speeding_up_ends_an_encounter_and_slowing_down_starts_one(run):
    tracks = abreast((0, 0), (100, 0.0005), (200, 0.001), (300, 0.01), (400, 0.02), (500, 0.0205))
    assert periods(run(tracks.encounters("500m", slower_than="2kn"))) == [(0, 200, "left"), (400, 500, "open")]


def test_time_in_a_zone_does_not_count(run):
    zones = [strip(0.002, 0.004), strip(0.002, 0.005), strip(0.003, 0.0035), strip(0.007, 0.008)]
    met = run(abreast((0, 0), (75, 0.0075), (100, 0.01)).encounters("500m", outside=zones))
    assert periods(met) == [(0, 20, "left"), (50, 70, "left"), (80, 100, "open")]


def test_both_conditions_agree_with_shapely_and_pyproj(run):
    zones = shapely.buffer(shapely.points([(4, 52), (4.003, 52.001), (3.995, 51.998)]), 0.002)
    tracks = wl.read(wanderers(5, 4, 52, 700, objects=10, steps=25)).tracks()
    met = micros(run(tracks.encounters("500m", slower_than="4m/s", outside=list(zones))))
    every_way = ways(tracks)
    first = min(way.time[0] for way in every_way.values())
    times = first + 123_457 + np.arange(0, 9000, 3) * 1_000_000

    def allowed(way):
        slow = metres(way.at(times - 1000), way.at(times + 1000)) / 0.002 < 4
        return way.known(times) & slow & ~shapely.intersects_xy(shapely.union_all(zones), *way.at(times))

    assert met.height > 30 and (met["duration_s"] > 0).mean() > 0.8
    for (one, _), a in every_way.items():
        for (other, _), b in every_way.items():
            found = np.zeros(len(times), bool)
            for start, end in met.filter(id_a=one, id_b=other).select("start_time", "end_time").rows():
                found |= (times >= start) & (times <= end)
            apart = metres(a.at(times), b.at(times))
            expected = allowed(a) & allowed(b) & (apart <= 500) & (one < other)
            assert (found == expected)[abs(apart - 500) > 0.5].all()


@pytest.mark.parametrize(
    ("lon", "drift", "hours", "count"), [(0.1, 0.004, 2, 1), (0.1, 0.004, 1.9, 0), (0.1, 0.006, 3, 0), (0.08, 0, 3, 0)]
)
def test_global_fishing_watch_encounters_are_long_slow_and_offshore(run, lon, drift, hours, count):
    tracks = abreast(*((hours * 300 * step, lon + drift * step * hours / 2) for step in range(13)))
    assert run(tracks.gfw_encounters({"port": "POINT (0 0)"})).height == count
