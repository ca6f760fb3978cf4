import pickle

import geopandas
import polars as pl
import pytest
import shapely
from connectors.file_support import ROWS, TABLE

import wakeline as wl
from wakeline.connectors import source_for, table
from wakeline.formats.geo.coordinates import of_points


@pytest.mark.parametrize(
    "kind",
    [pl.DataFrame.lazy, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas, lambda t: t.to_pandas().set_index("mmsi")],
)
def test_any_kind_of_table_is_read(kind):
    assert wl.read(pickle.loads(pickle.dumps(source_for(kind(TABLE))))).collect().rows() == ROWS


def test_a_table_in_several_pieces_is_put_in_time_order(run, monkeypatch):
    monkeypatch.setattr(table, "PIECE_ROWS", 1)
    assert run(wl.read(TABLE[[1, 2, 0]])).rows() == ROWS


def test_a_geodataframe_gives_its_points():
    points = geopandas.points_from_xy(TABLE["lon"], TABLE["lat"], crs=4326)
    frame = geopandas.GeoDataFrame(TABLE.drop("lon", "lat").to_pandas(), geometry=points)
    assert wl.read(frame).collect().select(TABLE.columns).rows() == ROWS


def test_points_in_each_form_of_wkb():
    point = shapely.set_srid(shapely.Point(1, 2, 3), 4326)
    forms = [{"byte_order": 0}, {"include_srid": True}, {"flavor": "iso"}, {"output_dimension": 2}]
    others = [shapely.LineString([(0, 0), (1, 1)]).wkb, shapely.Point().wkb, point.wkb[:7], b"", None]
    lon, lat = of_points(pl.Series([*(shapely.to_wkb(point, **form) for form in forms), *others]))
    assert list(zip(lon, lat, strict=True)) == [(1, 2)] * 4 + [(None, None)] * 5


def test_what_is_no_table_is_refused():
    with pytest.raises(wl.WakelineError, match=r"Cannot read a int. Give a path"):
        wl.read(5)


def test_a_column_with_no_name_gets_one():
    assert wl.read(pl.DataFrame({"": [7], "n": [1]})).collect().to_dicts() == [{"column_0": 7, "n": 1}]
