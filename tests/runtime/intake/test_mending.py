import json

import polars as pl
import pytest
from feeds import Posing, sentences
from harness import EPOCH, fixes, seconds

import wakeline as wl

ROLLOVER = 1024 * 7 * 86_400
START = int(EPOCH.timestamp())


def ride(*times, id="a"):
    return fixes(*[(time, 5 + n / 1000, 50) for n, time in enumerate(times)], id=id)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_week_rollover_is_undone_before_rows_are_ordered(run, tmp_path, suffix):
    rows = pl.concat([ride(0, 10, 20 - ROLLOVER, 30 - ROLLOVER, 40), ride(15, 25, id="b")])
    getattr(rows, f"write_{suffix}")(tmp_path / f"a.{suffix}", **({"row_group_size": 2} if suffix == "parquet" else {}))
    assert seconds(run(wl.read(tmp_path / f"a.{suffix}").select("time"))["time"]) == [0, 10, 15, 20, 25, 30, 40]
    assert run.summary.mended == 2
    assert "The time was mended in 2 rows." in str(run.summary)


@pytest.mark.parametrize(
    "rows",
    [
        pl.concat([ride(0, 10), ride(20 - ROLLOVER, 30 - ROLLOVER, id="b")]),
        ride(0, ROLLOVER, 10, 20),
        ride(0, 365 * 86_400 - ROLLOVER),
    ],
    ids=["another object's old track", "after a time in the future", "a year off"],
)
def test_other_old_times_are_left_alone(run, rows):
    assert run(wl.read(rows))["time"].to_list() == rows["time"].sort().to_list()
    assert run.summary.mended == 0


def test_a_week_rollover_is_undone_on_a_live_feed(run):
    rows = ride(*(10 * n - ROLLOVER * (n > 1) for n in range(12)))
    assert seconds(run(wl.read(Posing(rows=rows)))["time"]) == list(range(0, 120, 10))
    assert (run.summary.mended, run.summary.set_aside) == (10, {})


def heard(reports):
    """Lines of NMEA for (the report's own second, when it was heard)."""
    return "".join(
        f"{sentences(type=kind, mmsi=219000001, lon=5, lat=50, second=second)[0]},{START + stamp}\n"
        for kind, (second, stamp) in zip([1, 18, 9, 3, 2], reports, strict=False)
    )


@pytest.mark.parametrize(
    ("reports", "times"),
    [
        ([(50, 51), (0, 61), (50, 75), (22, 80), (60, 95)], [50, 50, 60, 82, 95]),
        ([(0, 5), (0, 15), (0, 25)], [5, 15, 25]),
    ],
    ids=["late, early and unknown", "a transmitter that always says 0"],
)
def test_an_ais_reports_own_second_refines_its_stamp(run, tmp_path, reports, times):
    (tmp_path / "a.nmea").write_text(heard(reports))
    assert seconds(run(wl.read(tmp_path / "a.nmea"))["time"]) == times


def test_aisstream_messages_need_no_options(run, tmp_path):
    place = {"Longitude": 5.5, "Latitude": 50.5}
    report = {"Cog": 360, "Sog": 102.3, "TrueHeading": 511, "RateOfTurn": -128, "Timestamp": 42, **place}
    about = {"MMSI": 219000001, "MMSI_String": 219000001, "longitude": 5.5, "latitude": 50.5}
    about["time_utc"] = "2024-06-01 00:00:43.375540658 +0000 UTC"
    (tmp_path / "a.jsonl").write_text(json.dumps({"Message": {"PositionReport": report}, "MetaData": about}))
    fix = run(wl.read(tmp_path / "a.jsonl").tracks())
    assert (fix["id"][0], seconds(fix["time"]), fix["lon"][0]) == ("219000001", [42], 5.5)
    assert [fix[f"Message.PositionReport.{name}"][0] for name in list(report)[:4]] == [None] * 4
