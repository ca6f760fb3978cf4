from wakeline.cli.inspection import describe


def facts(path, text):
    path.write_text(text)
    return {line[:13].strip(): line[13:] for line in describe(path).splitlines()[1:]}


def test_the_report_covers_layout_span_extent_rates_and_cleaning(tmp_path):
    rows = [f"a,13/06/2024 12:00:{second},1.000{second},2,4.5" for second in (10, 20, 20, 30)]
    found = facts(tmp_path / "a.csv", "\n".join(["Vessel ID,Timestamp,Lng,Lat,SOG", *rows, "a,oops"]))
    assert found["id"] == "Vessel ID"
    assert found["time"] == "Timestamp (day first, UTC where no zone is given)"
    assert found["Also"] == "SOG (number)"
    assert found["Rows"] == "5 read, 3 used"
    assert "1 too few fields" in found["Set aside"]
    assert found["Span"] == "2024-06-13 12:00:10 to 2024-06-13 12:00:30 UTC (0:00:20)"
    assert found["Extent"] == "longitude 1.0001 to 1.0003, latitude 2.0000 to 2.0000"
    assert found["Reports"].startswith("every 10 s")


def test_a_file_that_makes_no_tracks_is_still_described(tmp_path):
    found = facts(tmp_path / "a.csv", "vessel,time,east,north\na,0,1,2\n")
    assert found["lon"] == "not found: name it with --lon"
    assert found["Also"] == "east (number), north (number)"
