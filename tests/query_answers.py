"""What the tests of the reference queries share: one pass over many streams, and measures from pyproj."""

from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import polars as pl
import shapely
from polars.testing import assert_frame_equal
from proximity_answers import GEOD

import wakeline as wl

EXAMPLES = Path(__file__).parents[1] / "examples"


def example(name):
    return SimpleNamespace(**run_path(str(EXAMPLES / f"{name}.py")))


def in_one_pass(streams, folder, **options):
    wl.run({folder / f"{name}.parquet": stream for name, stream in streams.items()}, **options)
    return {name: pl.read_parquet(folder / f"{name}.parquet") for name in streams}


def assert_same(rows, expected):
    """The same rows, in any order, in the columns that are expected."""
    assert expected.height
    order = [name for name, dtype in expected.schema.items() if not (dtype.is_float() or dtype.is_nested())]
    rows, expected = rows.select(expected.columns).sort(order), expected.sort(order)
    assert_frame_equal(
        rows, expected, check_dtypes=False, rel_tol=1e-6 if expected.columns[-1].endswith("_m") else 1e-11
    )


def with_distance(rows):
    places = (rows[name].to_numpy() for name in ("lon", "lat", "lon_right", "lat_right"))
    return rows.with_columns(distance_m=GEOD.inv(*places)[2])


def metres_to(shape, rows):
    """For a point, a parallel or an upright box. Within kilometres, its nearest place is the nearest in degrees."""
    lon, lat = rows["lon"].to_numpy(), rows["lat"].to_numpy()
    west, south, east, north = shapely.bounds(shape)
    return pl.Series(GEOD.inv(lon, lat, np.clip(lon, west, east), np.clip(lat, south, north))[2])


def pairs(rows, moment):
    """Every two rows of one moment whose ids differ, both ways round, with their distance."""
    both = with_distance(rows.join(rows, on=moment).filter(pl.col("id") != pl.col("id_right")))
    return both.select(moment, id_a="id", id_b="id_right", distance_m="distance_m")
