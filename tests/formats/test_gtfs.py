from datetime import UTC, datetime

import polars as pl
import pytest
from formats.transit_feeds import feed, message

import wakeline as wl

NOON = datetime(2024, 6, 1, 12, tzinfo=UTC)
SECONDS = int(NOON.timestamp())


def test_fields_that_are_absent_are_null_and_zeros_are_kept(tmp_path):
    built = message(SECONDS, full=(0, 0), nowhere=None)
    built.entity[0].vehicle.MergeFrom(
        type(built.entity[0].vehicle)(
            timestamp=(SECONDS - 5) * 1000,
            position={"bearing": 0, "speed": 1.5},
            trip={"trip_id": "007", "route_id": "M1", "direction_id": 0},
            vehicle={"label": "Bus"},
            stop_id="s",
            current_status="STOPPED_AT",
            occupancy_status="EMPTY",
        )
    )
    built.entity.add(id="unnamed", vehicle={"position": {"longitude": 1, "latitude": 2}})
    built.entity.add(id="delay", trip_update={"trip": {"trip_id": "1"}})
    built.entity.add(id="gone", is_deleted=True, vehicle={"vehicle": {"id": "gone"}})
    (tmp_path / "feed").write_bytes(built.SerializeToString().replace(b"Bus", b"B\xffs"))
    assert wl.read(tmp_path / "feed").collect().sort("vehicle_id").rows() == [
        (
            "full",
            datetime(2024, 6, 1, 11, 59, 55, tzinfo=UTC),
            0,
            0,
            0,
            1.5,
            "B\ufffds",
            "007",
            "M1",
            0,
            "s",
            "stopped_at",
            "empty",
        ),
        ("nowhere", NOON, *[None] * 11),
        ("unnamed", NOON, 1, 2, *[None] * 9),
    ]


def test_a_damaged_file_among_good_ones_is_set_aside(tmp_path):
    good = feed(SECONDS, bus=(1, 2))
    for name, content in {"a": b"<html>", "b": feed(SECONDS), "c": good, "d": good[:-3]}.items():
        (tmp_path / f"{name}.pb").write_bytes(content)
    rows = wl.read(tmp_path / "*.pb").tracks().collect(rejects=tmp_path / "bad.csv")
    assert rows.select("id", "time", "lon", "lat").rows() == [("bus", NOON, 1, 2)]
    assert pl.read_csv(tmp_path / "bad.csv")["reason"].to_list() == ["not GTFS-realtime"] * 2


def test_two_real_polls_give_two_fixes_of_each_ferry(real):
    fixes = wl.read(real("gtfsrt_nycferry_a.pb").parent / "gtfsrt_nycferry_*.pb").tracks().motion().collect()
    assert fixes["id"].value_counts()["count"].to_list() == [2] * 28
    assert fixes["lon"].mean() == pytest.approx(-74, abs=0.1)


def test_real_trains_with_no_position_are_not_put_at_zero(real):
    trains = wl.read(real("gtfsrt_metronorth.pb"))
    assert (trains.collect().height, trains.collect()["lat"].count()) == (119, 49)
    fixes = trains.tracks().collect()
    assert (fixes.height, fixes["time"].n_unique()) == (33, 1)  # the feed lists some trains twice
    assert fixes["lat"].min() > 40
