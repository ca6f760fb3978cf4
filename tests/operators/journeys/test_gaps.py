from itertools import pairwise

import journey_answers as answers
import polars as pl
import pytest
from feeds import Posing
from harness import fixes, fleet, seconds, strip, timeline, track
from journey_answers import periods

import wakeline as wl

HOUR = 3600


def test_leaving_during_a_long_silence(run):
    tracks = track((0, 0.005, 0), (7200, 0.05, 0), (7700, 0.011, 0), (7720, 0.009, 0), max_gap="600s")
    gaps = run(tracks.gaps())
    assert periods(gaps) == [(0, 600, "open"), (0, 7200, "left")]
    assert gaps.select("lon", "end_lon", "distance_m").rows() == [
        (0.005, None, None),
        (0.005, 0.05, pytest.approx(5009.4, abs=0.05)),
    ]
    events = run(tracks.geofence(strip(0, 0.01)))
    assert timeline(events) == [("enter", 0), ("exit", 7200), ("enter", 7710)]
    assert events["crossed"].to_list() == [False, False, True]


@pytest.mark.parametrize("heard", [[0], [-60, 0]])
def test_a_gap_opens_once_time_passes_its_limit_without_the_next_fix(heard):
    others = [fixes((time, 1, 1), id=id) for time in (100, 400, 601, 602) for id in "bc"]
    # A newcomer's first fix waits for its second, which must not hold up the news of others.
    rows = pl.concat([fixes(*((time, 0.005, 0) for time in heard)), *others, fixes((300, 2, 2), id="new")])
    feed = Posing(rows=rows.sort("time"), ends=False, lateness=0, idle="10ms")
    gaps = next(iter(wl.read(feed).tracks(max_gap="600s").gaps()))
    assert (gaps["id"].to_list(), periods(gaps)) == (["a"], [(0, 600, "open")])


def test_gaps_are_the_long_steps_and_the_silence_at_the_end(run):
    points = answers.wanderers(2)
    last_time = max(each[-1][0] for each in points.values())
    expected = []
    for each in points.values():
        expected += [(a[0], b[0], "left") for a, b in pairwise(each) if b[0] - a[0] > 100]
        expected += [(each[-1][0], last_time, "open")] if last_time - each[-1][0] > 100 else []
    assert periods(run(fleet(points).gaps("100s", early=False)).sort("id", "start_time")) == expected
    announced = [(start, start + 100, "open") for start, *_ in expected]
    assert sorted(periods(run(fleet(points).gaps("100s")))) == sorted(expected + announced)


def test_a_gap_ends_as_silent_when_its_track_is_forgotten(run):
    objects = {"a": [(0, 0, 0), (9 * HOUR, 0, 0)], "b": [(time, 1, 1) for time in range(0, 9 * HOUR, 900)]}
    gaps = run(fleet(objects, forget_after="2h").gaps())
    assert periods(gaps) == [(0, 1800, "open"), (0, 2 * HOUR, "silent")]


def test_a_backlog_closes_a_gap_that_was_announced():
    others = [fixes((time, 1, 1), id=id) for time in range(100, 1500, 100) for id in "bc"]
    rows = pl.concat([fixes((0, 0, 0), (10, 0, 0)), *others, fixes((20, 0, 0), (1400, 0, 0))])
    gaps = wl.read(Posing(rows=rows, lateness=0)).tracks(max_gap="1h").gaps("600s").collect()
    # Whether the backlog overtakes the announcement depends on the moment at which it arrives.
    assert sorted(periods(gaps)) in (
        [(10, 20, "left"), (10, 610, "open"), (20, 620, "open"), (20, 1400, "left")],
        [(20, 620, "open"), (20, 1400, "left")],
    )


def test_global_fishing_watch_gaps_last_six_hours_or_more(run):
    times = [0, 60, 6 * HOUR + 59, 12 * HOUR + 59]
    gaps = run(track(*((time, 0, 0) for time in times)).gfw_gaps(early=False))
    assert periods(gaps) == [(times[2], times[3], "left")]


def test_suspected_disabling_needs_good_reception_far_from_shore(run):
    def vessel(lon, count, silence):
        return [(HOUR * 12 - 1800 * n, lon, 0) for n in reversed(range(count))] + [((12 + silence) * HOUR, lon, 0)]

    # 50 nautical miles are 0.83 degrees.
    objects = {"dark": vessel(0.9, 14, 12), "inshore": vessel(0.8, 14, 12), "faint": vessel(0.9, 13, 12)}
    gaps = run(fleet(objects | {"brief": vessel(0.9, 14, 11)}).gfw_disabling(strip(-1, 0, 1)))
    assert gaps.select("id", "ended").rows() == [("dark", "open"), ("dark", "left")]
    assert seconds(gaps["end_time"]) == [24 * HOUR, 24 * HOUR]


def test_a_fix_that_waits_for_evidence_is_no_silence(run):
    # From 120 s on, its fixes repeat a place that it reached at speed, so they wait for ten minutes.
    halts = [(60 * n, 1 + 0.005 * min(n, 1), 0) for n in range(30)]
    falls_silent = [(60 * n, 2, 0.001 * n) for n in (0, 1, 2, 9, 10)]
    gaps = run(fleet({"halts": halts, "falls silent": falls_silent}).gaps("3min"))
    assert set(gaps["id"]) == {"falls silent"}


def test_there_may_be_more_periods_than_fixes(run):
    gaps = run(track(*((4000 * n, 0, 0) for n in range(50)), max_gap="2h").gaps("1h"))
    assert periods(gaps) == [
        row for n in range(0, 196_000, 4000) for row in ((n, n + 3600, "open"), (n, n + 4000, "left"))
    ]


def test_a_gap_is_announced_in_time_though_the_fix_that_ends_it_waits():
    # The fix at 5,000 s is far off, so it waits for evidence.
    before = [(0, 0, 0), (60, 0, 0), (120, 0, 0)]
    others = (fixes(*((time, 1, 1) for time in range(0, 5400, 60)), id=id) for id in "xyz")
    rows = pl.concat([fixes(*before, (5000, 30, 0), id="returns"), fixes(*before, id="gone"), *others]).sort("time")
    gaps = wl.read(Posing(rows=rows, each=500, ends=False, lateness=0)).tracks(max_speed=20).gaps("1h")
    assert next(iter(gaps.window("1min").agg(pl.len())))["len"].to_list() == [2]
