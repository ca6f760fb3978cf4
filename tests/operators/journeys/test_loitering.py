from itertools import groupby, pairwise

import journey_answers as answers
import numpy as np
import pytest
from harness import fleet, strip, track
from journey_answers import periods

HOUR = 3600


def sailing(knots_by_hour, lon=0.0):
    """Eastward along the equator, with a fix every 20 minutes."""
    lons = lon + np.cumsum([0, *np.repeat(knots_by_hour, 3)]) * 1852 / 3 / 111_319.49
    return [(1200 * n, (each + 180) % 360 - 180, 0) for n, each in enumerate(lons)]


def test_loitering_is_a_run_of_slow_hours(run):
    found = run(track(*sailing([5, 1, 1, 1, 5, 1, 5, 1.9, 1.9], 179.9)).loitering("2kn", "2h", early=True))
    hours = [(start / HOUR, end / HOUR, ended) for start, end, ended in periods(found)]
    assert hours == [(1, 3, "open"), (1, 4, "left"), (7, 9, "open"), (7, 9, "open")]
    middle = 179.9 + 6.5 * 1852 / 111_319.49 - 360
    assert found.select("lon", "length_m", "speed_mps").row(1) == pytest.approx((middle, 3 * 1852, 1852 / HOUR))


def test_loitering_agrees_with_speeds_taken_second_by_second(run):
    points, expected = answers.wanderers(4), []
    for each in points.values():
        speed = {t: answers.metres(a, b) / (b[0] - a[0]) for a, b in pairwise(each) for t in range(a[0], b[0])}
        cuts = [-1, *(n for n, (a, b) in enumerate(pairwise(each)) if b[0] - a[0] > 1800), len(each) - 1]
        for before, last in pairwise(cuts):
            blocks = [list(b) for _, b in groupby(range(each[before + 1][0], each[last][0]), lambda t: t // 300)]
            judged = [(np.mean([speed[t] for t in block]) < 0.8, block) for block in blocks]
            for slow, stretch in groupby(judged, lambda pair: pair[0]):
                moments = [t for _, block in stretch for t in block]
                expected += [(moments[0], moments[-1] + 1)] if slow and len(moments) >= 600 else []
    found = run(fleet(points).loitering("0.8m/s", "10min", over="5min")).sort("id", "start_time")
    assert len(expected) > 10
    assert [period[:2] for period in periods(found)] == expected
    assert {"left", "silent"} <= set(found["ended"])


def test_global_fishing_watch_loitering_is_far_from_shore(run):
    # 20 nautical miles are a third of a degree.
    objects = {"offshore": sailing([1, 1], 0.35), "inshore": sailing([1, 1], 0.3), "brisk": sailing([2.1, 2.1], 1)}
    assert run(fleet(objects).gfw_loitering(strip(-1, 0, 1)))["id"].to_list() == ["offshore"]
