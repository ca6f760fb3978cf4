import json
from collections import Counter, defaultdict

import polars as pl
import pyproj
import pytest
from harness import Harness, fixes, fleet, seconds, track
from hypothesis import given
from hypothesis import strategies as st

import wakeline as wl

WGS84 = pyproj.Geod(ellps="WGS84")


def lengths(motion):
    return {(id, number): round(rows["odometer_m"].max(), 1) for (id, number), rows in motion.group_by("id", "track")}


def test_of_equal_times_the_first_wins_and_fractions_of_a_second_count(run):
    points = [(0, 0), (10, 0.001), (10, 0.001), (10, 0.0015), (10.5, 0.00105), (20, 0.002)]
    rows = run(track(*((time, lon, 0) for time, lon in points)).motion())
    assert seconds(rows["time"]) == [0, 10, 10.5, 20]
    assert run.summary.set_aside == {"duplicate": 1, "conflict": 1}
    assert rows["speed_mps"].round(2).to_list() == [None, 11.13, 11.13, 11.13]
    assert lengths(rows) == {("a", 0): 222.6}


def test_two_vessels_that_share_an_id_are_two_tracks(run):
    points = [(30 * n, 5 * (n % 2) + 0.001 * (n // 2), 0) for n in range(6)]
    assert lengths(run(track(*points, max_speed="25m/s").motion())) == {("a", 0): 222.6, ("a", 1): 222.6}
    assert not run.summary.set_aside


@pytest.mark.parametrize("wild", [60, -60])
def test_a_wild_fix_is_a_spike_even_when_it_comes_first(run, wild):
    rows = run(track((0, 0, 0), (wild, 3, 0), (120, 0.002, 0), (180, 0.003, 0), max_speed=25).motion())
    assert lengths(rows) == {("a", 0): 334.0}
    assert run.summary.set_aside == {"spike": 1}


def test_an_id_with_only_candidates_keeps_its_earliest(run):
    rows = run(track((0, 0, 0), (10, 20, 0), (20, 40, 0)))
    assert rows.select("track", "lon").rows() == [(0, 0.0)]
    assert run.summary.set_aside == {"spike": 2}


def test_codes_for_not_available_become_null(run):
    table = fixes((0, 0, 0), (30, 181, 91), (60, 0.001, 0), id=219000001).rename({"id": "MMSI", "time": "BaseDateTime"})
    table = table.with_columns(
        SOG=pl.Series([4.0, 4.0, 102.3]), COG=pl.Series([-100.0, 0.0, 360.0]), Heading=pl.Series([5, 5, 511])
    )
    rows = run(wl.read(table).tracks().motion())
    assert rows.select("SOG", "COG", "Heading").rows() == [(4.0, 309.6, 5), (None, None, None)]
    assert lengths(rows) == {(219000001, 0): 111.3}
    assert run.summary.set_aside == {"no position": 1}


def test_only_an_mmsi_is_padded(run):
    table = pl.concat([fixes((n, 0, 0), id=id) for n, id in enumerate(["007", "7", "07", "002190099", "2190099", ""])])
    assert run(wl.read(table).tracks())["id"].to_list() == ["007", "7", "07", "002190099", "2190099"]
    assert run.summary.set_aside == {"no id": 1}
    assert run(wl.read(table[3:5].rename({"id": "mmsi"})).tracks())["id"].to_list() == ["002190099"] * 2


@pytest.mark.parametrize(("mmsi", "kept"), [(111232500, 2), ("111232500", 2), (232500111, 1), ("232500111", 1)])
def test_an_aircraft_may_go_faster_than_a_vessel(run, mmsi, kept):
    assert run(wl.read(fixes((0, 0, 0), (60, 0.05, 0), id=mmsi).rename({"id": "mmsi"})).tracks()).height == kept


def test_columns_with_a_standard_name_are_kept_under_another(run):
    table = fixes((0, 0, 0)).with_columns(vehicle_id=pl.lit("bus"), track=270.0)
    rows = run(wl.read(table).tracks())
    assert rows.select("id", "track", "id_input", "track_input").rows() == [("bus", 0, "a", 270.0)]


def test_a_forgotten_object_starts_again(run):
    points = (0, 0, 0), (60, 0.001, 0), (660, 0.002, 0), (1261, 0.003, 0), (1321, 0.004, 0)
    rows = run(track(*points, max_gap="1min", forget_after="10min").motion())
    assert rows["odometer_m"].round().to_list() == [0, 111, 223, 0, 111]


def test_mostly_gaps_warns_and_suggests_a_max_gap():
    with pytest.warns(wl.WakelineWarning, match=r"100% of the steps .* Try a max_gap of 2h"):
        track(*((5400 * n, 0.01 * n, 0) for n in range(5))).collect()


def test_keep_carries_each_tracks_latest_value(run):
    table = pl.concat([fixes(*((n, 0, 0) for n in range(5)), id=id) for id in "ab"])
    table = table.with_columns(name=pl.Series([None, "x", None, "y", None, "z", None, None, None, None]))
    rows = run(wl.read(table).tracks()._carrying("name")).sort("id", "time")
    assert rows["name"].to_list() == [None, "x", "x", "y", "y", "z", "z", "z", "z", "z"]


def clean_slowly(points, max_gap, max_speed):
    """The cleaning rule, word for word, for one id: each kept fix's track number by its time."""
    tracks, candidates, kept, last = [], [], {}, None

    def expire(now):
        while candidates and now - candidates[0][0] > max_gap:
            fix = candidates.pop(0)
            if not tracks:
                tracks.append(fix)
                kept[fix[0]] = 0

    for fix in sorted(points, key=lambda point: point[0]):
        if fix[0] == last:
            continue
        last = fix[0]
        expire(last)

        def nearest(ends, fix=fix):
            metres = {end: WGS84.inv(*end[1:], *fix[1:])[2] for end in ends}
            reached = [end for end in ends if metres[end] <= max(1000, max_speed * (fix[0] - end[0]))]
            return min(reached, key=metres.get, default=None)

        end = nearest([each for each in tracks if last - each[0] <= max_gap]) or nearest(tracks)
        if not end and (end := nearest(candidates)):
            candidates.remove(end)
            kept[end[0]] = len(tracks)
            tracks.append(end)
        if end:
            kept[last] = tracks.index(end)
            tracks[kept[last]] = fix
        else:
            candidates.append(fix)
    expire(float("inf"))
    return kept


@given(st.randoms(use_true_random=True), st.sampled_from([(0, 0), (179.9, 60), (10, 89.6)]))
def test_cleaning_follows_the_rule(random, centre):

    def point():
        lon = centre[0] + random.choice([0, 0.05, 0.2]) + random.uniform(0, 0.02)
        return (
            random.randrange(1500),
            (lon + 180) % 360 - 180,
            centre[1] + random.choice([0, 0.1]) + random.uniform(0, 0.01),
        )

    points = {id: [point() for _ in range(30)] for id in "abc"}
    rows = Harness()(fleet(points, max_gap=120, max_speed=15))
    found = defaultdict(dict)
    for id, number, time in zip(rows["id"], rows["track"], seconds(rows["time"]), strict=True):
        found[id][time] = number
    assert found == {id: clean_slowly(points[id], 120, 15) for id in points}


def test_the_us_coast_day(run, real):
    rows = run(wl.read(real("us-coast-2020-06-30.parquet")).tracks().motion())
    aside = run.summary.set_aside
    assert (aside["duplicate"] + aside["conflict"], aside["spike"]) == (23, 74)
    assert rows.filter(pl.col("track") > 0)["id"].n_unique() == 23
    assert round(rows["step_m"].sum() / 1000, 1) == 58_196.5
    assert sorted(round(each / 1000, 1) for each in lengths(rows.filter(id=368134280)).values()) == [3.2, 10.9]


def test_the_new_york_week(run, real):
    rows = run(wl.read(real("new-york-2020-12-week.parquet")).tracks().motion())
    assert run.summary.set_aside == {"spike": 1}
    assert round(rows["step_m"].sum() / 1000, 1) == 42_240.0


def test_the_danish_ferry_keeps_its_fast_looking_fixes(run, real):
    assert run(wl.read(real("dma_2022_ferry.csv")).tracks()).height == 730


def test_rows_set_aside_are_written_with_their_origin_and_values(tmp_path):
    (tmp_path / "in.csv").write_text(
        "id,time,lon,lat,note\n"
        "a,2024-06-01T00:00:00,0,0,first\n"
        "a,2024-06-01T00:00:00,0,0,again\n"
        "a,soon,0,0,vague\n"
        "a,2024-06-01T00:01:00,0,95,north\n"
        "a,2024-06-01T00:02:00,0,0,last\n"
    )
    stream = wl.read(tmp_path / "in.csv").tracks().select("id")
    summary = stream.write(tmp_path / "out.csv", rejects=tmp_path / "rejects.parquet")
    rejects = pl.read_parquet(tmp_path / "rejects.parquet").sort("position")
    assert (summary.read, summary.used, summary.set_aside) == (5, 2, Counter(rejects["reason"]))
    assert rejects.select("reason", "position").rows() == [("duplicate", 3), ("unreadable time", 4), ("no position", 5)]
    assert [json.loads(row)["note"] for row in rejects["row"]] == ["again", "vague", "north"]
    assert all(source.endswith("in.csv") for source in rejects["source"])
