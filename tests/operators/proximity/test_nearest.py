import numpy as np
import polars as pl
import pytest
from harness import fixes, fleet, seconds
from polars.testing import assert_frame_equal
from proximity_answers import metres, wanderers

import wakeline as wl


def all_pairs(rows, by):
    """Every two objects of each group, as near as their nearest fixes."""
    pairs = rows.join(rows, on=by, suffix="_b").filter(pl.col("id") != pl.col("id_b"))
    apart = metres(
        (pairs["lon"].to_numpy(), pairs["lat"].to_numpy()), (pairs["lon_b"].to_numpy(), pairs["lat_b"].to_numpy())
    )
    pairs = pairs.select(by, "id_b", id_a="id", distance_m=pl.Series(apart))
    return pairs.group_by(by, "id_a", "id_b").agg(pl.col("distance_m").min()).sort(by, "distance_m", "id_a", "id_b")


def ranked(pairs, over, k):
    return pairs.with_columns(rank=pl.int_range(1, pl.len() + 1).over(over)).filter(pl.col("rank") <= k)


def assert_same(found, expected):
    assert expected.height > 10
    assert_frame_equal(found.select(expected.columns), expected, check_row_order=False, rel_tol=1e-6)


@pytest.mark.parametrize(("place", "spread"), [((4, 52), 3000), ((180, 89.9), 50_000), ((-179, -20), 9e6)])
def test_the_nearest_in_each_window_agree_with_trying_every_pair(run, place, spread):
    rows = wanderers(6, *place, spread, objects=40, steps=10)
    pairs = all_pairs(rows.with_columns(window_start=pl.col("time").dt.truncate("20m")), "window_start")
    once = pairs.filter(pl.col("id_a") < pl.col("id_b"))
    stream = wl.read(rows)
    assert_same(run(stream.nearest(3, window="20min")), ranked(pairs, ["window_start", "id_a"], 3))
    assert_same(stream.nearest(7, window="20min", pairs=True).collect(), ranked(once, "window_start", 7))
    in_range = once.filter(pl.col("distance_m") <= spread / 4)
    assert_same(stream.nearest(None, window="20min", within=spread / 4, pairs=True).collect(), in_range)


@pytest.mark.parametrize("step", [1e-6, 1e-4, 1e-2])
def test_objects_with_many_fixes_are_as_near_as_their_nearest(step):
    random = np.random.default_rng(2)
    walks = random.normal(0, step, (2, 40, 25)).cumsum(axis=1) + random.uniform(0, 0.02, (2, 1, 25))
    rows = pl.concat(fixes(*zip(range(40), *(walks[:, :, n] + 45), strict=True), id=n) for n in range(25))
    pairs = all_pairs(rows.with_columns(window_start=pl.col("time").dt.truncate("1h")), "window_start")
    assert_same(wl.read(rows).nearest(3, window="1h").collect(), ranked(pairs, "id_a", 3))


def test_the_rows_of_a_snapshot_are_compared_tick_by_tick(run):
    snapshot = wl.read(wanderers(7, 4, 52, 3000, objects=30)).tracks(trust_positions=True).snapshot("5min")
    found = run(snapshot.nearest(2, within="1km"))
    assert found.columns == ["time", "id_a", "track_a", "id_b", "track_b", "rank", "distance_m"]
    assert_same(
        found, ranked(all_pairs(snapshot.collect(), "time").filter(pl.col("distance_m") <= 1000), ["time", "id_a"], 2)
    )


def test_sliding_windows_and_kept_columns(run):
    a = fixes((5, 0, 0), (15, 0.002, 0)).with_columns(state=pl.Series(["slow", None]))
    b = fixes((12, 0.003, 0), id="b").with_columns(state=pl.lit("moored"))
    found = run(wl.read(pl.concat([a, b])).tracks().nearest(window=wl.sliding("20s", "10s"), pairs=True, keep="state"))
    assert (seconds(found["window_start"]), seconds(found["window_end"])) == ([0, 10], [20, 30])
    assert found.select(pl.col("distance_m").round(1), "state_a", "state_b").rows() == [(111.3, "slow", "moored")] * 2


def test_equal_distances_go_to_the_id_that_sorts_first(run):
    heap = fleet({number: [(0, 4, 52)] for number in range(60)})
    found = run(heap.nearest(2))
    assert found["id_b"].to_list() == [1, 2, 0, 2, *[0, 1] * 58]
    assert run(heap.nearest(3, pairs=True)).select("id_a", "id_b").rows() == [(0, 1), (0, 2), (0, 3)]


def test_a_list_longer_than_one_batch_is_whole():
    line = fleet({number: [(0, number * 1e-4, 0)] for number in range(600)})
    found = line.nearest(None, pairs=True).collect()
    assert found.height == 600 * 599 // 2
    assert np.allclose(found["distance_m"], (found["id_b"] - found["id_a"]) * 11.131949, rtol=1e-6)


def test_a_row_with_no_position_is_set_aside(run):
    rows = pl.concat([fixes((0, 0, 0)), fixes((0, 0.001, 0), id="b"), fixes((0, None, 0), (1, 181, 91), id="c")])
    assert run(wl.read(rows).nearest())["id_b"].to_list() == ["b", "a"]
    assert run.summary.set_aside == {"no position": 2}


def test_the_trains_give_the_published_pairs_and_lists(real):
    rows = pl.read_csv(real("rail_sncb.csv"), has_header=False)
    trains = wl.read(rows.select(time=pl.nth(0), id=pl.nth(1), lat=pl.nth(12), lon=pl.nth(13)))
    assert trains.nearest(3, window="10s", pairs=True).collect().height == 22
    lists = trains.nearest(2, window="10s").collect()
    assert (lists.n_unique(["window_start", "id_a"]), lists.height) == (32, 44)


@pytest.mark.parametrize(
    ("options", "message"), [({"k": 0}, "k cannot be 0"), ({"window": wl.session("1min")}, "tumbling")]
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises(wl.WakelineError, match=message):
        fleet({"a": [(0, 0, 0)]}).nearest(**options)
