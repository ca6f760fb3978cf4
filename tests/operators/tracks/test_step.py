import json
from collections import Counter

import polars as pl
import pytest
from harness import fixes, seconds, strip, timeline, track

import wakeline as wl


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
    rows = run(track((0, 1, 0), (10, 20, 0), (20, 40, 0)))
    assert rows.select("track", "lon").rows() == [(0, 1.0)]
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
    table = pl.concat([fixes((n, 1, 0), id=id) for n, id in enumerate(["007", "7", "07", "002190099", "2190099", ""])])
    assert run(wl.read(table).tracks())["id"].to_list() == ["007", "7", "07", "002190099", "2190099"]
    assert run.summary.set_aside == {"no id": 1}
    assert run(wl.read(table[3:5].rename({"id": "mmsi"})).tracks())["id"].to_list() == ["002190099"] * 2


@pytest.mark.parametrize(("mmsi", "kept"), [(111232500, 2), ("111232500", 2), (232500111, 1), ("232500111", 1)])
def test_an_aircraft_may_go_faster_than_a_vessel(run, mmsi, kept):
    assert run(wl.read(fixes((0, 1, 0), (60, 1.05, 0), id=mmsi).rename({"id": "mmsi"})).tracks()).height == kept


def test_columns_with_a_standard_name_are_kept_under_another(run):
    table = fixes((0, 1, 0)).with_columns(vehicle_id=pl.lit("bus"), track=270.0)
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
    table = pl.concat([fixes(*((n, 1, 0) for n in range(5)), id=id) for id in "ab"])
    table = table.with_columns(name=pl.Series([None, "x", None, "y", None, "z", None, None, None, None]))
    rows = run(wl.read(table).tracks()._keeping("name")).sort("id", "time")
    assert rows["name"].to_list() == [None, "x", "x", "y", "y", "z", "z", "z", "z", "z"]


def test_rows_set_aside_are_written_with_their_origin_and_values(tmp_path):
    (tmp_path / "in.csv").write_text(
        "id,time,lon,lat,note\n"
        "a,2024-06-01T00:00:00,1,0,first\n"
        "a,2024-06-01T00:00:00,1,0,again\n"
        "a,soon,1,0,vague\n"
        "a,2024-06-01T00:01:00,0,95,north\n"
        "a,2024-06-01T00:02:00,1,0,last\n"
    )
    stream = wl.read(tmp_path / "in.csv").tracks().select("id")
    summary = stream.write(tmp_path / "out.csv", rejects=tmp_path / "rejects.parquet")
    rejects = pl.read_parquet(tmp_path / "rejects.parquet").sort("position")
    assert (summary.read, summary.used, summary.set_aside) == (5, 2, Counter(rejects["reason"]))
    assert rejects.select("reason", "position").rows() == [("duplicate", 3), ("unreadable time", 4), ("no position", 5)]
    assert [json.loads(row)["note"] for row in rejects["row"]] == ["again", "vague", "north"]
    assert all(source.endswith("in.csv") for source in rejects["source"])


DETOUR = [(60 * n, 1 + 0.001 * n, 0.005 * (n == 2)) for n in range(5)]


@pytest.mark.parametrize("condition", [pl.col("lat") == 0, lambda row: row["lat"] == 0])
def test_filtered_tracks_join_the_fixes_that_remain(run, condition):
    rows = run(track(*DETOUR).filter(condition).motion())
    assert rows["step_m"].round(1).to_list() == [None, 111.3, 222.6, 111.3]


def test_a_filter_that_takes_the_first_fix_starts_the_track_at_the_next(run):
    events = run(track(*DETOUR).filter(pl.col("lon") > 1).geofence(strip(1.0005, 2, 1)))
    assert (timeline(events), events["crossed"].to_list()) == ([("enter", 60)], [False])


@pytest.mark.parametrize("kept", [("id", "track", "time", "lon", "lat"), (pl.exclude("x"),)])
def test_a_select_that_keeps_the_standard_columns_gives_tracks(run, kept):
    rows = run(track(*DETOUR[:2]).with_columns(x=1).select(*kept, y=2).motion())
    assert (rows["odometer_m"].round(1).to_list(), "x" in rows.columns) == ([0, 111.3], False)


@pytest.mark.parametrize("kept", [("id", "time", "lon", "lat"), ("id", "track", "time", "lat", pl.col("lon") + 1)])
def test_any_other_select_gives_a_plain_stream(kept):
    with pytest.raises(AttributeError, match="plain stream"):
        track(*DETOUR).select(*kept).motion()
