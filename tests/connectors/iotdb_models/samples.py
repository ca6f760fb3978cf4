from datetime import date, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import shapely
from harness import EPOCH

import wakeline as wl

ON_THE_SERVER = [pytest.mark.server, pytest.mark.xdist_group("iotdb")]
HARBOUR = Path(wl.__file__).parent / "demo/harbour.parquet"
ZONES = HARBOUR.with_name("zones.geojson")
EPOCH_MS = int(EPOCH.timestamp() * 1000)
WKB = shapely.Point(1, 0).wkb  # it ends in eight zero bytes


def at(*seconds):
    return [EPOCH + timedelta(seconds=each) for each in seconds]


def readings(*rows):
    """A table from (id, seconds, value)."""
    ids, seconds, values = zip(*rows, strict=True)
    return pl.DataFrame({"id": ids, "time": at(*seconds), "value": values})


def every_type():
    """Its rows are not in time order, and each column has its null in another row than its neighbours."""
    return pl.DataFrame(
        {
            "id": ["a", 'it\'s "b" `c`.*', "a", "a"],
            "time": at(3, 1, 2, -86400 * 365 * 60),
            "flag": [True, None, False, True],
            "small": pl.Series([None, -(2**31), 2**31 - 1, 0], dtype=pl.Int32),
            "large": [2**63 - 1, -(2**63), None, 0],
            "single": pl.Series([1.5, None, -0.25, float("inf")], dtype=pl.Float32),
            "double": [None, float("nan"), 0.1, -1e308],
            "text": ["None", "", None, "Ærø'); DROP TABLE x; -- \0🚢"],
            "geometry": [WKB, None, b"", b"\0\0"],
            "day": [None, date(2024, 2, 29), date(1000, 1, 1), date(9999, 12, 31)],
            "seen": pl.Series(
                [datetime(1969, 12, 31, 23, 59, 59, 999000), datetime(2024, 1, 1), None, None]
            ).dt.replace_time_zone("UTC"),
            "any": [1, 2, 3, 4],
        }
    )
