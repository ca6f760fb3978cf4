import json
from datetime import UTC, date, datetime, time

import pytest
import xlsxwriter
from connectors.file_support import ROWS, TABLE, read_with_rejects, saved

import wakeline as wl

OBJECTS = [row | {"time": row["time"].isoformat()} for row in TABLE.to_dicts()]
FEATURES = [
    {
        "type": "Feature",
        "properties": {name: value for name, value in row.items() if name not in ("lon", "lat")},
        "geometry": {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
    }
    for row in OBJECTS
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        json.dumps({"count": 3, "data": OBJECTS}),
        "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
        json.dumps({"type": "FeatureCollection", "features": FEATURES}),
        "\n".join(map(json.dumps, FEATURES)),
    ],
    ids=["array", "indented", "wrapped", "one after another", "geojson", "geojson lines"],
)
def test_json_in_any_arrangement(tmp_path, text):
    assert wl.read(saved(tmp_path / "a.json", text)).collect().select(TABLE.columns).rows() == ROWS


def test_an_element_that_is_no_row_is_set_aside(tmp_path):
    rows, rejects = read_with_rejects(saved(tmp_path / "a.json", json.dumps([OBJECTS[0], 5, OBJECTS[1]])))
    assert (rows.rows(), rejects) == (ROWS[:2], [(2, "not JSON", "5")])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[\n{"a": 1},\n{"a": ', "broken at line 3"),
        ("a.json", '[{"a":' * 100_000, "nested too deeply"),
        ("a.gpx", "<gpx><trk>", "the GPX is broken"),
        ("a.xlsx", "PK\x03\x04 not really", "cannot read it as a workbook"),
    ],
    ids=["cut", "deep", "gpx", "excel"],
)
def test_a_broken_document_is_refused_by_name(tmp_path, name, content, message):
    with pytest.raises(wl.WakelineError, match=f"{name}: .*{message}"):
        wl.read(saved(tmp_path / name, content)).collect()


def test_gpx(tmp_path):
    gpx = """<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1" xmlns:g="urn:g">
        <wpt lat="1" lon="1"/><trk><name>Morning</name><trkseg>
        <trkpt lat="55.5" lon="11.25"><ele>3.5</ele><time>2024-06-13T12:00:00Z</time>
        <extensions><g:more><g:hr>90</g:hr></g:more></extensions></trkpt></trkseg></trk></gpx>"""
    assert wl.read(saved(tmp_path / "ride.gpx", gpx)).collect().rows() == [
        ("ride", datetime(2024, 6, 13, 12, tzinfo=UTC), 11.25, 55.5, 3.5, 90, "Morning")
    ]


def test_excel_with_a_cover_sheet_and_a_title(tmp_path):
    options = {"remove_timezone": True, "default_date_format": "dd/mm/yyyy hh:mm"}
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", options) as book:
        book.add_worksheet("Cover").write("A1", "Our fleet")
        sheet = book.add_worksheet("Fixes")
        for number, row in enumerate([["Positions"], [], TABLE.columns, *ROWS]):
            sheet.write_row(number, 0, row)
    assert wl.read(tmp_path / "a.xlsx").collect().rows() == ROWS
    with pytest.raises(wl.WakelineError, match=r"no sheet 'Fix'. Did you mean 'Fixes'"):
        wl.read(tmp_path / "a.xlsx", sheet="Fix").collect()


def test_excel_with_the_date_and_the_time_in_two_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["Date", "Time"])
        sheet.write("A2", date(2024, 6, 13), book.add_format({"num_format": "dd/mm/yyyy"}))
        sheet.write("B2", time(13, 30), book.add_format({"num_format": "hh:mm"}))
    assert wl.read(tmp_path / "a.xlsx").collect()["Time"].item() == datetime(2024, 6, 13, 13, 30, tzinfo=UTC)


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "time")
        sheet.write("ZZ100000", "stray")
    with pytest.raises(wl.WakelineError, match="a sheet reaches column ZZ and row 100,000"):
        wl.read(tmp_path / "a.xlsx").collect()
